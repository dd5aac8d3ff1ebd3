// The bot's side of the plug-in port.

import { z } from "zod";
import { threadOfKey } from "../../agent/paused.ts";
import type { Place } from "../../agent/scope.ts";
import { languageAt } from "../../config/languages.ts";
import { deploymentOf } from "../../config/plugin-options.ts";
import type { Settings } from "../../config/settings.ts";
import { Phrase } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { NO_HEALTH } from "../../lib/no-health.ts";
import { mask } from "../../lib/text.ts";
import { embeddingsOf } from "../../models/embeddings.ts";
import { modelNamed } from "../../models/settings.ts";
import type { Admin } from "../../port/admin.ts";
import type { Collection, Storage } from "../../port/collection.ts";
import type { Host } from "../../port/host.ts";
import type { Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Servers } from "../../port/servers.ts";
import type { Embeddings } from "../../port/text-index.ts";
import { openCollection } from "../../store/collections.ts";
import { RESTORED_AT, storedCursors } from "../../store/cursors.ts";
import { openIndex } from "../../store/indexes.ts";
import { scopeAt } from "../../store/place.ts";
import { addResume } from "../../store/resumes.ts";
import type { Db } from "../../store/schema.ts";
import { sourcesSchema } from "../../store/sources.ts";
import { progressOf } from "../../store/tasks.ts";
import { recentTasks } from "../../store/triggered.ts";
import { isAdmin, refusalOf } from "../access.ts";
import { identityAt } from "../agents.ts";
import { isBlockedId } from "../blocked.ts";
import { reportingRequest } from "../health/models.ts";
import type { Wake } from "../inbox/input.ts";
import { notify, startTask } from "../inbox/triggers.ts";
import { readersOf, readInPlace } from "../read-file.ts";
import { peopleIn } from "../reply/tags.ts";
import { pastOf } from "./past.ts";
import { refuse } from "./validate.ts";

interface Dependencies {
  db: Db;
  settings: Settings;
  platforms: readonly Platform[];
  /** By default the names of `platforms`. A command that connects to none passes those that the bot would serve. */
  served?: readonly string[];
  servers: Servers;
  admin: Admin;
  health?: Host["health"];
  wake: Wake;
  /** The plug-ins whose `readFile` serves `host.readFile`. */
  plugins?: () => readonly Plugin[];
  log: Log;
}

