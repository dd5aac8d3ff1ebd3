import {
  type APIApplication,
  type APIGuild,
  type APIUser,
  ChannelType,
  type Client,
  RESTJSONErrorCodes as Code,
  Routes,
} from "discord.js";
import type { Person, Place } from "../../agent/scope.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import type { PlaceInfo } from "../../port/platform.ts";
import { answered } from "../common/failures.ts";
import { Lookups } from "../common/lookups.ts";
import { placeInfoOrPrivate } from "../common/place-info.ts";
import type { Api } from "./api.ts";
import { type Guild, isPublic } from "./permissions.ts";

/** The fields that the bot uses of a channel, a thread or a DM, as the API names them. */
export interface RawChannel {
  id: string;
  type: ChannelType;
  guild_id?: string;
  parent_id?: string | null;
  owner_id?: string;
  last_message_id?: string | null;
  name?: string;
  topic?: string | null;
  nsfw?: boolean;
  applied_tags?: string[];
  available_tags?: { id: string; name: string }[];
  permission_overwrites?: { id: string; allow: string; deny: string }[];
  recipients?: APIUser[];
  message_count?: number;
  thread_metadata?: { locked?: boolean; archive_timestamp?: string };
}

export interface Roles {
  nameOf(id: string): string | undefined;
  /** The role that Discord manages for the bot. Autocomplete often offers it in place of the bot. */
  own?: string;
}

export interface Member {
  roles: string[];
  nick?: string | null;
  user?: APIUser;
  communication_disabled_until?: string | null;
}

export const nameOf = (user: APIUser, member?: Member): string => member?.nick ?? user.global_name ?? user.username;

const ROLES_AGE_MS = 30 * SECOND;
const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
export const isThread = ({ type }: RawChannel): boolean => THREADS.includes(type);
export const isForum = ({ type }: RawChannel): boolean =>
  [ChannelType.GuildForum, ChannelType.GuildMedia].includes(type);
/** Whether a message in this channel can open a thread. */
export const isThreadable = ({ type }: RawChannel): boolean =>
  [ChannelType.GuildText, ChannelType.GuildAnnouncement].includes(type);

/** The place of a message in a channel. Without `message`, a channel that can have threads gives its top level. */
export function placeIn(channel: RawChannel, message?: string): Place {
  const { id, type, guild_id: guild, parent_id } = channel;
  if (!guild) return { platform: "discord", channel: id, thread: id, direct: true };
  const place = { platform: "discord", channel: id, guild };
  if (isThreadable(channel)) return message ? { ...place, thread: message } : place;
  if (!isThread(channel) || !parent_id) return { ...place, thread: id };
  return { ...place, channel: parent_id, thread: id, ...(type === ChannelType.PrivateThread && { private: true }) };
}

export const linkTo = (guild: string | undefined, ...ids: string[]): string =>
  `https://discord.com/channels/${guild ?? "@me"}/${ids.join("/")}`;

/** Servers, channels, roles and people: from the gateway's cache where it has them, and from the API otherwise. */
export class Directory {
  readonly #api: Api;
  readonly #gateway: { client?: Client };
  readonly #channels = new Lookups<RawChannel>(1000);
  readonly #guilds = new Lookups<APIGuild>(20);
  readonly #users = new Lookups<APIUser>(1);
  readonly #members = new Lookups<Member | undefined>(2000);
  readonly #isPublic = new Lookups<boolean>(1);
  #publicReadAt = -Infinity;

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

  /** Where Discord keeps files. */
  get fileOrigins(): string[] {
    return this.#api.fileOrigins;
  }

  knowsGuild(id: string): boolean {
    return this.#gateway.client?.guilds.cache.has(id) ?? false;
  }

  /** Looks only in the gateway's cache. */
  cached(id: string): (RawChannel & { name: string }) | undefined {
    const known = this.#gateway.client?.channels.cache.get(id);
    if (!known || known.isDMBased() || (known.isThread() && !known.parentId)) return undefined;
    const tags = {
      ...(known.isThread() && { applied_tags: known.appliedTags }),
      ...(known.isThreadOnly() && { available_tags: known.availableTags }),
    };
    return { id, type: known.type, name: known.name, guild_id: known.guildId, parent_id: known.parentId, ...tags };
  }

  /** The names of a forum post's tags. */
  async tagsOf({ applied_tags: applied, parent_id }: RawChannel): Promise<string[]> {
    if (!applied?.length || !parent_id) return [];
    const { available_tags = [] } = await this.channel(parent_id);
    return available_tags.filter(({ id }) => applied.includes(id)).map(({ name }) => name);
  }

  /** The name for a channel's tag in `here`. Undefined for a private channel, since anyone could type its id. */
  nameFor(id: string, here: RawChannel): string | undefined {
    const channel = this.cached(id);
    if (!channel || channel.guild_id !== here.guild_id) return undefined;
    if (id === here.id || id === here.parent_id) return channel.name;
    const known = this.#cachedInFull(isThread(channel) ? (channel.parent_id ?? "") : id);
    if (!known || !isPublic(...known) || channel.type === ChannelType.PrivateThread) return undefined;
    // The id is added because no tool finds a thread by its name.
    return isThread(channel) ? `${channel.name} (thread ${id})` : channel.name;
  }

  async describe(place: Place): Promise<PlaceInfo> {
    const botName = this.#gateway.client?.user?.displayName;
    if (place.direct) return { link: linkTo(undefined, place.channel), botName, private: true };
    const lookup = async (): Promise<PlaceInfo> => {
      const [guild, channel] = this.#cachedInFull(place.channel) ?? (await this.#readInFull(place.channel));
      const { name, topic } = channel;
      const link = linkTo(channel.guild_id, place.thread ?? place.channel);
      return { name, topic: topic || undefined, link, private: place.private || !guild || !isPublic(guild, channel) };
    };
    return { ...(await placeInfoOrPrivate(lookup())), botName };
  }

