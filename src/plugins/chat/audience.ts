// The audience rule: for a thread, the bot reads only what everyone who can see that thread may see.
import type { Place } from "../../agent/scope.ts";
import type { Access } from "../../port/host.ts";
import type { Channel, Channels } from "../../port/platform.ts";

export interface Audience {
  channels: Channels;
  access: Pick<Access, "channels" | "guilds">;
  /** The thread in which the answer will stand. */
  here: Channel;
}

/** The thread's own channel, but no private thread in it other than itself. */
const isOwn = (here: Place, source: Place): boolean =>
  source.channel === here.channel && (!source.private || source.thread === here.thread);

const isOpenTo = (here: Channel, source: Channel): boolean =>
  source.place.guild === here.place.guild &&
  (source.public || (source.audience !== undefined && source.audience === here.audience));

/** Whether the settings let the bot work there. */
export const isServed = ({ channels, guilds }: Audience["access"], { channel, guild }: Place): boolean =>
  (!channels.length || channels.includes(channel)) && (!guilds.length || !guild || guilds.includes(guild));

/** Those of `sources` that may be read here, its own channel first. Every read and search passes through this. */
export async function readable({ channels, access, here }: Audience, sources: Channel[]): Promise<Channel[]> {
  const own = sources.filter(({ place }) => isOwn(here.place, place));
  const others = sources.filter(({ place }) => !isOwn(here.place, place) && isServed(access, place));
  if (here.place.direct) return [...own, ...(here.person ? await channels.openTo(here.person, others, "read") : [])];
  const open = others.filter((source) => isOpenTo(here, source));
  return open.length > 0 && !(await channels.hasGuests(here)) ? [...own, ...open] : own;
}
