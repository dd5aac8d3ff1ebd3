// Finds the places that a model's arguments name.
import { ThreadlingError } from "../../lib/errors.ts";
import type { Channel, Host, Scope } from "../../port/index.ts";
import { type Audience, filterReadable } from "./audience.ts";

export const TARGET_CHARS = 500;

/** Looked up at each call, since people join and leave and channels turn private. */
export async function loadAudience(host: Host, { place }: Scope): Promise<Audience> {
  const channels = host.platform(place.platform)?.channels;
  if (!channels) throw new ThreadlingError("no-channels", `There are no channels to reach on ${place.platform}.`, "");
  const here = await channels.get(place);
  if (!here) throw new ThreadlingError("no-channels", "I cannot look up this channel.", "Invite me to it.");
  return { channels, here, access: host.access };
}

/** A link or an id without the marks that chat puts around it, as in `<#C123|name>` or `<@U123>`. */
export const unwrap = (text: string): string =>
  text
    .replace(/^\[[^\]]*\]\((.*)\)$/, "$1")
    .replace(/^<([^|>]*)(\|.*)?>$/, "$1")
    .replaceAll("&amp;", "&");

/** The channels that a link, an id or a name may mean. Does not check who may see them. */
export async function findCandidates({ channels, here }: Audience, text: string): Promise<Channel[]> {
  const bare = unwrap(text).replace(/^#/, "");
  const target = channels.targetOf(bare);
  const found = target && (await channels.get(target));
  if (found) return [found];
  // A message for the person @ada must not land in #ada.
  if (bare.startsWith("@")) return [];
  return (await channels.list(here.place.guild)).filter(({ name }) => name && foldName(name) === foldName(bare));
}

/** Discord's names often carry emoji, which nobody types. */
export const foldName = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_-]/gu, "")
    .replace(/^-|-$/g, "") || name;

/** Throws unless exactly one channel passed. `refusal` must not reveal whether a place is missing or closed. */
export function requireOne(passed: Channel[], refusal: ThreadlingError): Channel {
  const [first, second] = passed;
  if (!first) throw refusal;
  if (!second) return first;
  const ids = passed.map(({ place }) => place.channel).join(", ");
  throw new ThreadlingError(
    "arguments",
    "Several channels have that name.",
    `Give a link, or one of these ids: ${ids}.`,
  );
}

/** The place that `text` names, by default the thread's own channel. Rejects unless the thread may read it. */
export async function findSource(audience: Audience, text: string | undefined): Promise<Channel> {
  const own = { channel: audience.here.place.channel };
  const candidates = text ? await findCandidates(audience, text) : [(await audience.channels.get(own)) ?? []].flat();
  const refusal = new ThreadlingError(
    "not-readable",
    "I cannot read that here. Either there is no such place, or I am not in it, or not everyone who can see this thread may see it.",
    "Give a message's link, #name or a channel's id. Someone who can see it can invite me there, and ask there or in a DM.",
  );
  return requireOne(await filterReadable(audience, candidates), refusal);
}
