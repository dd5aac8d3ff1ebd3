// The audience rule: for a thread, the bot reads only what everyone who can see that thread may see.
import type { Access, Channel, Channels, Place } from "../../port/index.ts";

export interface Audience {
  channels: Channels;
  access: Pick<Access, "channels" | "guilds">;
  /** The thread in which the answer will be posted. */
  here: Channel;
}

/** Whether the source is the asking thread or its channel. Another private thread in that channel does not count. */
const isOwn = (here: Place, source: Place): boolean =>
  source.channel === here.channel && (!source.private || source.thread === here.thread);

const isOpenTo = (here: Channel, source: Channel): boolean =>
  source.place.guild === here.place.guild &&
  (source.public || (source.audience !== undefined && source.audience === here.audience));

/** Whether `access` lets the bot work at a place. */
export const isServed = ({ channels, guilds }: Audience["access"], { channel, guild }: Place): boolean =>
  (!channels.length || channels.includes(channel)) && (!guilds.length || !guild || guilds.includes(guild));

/** The sources that the asking thread may read, its own channel first. Every read and search passes through here. */
export async function filterReadable({ channels, access, here }: Audience, sources: Channel[]): Promise<Channel[]> {
  const own = sources.filter(({ place }) => isOwn(here.place, place));
  const others = sources.filter(({ place }) => !isOwn(here.place, place) && isServed(access, place));
  if (here.place.direct) return [...own, ...(here.person ? await channels.openTo(here.person, others, "read") : [])];
  const open = others.filter((source) => isOpenTo(here, source));
  return open.length > 0 && !(await channels.hasGuests(here)) ? [...own, ...open] : own;
}
