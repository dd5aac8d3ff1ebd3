// Lists the aliases of a call's channel or person, so that a rule matches whether it uses a name, an id or a link.
import type { Aliases, Channel } from "../../port/index.ts";
import type { Audience } from "./audience.ts";
import { foldName, unwrap } from "./places.ts";

type Names = Aliases[string];
export type Named = Pick<Channel, "place" | "message" | "name" | "person">;

/** Whether the text is an id, a tag or a link of this place, or of the channel that it is in. */
function pointsAt({ channels }: Audience, { place, person, message }: Named, text: string): boolean {
  const bare = unwrap(text).replace(new RegExp(`^(#|@!?|${place.platform}:)`), "");
  const target = channels.targetOf(bare) ?? { channel: bare };
  const inner = target.thread ?? target.message;
  return (
    [place.channel, place.thread, person].includes(target.channel) &&
    (!inner || [place.thread, message].includes(inner))
  );
}

/** `wanted` holds the texts that rules look for. A place has too many links to list, so only wanted links are added. */
export async function lookUpNames(audience: Audience, found: Named, wanted: string[]): Promise<Names> {
  const { place, person } = found;
  const ids = [
    place.channel,
    ...(person ? [person, `@${person}`] : []),
    ...wanted.filter((text) => pointsAt(audience, found, text)),
  ];
  // Use the channel's name for a private thread, since whoever opens a thread can give it any name.
  const name = (place.private ? await audience.channels.get({ channel: place.channel }) : found)?.name;
  if (!name) return { certain: ids, possible: [] };
  const bare = [name, foldName(name)];
  const names = [
    ...bare.map((one) => `#${one}`),
    ...wanted.filter((text) => !/[@*]/.test(text) && foldName(text.replace(/^#/, "")) === foldName(name)),
  ];
  // Another server may have a channel of the same name.
  const { guild = place.guild } = audience.here.place;
  return guild === place.guild
    ? { certain: [...ids, ...names], possible: bare }
    : { certain: ids, possible: [...names, ...bare] };
}

/** For a call that may read any of these places. Their aliases are all possible, and none is certain. */
export async function lookUpPossibleNames(audience: Audience, all: Named[], wanted: string[]): Promise<Names> {
  const names = await Promise.all(all.map((found) => lookUpNames(audience, found, wanted)));
  return { certain: [], possible: names.flatMap(({ certain, possible }) => [...certain, ...possible]) };
}