  #cachedInFull(id: string): [Guild, RawChannel] | undefined {
    const known = this.#gateway.client?.channels.cache.get(id);
    if (!known || known.isDMBased() || known.isThread()) return undefined;
    const { guild } = known;
    const roles = guild.roles.cache.map(({ id, permissions }) => ({ id, permissions: String(permissions.bitfield) }));
    const permission_overwrites = known.permissionOverwrites.cache.map(({ id, allow, deny }) => ({
      id,
      allow: String(allow.bitfield),
      deny: String(deny.bitfield),
    }));
    const { topic, nsfw } = known as Pick<RawChannel, "topic" | "nsfw">;
    return [
      { id: guild.id, owner_id: guild.ownerId, roles },
      { id, type: known.type, name: known.name, guild_id: guild.id, topic, nsfw, permission_overwrites },
    ];
  }

  /**
   * Reads the server and channel that decide who can see a place. A public thread gives its parent. A DM or private
   * thread gives no server.
   */
  async #readInFull(id: string): Promise<[Guild | undefined, RawChannel]> {
    const channel = await this.#channels.get(id, () => this.#api.read(Routes.channel(id)), 5 * MINUTE);
    if (!channel.guild_id || channel.type === ChannelType.PrivateThread) return [undefined, channel];
    if (isThread(channel) && channel.parent_id) return this.#readInFull(channel.parent_id);
    return [await this.#guild(channel.guild_id), channel];
  }

  #guild(id: string): Promise<APIGuild> {
    return this.#guilds.get(id, () => this.#api.read(Routes.guild(id)), MINUTE);
  }

  async channel(id: string): Promise<RawChannel> {
    return this.cached(id) ?? this.#channels.get(id, () => this.#api.read(Routes.channel(id)));
  }

  /** The channel of an event, which names a server unless it is a DM. */
  async channelOf(id: string, guild: string | undefined): Promise<RawChannel> {
    return guild ? this.channel(id) : { id, type: ChannelType.DM };
  }

  /** The id of the channel or thread that holds a place's messages. */
  async channelIdOf({ channel, thread, direct }: Place): Promise<string> {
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
    const { roles } = await this.#guild(guild);
    return {
      nameOf: (id) => roles.find((role) => role.id === id)?.name,
      own: roles.find((role) => role.tags?.bot_id === self)?.id,
    };
  }

  /** Call when the bot may have joined a server: the app may have been made public, and a stranger invited it. */
  recheckPublic(): void {
    this.#isPublic.clear();
    this.#anyoneMayInvite().catch(() => {});
  }

  /** Rejects if the standing cannot be looked up. An event in a server brings `member`, which saves a lookup. */
  async person(user: APIUser, guild: string | undefined, member?: Member): Promise<Person> {
    if (user.bot) return { id: user.id, name: nameOf(user), standing: "bot", groups: [], guilds: guild ? [guild] : [] };
    if (guild && member) this.#members.set(`${guild}:${user.id}`, { roles: member.roles, nick: member.nick, user });
    const memberships = await this.#memberships(user.id, guild);
    const members = [...memberships.values()];
    const inside = members.length > 0 && ((await this.#anyoneMayInvite()) ? "unvetted" : "member");
    return {
      id: user.id,
      name: nameOf(user, guild ? members[0] : undefined),
      standing: inside || "outsider",
      groups: members.flatMap(({ roles }) => roles),
      guilds: [...memberships.keys()],
    };
  }

  async personById(place: Place, id: string): Promise<Person> {
    const guild = place.direct ? undefined : (place.guild ?? (await this.channel(place.channel)).guild_id);
    const [member] = (await this.#memberships(id, guild)).values();
    return this.person(member?.user ?? (await this.#api.read<APIUser>(Routes.user(id))), guild);
  }

  async identify(place: Place, id: string): Promise<Person | { group: string } | undefined> {
    if (!/^\d+$/.test(id)) return undefined;
    const group = (await this.roles(place.guild)).nameOf(id);
    if (group) return { group };
    return this.personById(place, id).catch((error) => {
      if (!answered(error, Code.UnknownUser)) throw error;
      return undefined;
    });
  }

  /** The user's membership by server: in `guild` or, for a DM, in each of the bot's servers. */
  async #memberships(user: string, guild: string | undefined): Promise<Map<string, Member>> {
    const guilds = guild ? [guild] : await this.guilds();
    const members = await Promise.all(guilds.map((id) => this.#member(id, user)));
    return new Map(guilds.flatMap((id, index) => (members[index] ? [[id, members[index]]] : [])));
  }

  #member(guild: string, user: string): Promise<Member | undefined> {
    const read = (): Promise<Member | undefined> =>
      this.#api.read<Member>(Routes.guildMember(guild, user)).catch((error) => {
        if (!answered(error, Code.UnknownMember, Code.UnknownUser, Code.UnknownGuild, Code.MissingAccess)) throw error;
        return undefined;
      });
    return this.#members.get(`${guild}:${user}`, read, ROLES_AGE_MS);
  }

  /** Whether the app is public. A stale result is refreshed in the background, so that no message waits for it. */
  #anyoneMayInvite(): Promise<boolean> {
    const read = async (): Promise<boolean> => {
      this.#publicReadAt = performance.now();
      return (await this.#api.read<APIApplication>(Routes.currentApplication())).bot_public !== false;
    };
    const known = this.#isPublic.get("app", read);
    if (performance.now() - this.#publicReadAt > 5 * MINUTE) {
      read().then(
        (open) => this.#isPublic.set("app", open),
        () => this.#isPublic.clear(),
      );
    }
    return known;
  }
}
