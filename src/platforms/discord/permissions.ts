// Who may do what in a channel, worked out as Discord does it.
import { ChannelType, PermissionFlagsBits as Permission } from "discord.js";
import type { Member, RawChannel } from "./directory.ts";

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

export const toView = ({ type }: RawChannel): bigint =>
  Permission.ViewChannel | (VOICE.includes(type) ? Permission.Connect : 0n);
export const toRead = (channel: RawChannel): bigint => toView(channel) | Permission.ReadMessageHistory;

/** For a thread, pass its parent as `channel`: a thread has its parent's permissions. */
export function permissionsIn(guild: Guild, channel: RawChannel, user: string, member: Member): bigint {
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

/** Whether every member may read a channel: no role is needed, no role is denied, and it has no age limit. */
export function isPublic(guild: Guild, channel: RawChannel): boolean {
  const needed = toRead(channel);
  const shutsOut = channel.permission_overwrites?.some(({ deny }) => BigInt(deny) & needed);
  return !channel.nsfw && !shutsOut && holds(permissionsIn(guild, channel, "", { roles: [] }), needed);
}

/**
 * A key that is equal for two channels which the same roles can read. Undefined if roles alone do not decide: a member
 * other than the bot is named, there is an age limit, or someone may view the channel but not its history.
 */
export function audienceOf(guild: Guild, channel: RawChannel, self: string): string | undefined {
  const needed = toRead(channel);
  const overwrites = (channel.permission_overwrites ?? [])
    .map(({ id, allow, deny }) => ({ id, allow: BigInt(allow) & needed, deny: BigInt(deny) & needed }))
    .filter(({ id, allow, deny }) => id !== self && (allow || deny));
  const byRolesAlone = overwrites.every(
    ({ id, deny }) => guild.roles.some((role) => role.id === id) && !(deny & ~Permission.ViewChannel),
  );
  const viewers = guild.roles
    .map(({ id }) => permissionsIn(guild, channel, "", { roles: [id] }))
    .filter((held) => held !== EVERYTHING && holds(held, Permission.ViewChannel));
  if (channel.nsfw || !byRolesAlone || !viewers.length || !viewers.every((held) => holds(held, needed)))
    return undefined;
  return [guild.id, needed, ...overwrites.map(({ id, allow, deny }) => `${id}+${allow}-${deny}`).sort()].join(" ");
}
