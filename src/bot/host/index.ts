// The bot's side of the plug-in port.
import { z } from "zod";
import { isTool } from "../../agent/define-tool.ts";
import type { Place } from "../../agent/scope.ts";
import { assertUniqueNames } from "../../agent/toolkit.ts";
import type { Settings } from "../../config/settings.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import type { Log } from "../../lib/log.ts";
import type { Host } from "../../port/host.ts";
import type { Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import { openCollection } from "../../store/collections.ts";
import type { Db } from "../../store/schema.ts";
import { storageOf } from "../../store/storage.ts";
import { isAdmin, refusalOf } from "../access.ts";
import type { Wake } from "../inbox/input.ts";
import { notify, startTask } from "../inbox/triggers.ts";
import { peopleIn } from "../reply/tags.ts";

interface Dependencies {
  db: Db;
  settings: Pick<Settings, "access" | "agents" | "mentions">;
  platforms: readonly Platform[];
  wake: Wake;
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
  payload: z.string().optional(),
  threadKey: z.string().optional(),
  agent: id.optional(),
  message: z.strictObject({ id, author: id }).optional(),
  files: z.array(z.looseObject({ name: z.string(), source: z.string() })).optional(),
  remind: z.boolean().optional(),
  owner: z.looseObject({ id, name: z.string(), groups: z.array(id) }).optional(),
  timezone: z.string().optional(),
  perMinute: z.number().optional(),
});
const noticeSchema = z.object({ id, place: placeSchema, text: id });

function refuse(message: string, remedy: string): never {
  throw new ThreadlingError("options", message, remedy);
}

export function createHost({ db, settings, platforms, wake, log }: Dependencies): Host {
  const names = platforms.map(({ name }) => name);

  function platformAt(place: Place | undefined): Platform {
    const remedy = `Give { platform, channel }, with one of these platforms: ${names.join(", ")}.`;
    const platform = platforms.find(({ name }) => name === place?.platform);
    return platform ?? refuse(`The bot does not serve the place ${JSON.stringify(place)}.`, remedy);
  }

  /** What is stored is read by a later turn, where a wrong value would be hard to trace. */
  function check<Given extends { place: Place }>(call: string, schema: z.ZodType, given: Given): Platform {
    const { error } = schema.safeParse(given);
    if (error) refuse(`${call} got a wrong value:\n${z.prettifyError(error)}`, "docs/plugins.md describes each.");
    return platformAt(given.place);
  }

  return {
    log,
    platforms: names,
    async startTask(trigger) {
      check("startTask(trigger)", triggerSchema, trigger);
      if (trigger.agent && !Object.hasOwn(settings.agents, trigger.agent)) {
        refuse(`There is no agent named ${trigger.agent}.`, "Add it to `agents` in agent.json.");
      }
      return startTask(db, wake, trigger);
    },
    async notify(id, place, text, { tags, from, askedIn } = {}) {
      const platform = check("notify(id, place, text)", noticeSchema, { id, place, text });
      const post = { text, notify: tags && settings.mentions === "people" ? peopleIn(text) : [] };
      const asker = askedIn && { id: `undelivered:${id}`, place: { ...askedIn, title: undefined } };
      return notify(db, wake, platform, { id, place, post: { ...post, asker }, from });
    },
    person: async (place, id) => platformAt(place).person?.(place, id),
    describe: async (place) => platformAt(place).describe?.(place),
    refusalOf: (person, place) => refusalOf(settings.access, person, place),
    isAdmin: (person, place) => isAdmin(settings.access, person, place),
    storage: (name: string) => storageOf(db, name),
    collection: (name) => openCollection(db, "local", name),
  } as Partial<Host> as Host;
}

/** Finds a programmer's slips at the start, rather than in the middle of a task. */
export function assertPlugins(plugins: readonly Plugin[]): void {
  for (const plugin of plugins) {
    if (plugin instanceof Promise) refuse("A plug-in is a promise.", "Make it at once, and do slow work in `start`.");
    if (!plugin?.name) refuse("A plug-in has no name.", "Give each a `name`.");
    const { name, tools = [], routes = [] } = plugin;
    const singular = ["tool", "command", "route"].find((key) => key in plugin && !(`${key}s` in plugin));
    if (singular) refuse(`The plug-in ${name} has \`${singular}\`, which is not read.`, `Did you mean "${singular}s"?`);
    if (typeof tools !== "function" && !(Array.isArray(tools) && tools.every(isTool))) {
      refuse(`The tools of ${name} are not a list of tools.`, "Make each with `tool()`.");
    }
    for (const { method, path, handle } of routes) {
      if (/^(GET|POST) (\/[^/:*][^/]*)*\/?$/.test(`${method} ${path}`) && path && typeof handle === "function")
        continue;
      const remedy = 'Give { method: "GET" or "POST", path, handle }. A path begins with / and has no parameters.';
      refuse(`The route ${method} ${path} of ${name} is not valid.`, remedy);
    }
  }
  assertUniqueNames(plugins);
}