const id = z.string().min(1);
const placeSchema = z.looseObject({
  channel: id.regex(/^[^#]/, "Give the channel's id, not its name"),
  thread: id
    .regex(/^[^:]+$/, "Give the platform's id for the thread; `threadKey` leads to one that a task opened")
    .optional(),
});
const triggerSchema = z.strictObject({
  source: id,
  id,
  place: placeSchema,
  prompt: id,
  sources: sourcesSchema.optional(),
  payload: z.string().optional(),
  threadKey: z.string().optional(),
  agent: id.optional(),
  message: z.strictObject({ id, author: id, at: z.number().optional(), byPerson: z.boolean().optional() }).optional(),
  files: z.array(z.looseObject({ name: z.string(), source: z.string() })).optional(),
  remind: z.boolean().optional(),
  owner: z.looseObject({ id, name: z.string(), groups: z.array(id) }).optional(),
  timezone: z.string().optional(),
  perMinute: z.number().optional(),
});
const resumedSchema = z.strictObject({
  text: z.string().max(LIMITS.toolResultBytes),
  outcome: z.enum(["ok", "failed", "unknown"]).optional(),
  sources: sourcesSchema.optional(),
  private: z.boolean().optional(),
  unchanged: z.boolean().optional(),
});
const noticeSchema = z.object({ id, place: placeSchema, text: id });

/** Makes one plug-in's host. Plug-ins of one namespace share their collections. */
export type HostFor = (namespace: "builtin" | "local", options: () => unknown) => Host;

export function createHosts({
  db,
  settings,
  platforms,
  served,
  servers,
  admin,
  health = NO_HEALTH,
  wake,
  log,
  plugins,
}: Dependencies): HostFor {
  const names = served ?? platforms.map(({ name }) => name);

  function platformAt(place: Place | undefined): Platform {
    const remedy = `Give { platform, channel }, with one of these platforms: ${names.join(", ")}.`;
    const platform = platforms.find(({ name }) => name === place?.platform);
    return platform ?? refuse(`The bot does not serve the place ${JSON.stringify(place)}.`, remedy);
  }

  /**
   * Validates a value before it is stored, since a wrong value would be hard to trace in the later turn that reads it.
   */
  function check<Given extends { place: Place }>(call: string, schema: z.ZodType, given: Given): Platform {
    const { error } = schema.safeParse(given);
    if (error)
      refuse(`${call} got a wrong value:\n${z.prettifyError(error)}`, "docs/reference/plugins.md describes each.");
    return platformAt(given.place);
  }

  return (namespace, options) => ({
    get options() {
      return options();
    },
    deployment: deploymentOf(settings),
    log,
    mask: (text) => mask(text, settings.secrets),
    health: {
      report: (kind, finding) => health.report(kind, finding),
      keepOnly: (kind, names) => health.keepOnly(kind, names),
    },
    collection: (name) => openCollection(db, namespace, name),
    storage: (name) => storageOn(openCollection(db, namespace, name)),
    index: (name) => openIndex(db, namespace, name),
    get embeddings() {
      const embeddings = embeddingsOf(settings);
      if (!embeddings) return undefined;
      const model = modelNamed(settings, settings.embeddings ?? "");
      const embed: Embeddings["embed"] = (texts, signal) =>
        reportingRequest({ health, settings }, model, embeddings.embed(texts, signal));
      return { ...embeddings, embed };
    },
    platforms: names,
    platform: (name) => platforms.find((platform) => platform.name === name),
    languageAt: (place) => languageAt(settings, place),
    access: settings.access,
    get agents() {
      return Object.keys(settings.agents);
    },
    scopeAt: (place, person) => ({ ...scopeAt(settings.dataDir, place, person), ...identityAt(settings, place) }),
    recentTasks: (source, limit) => recentTasks(db, source, limit),
    progressOf: ({ thread, source, at }) => progressOf(db, thread, source, at),
    restoredAt: async () => Number((await storedCursors(db).get(RESTORED_AT)) ?? 0),
    readFile: (file, options) => readInPlace(file, options, readersOf(plugins?.() ?? [])),
    past: pastOf(db, platforms),
    servers,
    admin,
    async startTask(trigger) {
      check("startTask(trigger)", triggerSchema, trigger);
      if (trigger.agent && !Object.hasOwn(settings.agents, trigger.agent)) {
        refuse(`There is no agent named ${trigger.agent}.`, "Add it to `agents` in agent.json.");
      }
      return startTask(db, wake, trigger);
    },
    async resume(key, given) {
      const thread =
        threadOfKey(key) ?? refuse(`${JSON.stringify(key)} is no resume key.`, "Give a call's `context.resumeKey`.");
      const result = typeof given === "string" ? { text: given } : given;
      const { error } = resumedSchema.safeParse(result);
      if (error)
        refuse(`resume(key, result) got a wrong value:\n${z.prettifyError(error)}`, "Give text, or { text, outcome }.");
      const masked = { ...result, text: mask(result.text, settings.secrets) || "(no output)" };
      await db.transaction().execute((trx) => addResume(trx, key, masked));
      wake(thread, {});
    },
    async notify(id, place, given, { tags, from, askedIn } = {}) {
      const text = given instanceof Phrase ? languageAt(settings, place).say(given) : given;
      const platform = check("notify(id, place, text)", noticeSchema, { id, place, text });
      const post = { text, notify: tags && settings.mentions === "people" ? peopleIn(text) : [] };
      const asker = askedIn && { id: `undelivered:${id}`, place: { ...askedIn, title: undefined } };
      return notify(db, wake, platform, { id, place, post: { ...post, asker }, from });
    },
    person: async (place, id) => platformAt(place).person?.(place, id),
    describe: async (place) => platformAt(place).describe?.(place),
    refusalOf: (person, place) => languageAt(settings, place).say(refusalOf(settings.access, person, place)),
    isBlocked: (id, place) => isBlockedId(settings.access, platformAt(place), place, id),
    isAdmin: (person, place) => isAdmin(settings.access, person, place),
  });
}

export const storageOn = (rows: Collection): Storage => ({
  get: async <Value>(key: string) => (await rows.get(key))?.value as Value | undefined,
  async set(key, value, about) {
    await rows.put(key, value, { owner: about && { platform: about.place.platform, id: about.person.id } });
  },
  delete: async (key) => void (await rows.delete(key)),
});
