// `chat__post`: a message to another channel or to a person, in the name of the task's starter.
import type { JsonObject } from "../../agent/model.ts";
import type { Person, Scope } from "../../agent/scope.ts";
import { requirePerson } from "../../agent/scope.ts";
import type { ToolContext, ToolResult } from "../../agent/tool.ts";
import { hasCode, ThreadlingError } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { code, fenced, literal, shownName } from "../../lib/text.ts";
import type { Aliases } from "../../lib/when.ts";
import { requiredText } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { type Named, namesOf } from "./aliases.ts";
import { type Audience, isServed, readable } from "./audience.ts";
import { audienceOf, candidatesFor, TARGET_CHARS, theOne, unwrapped } from "./places.ts";

/** Short enough for whoever approves it to read all of it. */
const TEXT_CHARS = 4000;

interface Destination extends Named {
  /** Markdown that anyone in the thread may see. */
  label: string;
}

const refusal = (): ThreadlingError =>
  new ThreadlingError(
    "not-postable",
    "I cannot post there. Either there is no such place or person, or I may not post there, or the person who asked may not.",
    "Give #name, or a channel's or a person's id, not their name. Someone in that channel can invite me to it.",
  );

async function toChannel(audience: Audience, starter: Person, to: string): Promise<Destination | undefined> {
  const { channels, access } = audience;
  const candidates = (await candidatesFor(audience, to)).filter(({ place }) => isServed(access, place));
  const open = await channels.openTo(starter.id, candidates, "post");
  if (!open.length) return undefined;
  const channel = theOne(open, refusal());
  const { place, name } = channel;
  // The approval stands in this thread, so it tells no name that the thread has not been told.
  const mayName = name && (to === `#${name}` || (await readable(audience, [channel])).length > 0);
  const where = mayName ? literal(`#${name}`) : `the channel ${code(place.channel)}`;
  const label = place.thread && place.thread !== place.channel ? `a thread in ${where}` : where;
  const outside = mayName && (await channels.hasGuests(channel));
  return { ...channel, label: outside ? `${label}, which guests or other organisations can read` : label };
}

async function toPerson(
  host: BuiltinHost,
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
  if (host.settings.access.channels.length > 0 && host.refusalOf(person, place)) return undefined;
  const guest = person.standing === "guest" ? ", who is a guest or from another organisation" : "";
  return { place, person: id, label: `a DM to ${shownName(person.name)} (${code(id)})${guest}` };
}

async function planOf(
  host: BuiltinHost,
  args: JsonObject,
  scope: Scope,
): Promise<Destination & { audience: Audience; starter: Person; text: string }> {
  const starter = requirePerson(scope, "A post goes out in a person's name");
  const [to, text] = [requiredText(args, "to", TARGET_CHARS), requiredText(args, "text", TEXT_CHARS)];
  const audience = await audienceOf(host, scope);
  const id = /^(?:@!?)?([A-Z\d]{9,20})$/.exec(unwrapped(to))?.[1];
  const found = (await toChannel(audience, starter, to)) ?? (id && (await toPerson(host, audience, starter, id)));
  if (!found) throw refusal();
  return { ...found, audience, starter, text };
}

/** A name is chosen by its owner, and must not be read as a tag. */
const nameOf = (person: Person): string => shownName(person.name.replace(/[<>]/g, ""));

export async function postAliases(
  host: BuiltinHost,
  args: JsonObject,
  scope: Scope,
  wanted: string[],
): Promise<Aliases> {
  const plan = await planOf(host, args, scope);
  return { to: await namesOf(plan.audience, plan, wanted) };
}

export async function preview(host: BuiltinHost, args: JsonObject, scope: Scope): Promise<string> {
  const { label, starter, text } = await planOf(host, args, scope);
  return `This goes to ${label}, from ${nameOf(starter)}:\n${fenced(text)}`;
}

/** It checks again, since an approval may be days old. */
export async function post(host: BuiltinHost, args: JsonObject, context: ToolContext): Promise<ToolResult> {
  const { place, label, starter, text } = await planOf(host, args, context);
  // The name comes first, where no text can hide it.
  const signed = `**From ${nameOf(starter)}:**\n\n${text}`;
  await host.notify(`chat:${idFrom(context.thread, context.callId)}`, place, signed, {
    tags: true,
    from: starter,
    askedIn: context.place,
  });
  return { outcome: "ok", text: `It is on its way to ${label}. People can answer it there.` };
}
