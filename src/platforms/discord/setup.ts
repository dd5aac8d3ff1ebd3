import {
  type APIApplication,
  type APIGuild,
  type APIUser,
  ApplicationFlags,
  ChannelType,
  PermissionFlagsBits as Permission,
  Routes,
} from "discord.js";
import type { DiscordSettings } from "../../config/settings.ts";
import { type Check, fault, faultFrom, ok, warning } from "../../lib/check.ts";
import type { Access } from "../../port/host.ts";
import { Api, INTENT_OFF, REACH_DISCORD, TOKEN_REFUSED } from "./api.ts";
import { isForum, isThreadable, type Member, type RawChannel } from "./directory.ts";
import { ID } from "./ids.ts";
import { holds, permissionsIn } from "./permissions.ts";

/** Each permission that the adapter needs, by its name in Discord's settings. */
const PERMISSIONS = Object.entries({
  "View Channels": Permission.ViewChannel,
  "Send Messages": Permission.SendMessages,
  "Attach Files": Permission.AttachFiles,
  "Read Message History": Permission.ReadMessageHistory,
  "Create Public Threads": Permission.CreatePublicThreads,
  "Send Messages in Threads": Permission.SendMessagesInThreads,
});
/** The intent has one flag for verified apps, and another for apps in few servers. */
const MESSAGE_CONTENT = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;

export function discordInviteLink(applicationId: string): string {
  const permissions = PERMISSIONS.reduce((all, [, bit]) => all | bit, 0n);
  const query = { client_id: applicationId, scope: "bot applications.commands", permissions: String(permissions) };
  return `https://discord.com/oauth2/authorize?${new URLSearchParams(query)}`;
}

/** A bot token begins with the bot's id in base64, which is also its application's id. */
export function applicationIdOf(token: string): string | undefined {
  const [first = "", ...rest] = token.split(".");
  const id = Buffer.from(first, "base64url").toString();
  return rest.length === 2 && ID.test(id) ? id : undefined;
}

/** Checks for faults that would keep the bot from answering. Uses none of the day's gateway logins. */
export async function checkDiscord(settings: DiscordSettings, access: Access): Promise<Check[]> {
  const api = new Api(settings);
  try {
    const application = await api.read<APIApplication>(Routes.currentApplication());
    const guilds = await api.read<APIGuild[]>(Routes.userGuilds());
    const served = guilds.filter(({ id }) => access.guilds.length === 0 || access.guilds.includes(id));
    const channels = await readChannels(api, served);
    return [
      ok("Discord token", `It belongs to ${application.name}.`),
      ...checkApplication(application, access),
      ...checkGuilds(guilds, served, discordInviteLink(application.id)),
      ...checkChannels(channels, access),
    ];
  } catch (error) {
    if (!api.tokenRefused) return [faultFrom("Discord", error, REACH_DISCORD)];
    const hint = applicationIdOf(settings.token) ? "" : " It looks like another value, such as the client secret.";
    return [fault("Discord token", TOKEN_REFUSED.message + hint, TOKEN_REFUSED.remedy)];
  }
}

function* checkApplication(application: APIApplication, access: Access): Generator<Check> {
  yield (application.flags ?? 0) & MESSAGE_CONTENT
    ? ok("Discord intent", "Message Content is on.")
    : fault("Discord intent", INTENT_OFF.message, INTENT_OFF.remedy);
  if (!application.bot_public) yield ok("Discord invites", "Only the app's owner can invite the bot.");
  else if (access.guilds.length > 0) yield ok("Discord invites", "Only the servers in access.guilds are admitted.");
  else {
    yield fault(
      "Discord invites",
      "Anyone may invite this bot to a server, so it admits nobody.",
      "In the Developer Portal, set Installation > Install Link to None and turn off Bot > Public Bot; " +
        "or list your servers in access.guilds.",
    );
  }
  if (application.interactions_endpoint_url) {
    yield fault(
      "Discord buttons",
      "Discord sends clicks and slash commands to an Interactions Endpoint URL, not to the bot.",
      "In the Developer Portal, clear that field under General Information.",
    );
  }
}

function* checkGuilds(guilds: APIGuild[], served: APIGuild[], invite: string): Generator<Check> {
  if (served.length === 0) {
    const detail =
      guilds.length > 0 ? "The bot is in none of the servers in access.guilds." : "The bot is in no server.";
    yield fault("Discord servers", detail, `Invite it: ${invite}`);
  }
  for (const { name, permissions } of served) {
    const held = BigInt(permissions ?? Permission.Administrator);
    const missing = PERMISSIONS.filter(([, bit]) => !(held & (bit | Permission.Administrator))).map(
      ([permission]) => permission,
    );
    yield missing.length === 0
      ? ok("Discord permissions", `The bot is in ${name}, and its roles lack none.`)
      : fault(
          "Discord permissions",
          `In ${name} the bot lacks ${missing.join(", ")}.`,
          `Add them to its role, or invite it again: ${invite}`,
        );
  }
}

interface Overridden {
  guild: string;
  channel: RawChannel;
  isVisible: boolean;
  /** What the bot's roles allow, and this channel takes away. */
  denied: string[];
}

async function readChannels(api: Api, guilds: APIGuild[]): Promise<Overridden[]> {
  const self = await api.read<APIUser>(Routes.user());
  const found: Overridden[] = [];
  for (const { id, name } of guilds) {
    const [guild, member, channels] = await Promise.all([
      api.read<APIGuild>(Routes.guild(id)),
      api.read<Member>(Routes.guildMember(id, self.id)),
      api.read<RawChannel[]>(Routes.guildChannels(id)),
    ]);
    for (const channel of channels) {
      const held = permissionsIn(guild, channel, self.id, member);
      const byRoles = permissionsIn(guild, { ...channel, permission_overwrites: [] }, self.id, member);
      const denied = PERMISSIONS.filter(([, bit]) => bit & byRoles & ~held & neededIn(channel)).map(([name]) => name);
      found.push({ guild: name, channel, isVisible: holds(held, Permission.ViewChannel), denied });
    }
  }
  return found;
}

function neededIn(channel: RawChannel): bigint {
  if (isThreadable(channel)) return ~0n;
  if (isForum(channel)) return ~Permission.CreatePublicThreads;
  return channel.type === ChannelType.GuildCategory
    ? 0n
    : ~(Permission.CreatePublicThreads | Permission.SendMessagesInThreads);
}

/** A channel may be closed or read-only on purpose, so it is a fault only if `access.channels` lists the channel. */
function* checkChannels(found: Overridden[], access: Access): Generator<Check> {
  const name = "Discord channels";
  const remedy = "Under Edit Channel > Permissions, add the bot's role and allow these.";
  const listed = access.channels.filter((id) => ID.test(id));
  // Discord leaves a channel that the bot cannot see out of the list.
  for (const id of listed.filter((id) => !found.some(({ channel, isVisible }) => channel.id === id && isVisible))) {
    const detail = `The bot sees no channel ${id}, which access.channels lists.`;
    yield fault(name, detail, "Check the id, and under Edit Channel > Permissions add the bot's role.");
  }
  const alike = new Map<string, string[]>();
  for (const { guild, channel, isVisible, denied } of found) {
    if (!isVisible || !denied.length || (access.channels.length && !listed.includes(channel.id))) continue;
    const lack = `In ${guild} the bot is denied ${denied.join(", ")}`;
    alike.set(lack, [...(alike.get(lack) ?? []), `#${channel.name}`]);
  }
  for (const [lack, names] of alike)
    yield (listed.length ? fault : warning)(name, `${lack} in ${names.join(", ")}.`, remedy);
}
