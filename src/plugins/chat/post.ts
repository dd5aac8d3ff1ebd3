// `chat__post`: a message to another channel or to a person, in the name of the task's starter.

import { z } from "zod";
import { requiredText } from "../../lib/arguments.ts";
import { hasCode, ThreadlingError } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { joined } from "../../lib/language.ts";
import { code, literal, shownName } from "../../lib/text.ts";
import {
  type Aliases,
  type Host,
  type JsonObject,
  type Person,
  requirePerson,
  type Scope,
  type Text,
  type ToolContext,
} from "../../port/index.ts";
import { lookUpNames, type Named } from "./aliases.ts";
import { type Audience, filterReadable, isServed } from "./audience.ts";
import { findNamed, personIdIn } from "./people.ts";
import { CHAT } from "./phrases.ts";
import { findCandidates, loadAudience, requireOne, TARGET_CHARS, unwrap } from "./places.ts";

/** Short enough for whoever approves it to read all of it. */
const TEXT_CHARS = 4000;

export const postParameters = z.object({
  to: requiredText(TARGET_CHARS).describe("#channel, or a person's name or id"),
  text: requiredText(TEXT_CHARS),
});
type PostArgs = z.output<typeof postParameters>;

interface Destination extends Named {
  /** Markdown that anyone in the thread may see. */
  label: Text;
}

const refusal = (): ThreadlingError =>
  new ThreadlingError(
    "not-postable",
    "I cannot post there. Either there is no such place or person, or I may not post there, or the person who asked may not.",
    "Give #channel, a person's name, or an id. Someone in that channel can invite me to it.",
  );

async function findChannel(audience: Audience, starter: Person, to: string): Promise<Destination | undefined> {
  const { channels, access } = audience;
  const candidates = (await findCandidates(audience, to)).filter(({ place }) => isServed(access, place));
  const open = await channels.openTo(starter.id, candidates, "post");
  if (!open.length) return undefined;
  const channel = requireOne(open, refusal());
  const { place, name } = channel;
  // The approval card is posted in this thread, so it must not reveal the name of a channel that is closed to it.
  const mayName = name && (to === `#${name}` || (await filterReadable(audience, [channel])).length > 0);
  const where = mayName ? literal(`#${name}`) : CHAT.channel({ id: code(place.channel) });
  const label = place.thread && place.thread !== place.channel ? CHAT.threadIn({ where }) : where;
  const outside = mayName && (await channels.hasGuests(channel));
  return { ...channel, label: outside ? CHAT.withGuests({ where: label }) : label };
}

async function findDm(
  host: Host,
  { channels, here }: Audience,
  starter: Person,
  id: string,
): Promise<Destination | undefined> {
  const person = await host.person(here.place, id).catch((error) => {
    // The platform knows no such person. An outage is passed on.
    if (!hasCode(error, "place-gone") && !hasCode(error, "refused")) throw error;
  });
  if (!person || person.standing === "bot" || person.standing === "outsider") return undefined;
  // A guest can write only to the people in their own channels, and nobody to those of another server.
  if (starter.standing === "guest" && !(await channels.openTo(id, [{ ...here, public: false }], "read")).length)
    return undefined;
  if (person.guilds && !person.guilds.some((guild) => starter.guilds?.includes(guild))) return undefined;
  const place = await channels.dm(id);
  if (host.access.channels.length > 0 && host.refusalOf(person, place)) return undefined;
  const dm = person.standing === "guest" ? CHAT.dmToGuest : CHAT.dm;
  return { place, person: id, label: dm({ name: shownName(person.name), id: code(id) }) };
}

async function planPost(
  host: Host,
  to: string,
  scope: Scope,
): Promise<Destination & { audience: Audience; starter: Person }> {
  const starter = requirePerson(scope, "A post goes out in a person's name");
  const audience = await loadAudience(host, scope);
  const id = personIdIn(to);
  const found = (await findChannel(audience, starter, to)) ?? (id && (await findDm(host, audience, starter, id)));
  if (found) return { ...found, audience, starter };
  // Only `pinPerson` resolves a name, before approval. By now the name could match a different person.
  throw (mayBeName(audience, to) && (await findNamed(host, audience, to)).refusal) || refusal();
}

const mayBeName = ({ channels }: Audience, to: string): boolean =>
  !personIdIn(to) && !unwrap(to).startsWith("#") && !channels.targetOf(unwrap(to));

/** Replaces a name that fits one person, and no channel, by their id, before rules and approvers see the call. */
export async function pinPerson(host: Host, args: JsonObject, scope: Scope): Promise<JsonObject> {
  const { to } = postParameters.parse(args);
  const audience = await loadAudience(host, scope);
  if (!mayBeName(audience, to) || (await findChannel(audience, scope.person, to))) return args;
  const { person } = await findNamed(host, audience, to);
  return person ? { ...args, to: person.id } : args;
}

/** People choose their own names, so remove the characters that would make a name a tag. */
const signature = (person: Person): string => shownName(person.name.replace(/[<>]/g, ""));

export async function lookUpPostAliases(
  host: Host,
  { to }: PostArgs,
  scope: Scope,
  wanted: string[],
): Promise<Aliases> {
  const plan = await planPost(host, to, scope);
  return { to: await lookUpNames(plan.audience, plan, wanted) };
}

export async function previewPost(host: Host, { to }: PostArgs, scope: Scope): Promise<Text> {
  const { label, starter } = await planPost(host, to, scope);
  return CHAT.goesTo({ where: label, name: signature(starter) });
}

/** Checks the destination again, since an approval may be days old. */
export async function post(host: Host, { to, text }: PostArgs, context: ToolContext): Promise<string> {
  const { place, label, starter } = await planPost(host, to, context);
  // The sender's name comes first, so that markup in the text cannot hide it.
  const signed = joined([CHAT.from({ name: signature(starter) }), text], "\n\n");
  await host.notify(`chat:${idFrom(context.thread, context.callId)}`, place, signed, {
    tags: true,
    from: starter,
    askedIn: context.place,
  });
  return `It is on its way to ${label}. People can answer it there.`;
}
