// Who may do what in a channel, worked out as Discord does it.
import { ChannelType, PermissionFlagsBits as Permission } from "discord.js";
import type { Channel, Member } from "./directory.ts";

export interface Guild {
  id: string;
  owner_id: string;
  /** The role @everyone has the server's own id. */
  roles: { id: string; permissions: string }[];
}

const EVERYTHING = -1n;
const VOICE = [ChannelType.GuildVoice, ChannelType.GuildStageVoice];

const union = (bits: string[]): bigint => bits.reduce((all, one) => all | BigInt(one), 0n);

export const holds = (held: bigint, needed: bigint): boolean => (held & needed) === needed;

export const toView = ({ type }: Channel): bigint =>
  Permission.ViewChannel | (VOICE.includes(type) ? Permission.Connect : 0n);
export const toRead = (channel: Channel): bigint => toView(channel) | Permission.ReadMessageHistory;

/** `channel` is no thread: a thread has its parent's permissions. */
export function permissionsIn(guild: Guild, channel: Channel, user: string, member: Member): bigint {
  const roles = guild.roles.filter(({ id }) => id === guild.id || member.roles.includes(id));
  let held = union(roles.map(({ permissions }) => permissions));
  if (user === guild.owner_id || held & Permission.Administrator) return EVERYTHING;
  for (const ids of [[guild.id], member.roles, [user]]) {
    const overwrites = (channel.permission_overwrites ?? []).filter(({ id }) => ids.includes(id));
    held = (held & ~union(overwrites.map(({ deny }) => deny))) | union(overwrites.map(({ allow }) => allow));
  }
  const timedOut = Date.parse(member.communication_disabled_until ?? "") > Date.now();
  return timedOut ? held & toRead(channel) : held;
}

/** Every member may read it: no role is needed, none is shut out, and it has no age limit. */
export function isPublic(guild: Guild, channel: Channel): boolean {
  const needed = toRead(channel);
  const shutsOut = channel.permission_overwrites?.some(({ deny }) => BigInt(deny) & needed);
  return !channel.nsfw && !shutsOut && holds(permissionsIn(guild, channel, "", { roles: [] }), needed);
}
