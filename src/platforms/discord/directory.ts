import { type APIGuild, type APIUser, ChannelType, type Client, Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { MINUTE } from "../../util/limits.ts";
import { Lookups } from "../common/lookups.ts";
import type { Api } from "./api.ts";

/** What matters here of a channel, a thread or a DM, in the API's own words. */
export interface Channel {
  id: string;
  type: ChannelType;
  guild_id?: string;
  parent_id?: string | null;
  owner_id?: string;
  last_message_id?: string | null;
}

export interface Roles {
  nameOf(id: string): string | undefined;
  /** The role that Discord manages for the bot. Autocomplete often offers it in place of the bot. */
  own?: string;
}

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
const isThread = ({ type }: Channel): boolean => THREADS.includes(type);
export const isForum = ({ type }: Channel): boolean => [ChannelType.GuildForum, ChannelType.GuildMedia].includes(type);
/** A message here can open a thread. */
export const isThreadable = ({ type }: Channel): boolean =>
  [ChannelType.GuildText, ChannelType.GuildAnnouncement].includes(type);

/** The place of a message in a channel. Without a message, the top of a channel that has threads. */
export function placeIn(channel: Channel, message?: string): Place {
  const { id, type, guild_id: guild, parent_id } = channel;
  if (!guild) return { platform: "discord", channel: id, thread: id, direct: true };
  const place = { platform: "discord", channel: id, guild };
  if (isThreadable(channel)) return message ? { ...place, thread: message } : place;
  if (!isThread(channel) || !parent_id) return { ...place, thread: id };
  return { ...place, channel: parent_id, thread: id, ...(type === ChannelType.PrivateThread && { private: true }) };
}

/** Servers, channels and roles: from the gateway's cache where it has them, and from the API otherwise. */
export class Directory {
  readonly #api: Api;
  readonly #gateway: { client?: Client };
  readonly #channels = new Lookups<Channel>(1000);
  readonly #guilds = new Lookups<APIGuild>(20);
  readonly #users = new Lookups<APIUser>(1);

  constructor(api: Api, gateway: { client?: Client }) {
    this.#api = api;
    this.#gateway = gateway;
  }

  /** The bot's user id. */
  async self(): Promise<string> {
    return (this.#gateway.client?.user ?? (await this.#users.get("self", () => this.#api.read(Routes.user())))).id;
  }

  async guilds(): Promise<string[]> {
    const { client } = this.#gateway;
    if (client?.user) return [...client.guilds.cache.keys()];
    return (await this.#api.read<APIGuild[]>(Routes.userGuilds())).map(({ id }) => id);
  }

  /** Costs no call. */
  cached(id: string): (Channel & { name: string }) | undefined {
    const known = this.#gateway.client?.channels.cache.get(id);
    if (!known || known.isDMBased() || (known.isThread() && !known.parentId)) return undefined;
    return { id, type: known.type, name: known.name, guild_id: known.guildId, parent_id: known.parentId };
  }

  async channel(id: string): Promise<Channel> {
    return this.cached(id) ?? this.#channels.get(id, () => this.#api.read(Routes.channel(id)));
  }

  /** The channel of an event, which names a server unless it is a DM. */
  async channelOf(id: string, guild: string | undefined): Promise<Channel> {
    return guild ? this.channel(id) : { id, type: ChannelType.DM };
  }

  /** The channel or thread in which a place's conversation goes on. */
  async homeOf({ channel, thread, direct }: Place): Promise<string> {
    if (!thread || thread === channel || direct) return channel;
    const parent = await this.channel(channel);
    return isThreadable(parent) || isForum(parent) ? thread : channel;
  }

  async roles(guild: string | undefined): Promise<Roles> {
    if (!guild) return { nameOf: () => undefined };
    const self = await this.self();
    const known = this.#gateway.client?.guilds.cache.get(guild);
    if (known?.available) {
      const { cache } = known.roles;
      return { nameOf: (id) => cache.get(id)?.name, own: cache.find((role) => role.tags?.botId === self)?.id };
    }
    const { roles } = await this.#guilds.get(guild, () => this.#api.read(Routes.guild(guild)), MINUTE);
    return {
      nameOf: (id) => roles.find((role) => role.id === id)?.name,
      own: roles.find((role) => role.tags?.bot_id === self)?.id,
    };
  }
}
