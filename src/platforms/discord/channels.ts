// Discord's channels for the `chat` tools, and who may use each. Reads from the API, since the gateway's cache may lag.

import { ChannelType, PermissionFlagsBits as Permission, Routes } from "discord.js";
import { ThreadlingError } from "../../lib/errors.ts";
import type { Channel, Channels, Target } from "../../port/platform.ts";
import { orAbsent } from "../common/failures.ts";
import type { Api } from "./api.ts";
import type { Reader } from "./channel-reader.ts";
import {
  type Directory,
  isForum,
  isThread,
  isThreadable,
  linkTo,
  type Member,
  nameOf,
  placeIn,
  type RawChannel,
} from "./directory.ts";
import { ID } from "./ids.ts";
import { audienceOf, type Guild, holds, isPublic, permissionsIn, toRead, toView } from "./permissions.ts";

interface Server {
  guild: Guild;
  /** The bot's user id. */
  self: string;
  /** By id, without threads and categories. */
  channels: Map<string, RawChannel>;
}

const LINK =
  /^https:\/\/(?:\w+\.)?discord(?:app)?\.com\/channels\/(?:\d+|@me)\/(\d{17,20})(?:\/threads\/(\d{17,20}))?(?:\/(\d{17,20}))?\/?(?:[?#].*)?$/;

function targetOf(text: string): Target | undefined {
  const [, channel = text, thread, message] = LINK.exec(text) ?? [];
  return ID.test(channel) ? { channel, thread, message } : undefined;
}

/** `parent` is the channel itself, unless that is a thread. */
function channelOf({ guild, self }: Server, raw: RawChannel, parent: RawChannel): Channel {
  const place = placeIn({ ...raw, guild_id: guild.id });
  // A post to a forum opens a thread of its own.
  if (isForum(raw)) delete place.thread;
  if (place.private) return { place, name: raw.name, public: false };
  return { place, name: parent.name, public: isPublic(guild, parent), audience: audienceOf(guild, parent, self) };
}

export function channelsOf(api: Api, directory: Directory, reader: Reader): Channels {
  const fetchChannel = (id: string): Promise<RawChannel | undefined> =>
    api.read<RawChannel>(Routes.channel(id)).catch(orAbsent);

  async function serverOf(id: string): Promise<Server | undefined> {
    const reading = Promise.all([api.read<Guild>(Routes.guild(id)), api.read<RawChannel[]>(Routes.guildChannels(id))]);
    const [guild, all = []] = (await reading.catch(orAbsent)) ?? [];
    const channels = all.filter(({ type }) => type !== ChannelType.GuildCategory);
    return (
      guild && {
        guild,
        self: await directory.self(),
        channels: new Map(channels.map((channel) => [channel.id, channel])),
      }
    );
  }

  /** Someone's permissions in each channel of a server. */
  async function rightsOf(user: string, { guild }: Server): Promise<(channel: RawChannel) => bigint> {
    const member = await api.read<Member>(Routes.guildMember(guild.id, user)).catch(orAbsent);
    return (channel) => (member ? permissionsIn(guild, channel, user, member) : 0n);
  }

  async function openIn(server: Server, user: string, channels: Channel[], to: "read" | "post"): Promise<Channel[]> {
    const rights = await rightsOf(user, server);
    const open: Channel[] = [];
    for (const channel of channels) {
      const { place } = channel;
      const parent = server.channels.get(place.channel);
      if (!parent) continue;
      // Permissions do not cover age restriction, and Discord does not tell a bot anyone's age.
      if (parent.nsfw && to === "read" && user !== server.self) continue;
      const inThread = place.thread !== undefined && place.thread !== place.channel;
      const toPost = toView(parent) | (inThread ? Permission.SendMessagesInThreads : Permission.SendMessages);
      const held = rights(parent);
      if (!holds(held, to === "read" ? toRead(parent) : toPost)) continue;
      const moderates = holds(held, Permission.ManageThreads);
      if (place.private && !moderates && !(await isInThread(place.thread ?? "", user))) continue;
      if (to === "post" && inThread && (await fetchChannel(place.thread ?? ""))?.thread_metadata?.locked) continue;
      open.push(channel);
    }
    return open;
  }

  async function isInThread(thread: string, user: string): Promise<boolean> {
    return (await api.read<{ user_id?: string }>(Routes.threadMembers(thread, user)).catch(orAbsent))?.user_id === user;
  }

  async function openTo(person: string, channels: Channel[], to: "read" | "post"): Promise<Channel[]> {
    const open = new Set(channels.filter((channel) => channel.person === person));
    for (const guild of new Set(channels.flatMap(({ place }) => place.guild ?? []))) {
      const server = await serverOf(guild);
      if (!server) continue;
      const theirs = await openIn(
        server,
        person,
        channels.filter(({ place }) => place.guild === guild),
        to,
      );
      for (const one of to === "post" ? await openIn(server, server.self, theirs, to) : theirs) open.add(one);
    }
    return channels.filter((channel) => open.has(channel));
  }

  return {
    targetOf,
    async get({ channel, thread, message }) {
      const outer = await fetchChannel(channel);
      if (!outer) return undefined;
      if (!outer.guild_id) return { place: placeIn(outer), message, public: false, person: outer.recipients?.[0]?.id };
      // A thread has the id of the message that opened it.
      const innerId = isThreadable(outer) || isForum(outer) ? (thread ?? message) : undefined;
      const [inner, server] = await Promise.all([
        innerId ? fetchChannel(innerId) : undefined,
        serverOf(outer.guild_id),
      ]);
      const raw = inner && isThread(inner) && inner.parent_id === outer.id ? inner : outer;
      const parent = server?.channels.get(isThread(raw) ? (raw.parent_id ?? "") : raw.id);
      if (!server || !parent) return undefined;
      return { ...channelOf(server, raw, parent), message };
    },
    async list(guild) {
      const found: Channel[] = [];
      for (const id of guild ? [guild] : await directory.guilds()) {
        const server = await serverOf(id);
        if (!server) continue;
        const rights = await rightsOf(server.self, server);
        const visible = [...server.channels.values()].filter((raw) => holds(rights(raw), toView(raw)));
        found.push(...visible.map((raw) => channelOf(server, raw, raw)));
      }
      return found;
    },
    // Discord has no guests: every member of a server has the role @everyone.
    hasGuests: async () => false,
    openTo,
    async read(channel, range) {
      const page = await reader.read(channel, range);
      // Without the permission, Discord gives no error and no messages.
      if (page.messages.length || channel.place.direct) return page;
      if ((await openTo(await directory.self(), [channel], "read")).length) return page;
      throw new ThreadlingError(
        "discord-permission",
        "The bot may not read that channel's history.",
        "Give it the Read Message History permission.",
      );
    },
    search: (channels, words, range) => reader.search(channels, words, range),
    async linkTo(place, message) {
      // The message that opened a thread is in the thread's channel, unless that is a forum.
      const isOpener = message === place.thread && isThreadable(await directory.channel(place.channel));
      const holder = isOpener ? place.channel : (place.thread ?? place.channel);
      return linkTo(place.guild, holder, ...(message ? [message] : []));
    },
    async people(name, { guild }) {
      if (!guild) return [];
      // Discord matches the start of a username or a nickname, and a full name is seldom either.
      const query = { query: name.split(/\s/)[0] ?? name, limit: "1000" };
      const members = await api.read<Member[]>(Routes.guildMembersSearch(guild), query).catch(orAbsent);
      return (members ?? []).flatMap(({ user, ...member }) => {
        if (!user || user.bot) return [];
        const names = [member.nick, user.global_name, user.username].flatMap((one) => one || []);
        return { id: user.id, name: nameOf(user, member), names };
      });
    },
    dm: async (person) => placeIn(await api.openDm(person)),
  };
}
