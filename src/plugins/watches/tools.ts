// The tools with which the model makes, lists, changes and deletes a channel's watches.

import { z } from "zod";
import { optionalText, requiredText } from "../../lib/arguments.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { joined } from "../../lib/language.ts";
import { clip, code } from "../../lib/text.ts";
import {
  type Host,
  type Person,
  type Place,
  requireNewOwner,
  requireOwn,
  type Scope,
  type Tool,
  tool,
  toolResult,
} from "../../port/index.ts";
import { describe } from "./describe.ts";
import { WATCHES } from "./phrases.ts";
import { PER_MINUTE, type Watch } from "./settings.ts";
import { amendWatch, isWatchPaused, listWatches, removeWatch, saveWatch } from "./store.ts";
import { TITLES } from "./title-phrases.ts";

const PROMPT_CHARS = 4000;
const FIELD_CHARS = 200;
const MOST_ITEMS = 20;
const group = { name: "watches", summary: "act on each new message in this channel, such as an alert, from now on" };
const ASKS = { group, trusted: true, alwaysAsks: true };

/** Blank items are dropped, since models send [""] for a list that they mean to leave out. */
const texts = z
  .array(optionalText(FIELD_CHARS).unwrap())
  .refine((items) => items.length <= MOST_ITEMS, `over ${MOST_ITEMS} items, so give fewer`)
  .transform((items) => [...new Set(items.filter((item) => item !== undefined))])
  .optional();
const createArguments = z.object({
  prompt: requiredText(PROMPT_CHARS).describe("What to do with each message; it will not see this thread"),
  contains: texts.describe("Only messages with one of these texts"),
  from: texts.describe("Only messages of these people or bots, by id"),
});
const changeArguments = z.object({
  id: requiredText(FIELD_CHARS),
  prompt: optionalText(PROMPT_CHARS),
  contains: texts,
  from: texts,
});

const refusal = (cause: string, remedy: string): Error => new ThreadlingError("automation", cause, remedy);

export const watchTools = (host: Host<Watch[]>): Tool[] => [
  tool({
    name: "watch_create",
    title: TITLES.watchCreate(),
    description: "Watch this channel: whenever a new message or alert is posted, run a task on it, with no mention.",
    parameters: createArguments,
    rareArguments: ["from"],
    ...ASKS,
    adminApproves: true,
    preview: async (args, scope) => describe(host, await planWatch(host, args, scope)),
    async run(args, context) {
      await saveWatch(host, { ...(await planWatch(host, args, context)), sources: await context.sources() });
      return { created: true, command: "`watches` pauses or deletes it" };
    },
  }),
  tool({
    name: "watch_list",
    title: TITLES.watchList(),
    description: "List this channel's watches.",
    parameters: z.object({}),
    group,
    readOnly: true,
    trusted: true,
    async run(_args, { place }) {
      const all = await listWatches(host, place);
      const sources = all.flatMap(({ owner, sources = [] }) => (owner ? [{ author: owner }, ...sources] : []));
      return toolResult({ text: JSON.stringify(await Promise.all(all.map((one) => asListed(host, one)))), sources });
    },
  }),
  tool({
    name: "watch_change",
    title: TITLES.watchChange(),
    description: "Change a watch. Give only what changes; an empty list lifts that filter.",
    parameters: changeArguments,
    ...ASKS,
    adminApproves: true,
    async preview(args, scope) {
      const { found, person } = await loadOwnWatch(host, args.id, scope);
      const changed = { ...found, ...changeFrom(host, args, found, person, scope) };
      return describe(host, changed, { opening: WATCHES.changes(), prompt: found.prompt });
    },
    async run(args, context) {
      const { found, person } = await loadOwnWatch(host, args.id, context);
      const added = await context.sources();
      const changed = await amendWatch(host, found, (current) => ({
        ...changeFrom(host, args, current, person, context),
        // The fields that do not change keep their sources.
        sources: [...(current.sources ?? []), ...added],
      }));
      if (!changed) throw refusal("That watch is gone.", "watch_list gives the ids.");
      return { changed };
    },
  }),
  tool({
    name: "watch_delete",
    title: TITLES.watchDelete(),
    description: "Delete a watch, to stop acting on new messages.",
    parameters: changeArguments.pick({ id: true }),
    ...ASKS,
    async preview({ id }, scope) {
      const { found } = await loadOwnWatch(host, id, scope);
      return joined([WATCHES.deletes(), code(clip(found.prompt, 200))]);
    },
    async run({ id }, context) {
      await removeWatch(host, (await loadOwnWatch(host, id, context)).found);
      return { deleted: true };
    },
  }),
];

const nowAt = (host: Host, { platform }: Place): number => host.platform(platform)?.now?.() ?? Date.now();

/** A watch is visible to the whole channel, so text from a private thread must not become its prompt. */
function assertInChannel({ place }: Scope): void {
  if (!place.direct && !place.private) return;
  throw refusal("A watch is for a channel, and this is a DM or a private thread.", "Ask for it in that channel.");
}

async function planWatch(host: Host<Watch[]>, args: z.output<typeof createArguments>, scope: Scope): Promise<Watch> {
  assertInChannel(scope);
  const { platform, channel, guild } = scope.place;
  const place = { platform, channel, guild };
  const person = await requireNewOwner(host, scope, "watch", await listWatches(host, place));
  const { prompt, contains = [], from = [] } = args;
  return {
    name: randomId(),
    owner: person.id,
    ownerName: person.name,
    place,
    prompt,
    contains,
    from: from.map(readId),
    agent: scope.agent,
    perMinute: PER_MINUTE,
    since: nowAt(host, place),
  };
}

/**
 * Reads an author's id, bare or as a tag. With a name or a channel's id, the watch would never fire. The same goes for
 * a Slack user group, whose members are looked up only if agent.json names it.
 */
function readId(given: string): string {
  const id = /^(?:<@[!&]?)?((?=[A-Z]*\d)[UWB\d][A-Z\d]{5,})>?$/.exec(given)?.[1];
  if (id) return id;
  throw refusal(
    `\`from\` takes ids of people or bots, and ${JSON.stringify(given)} is none.`,
    "Find the id with chat__people or chat__read, or leave `from` out.",
  );
}

async function loadOwnWatch(host: Host<Watch[]>, id: string, scope: Scope): Promise<{ found: Watch; person: Person }> {
  assertInChannel(scope);
  const named = (await listWatches(host, scope.place)).find(({ name }) => name === id);
  return requireOwn(host, scope, "watch", named);
}

function changeFrom(
  host: Host,
  { prompt, contains, from }: z.output<typeof changeArguments>,
  watch: Watch,
  by: Person,
  { agent = watch.agent }: Scope,
): Partial<Watch> {
  if (!(prompt || contains || from)) throw refusal("Nothing would change.", "Give `prompt`, `contains` or `from`.");
  return {
    // The author of a new prompt becomes the owner, so that the prompt cannot use someone else's sign-ins, or servers
    // that the author's agent lacks.
    ...(prompt && prompt !== watch.prompt && { prompt, agent, owner: by.id, ownerName: by.name }),
    ...(contains && { contains }),
    ...(from && { from: from.map(readId) }),
    ...((contains || from) && { since: nowAt(host, watch.place) }),
  };
}

async function asListed(host: Host, watch: Watch): Promise<object> {
  const { name, owner, ownerName, prompt, contains, from } = watch;
  const paused = await isWatchPaused(host, watch);
  const origin = owner ? { owner: ownerName } : { setIn: "agent.json" };
  return { id: name, ...origin, prompt, contains, from, ...(paused && { paused }) };
}
