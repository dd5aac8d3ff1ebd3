import { checkCommands, demand, fits, refuse, TYPES } from "./rules.ts";
import { snowflake } from "./world.ts";

const NONCE_MS = 180_000;
const REQUIRE_TAG = 1 << 4;

/** Discord's REST API, by method and path. A handler takes the path's ids, the body and the query. */
export function routesOf(world) {
  const inGuild = (id, value) =>
    (id === world.guildId && world.joined) || world.otherGuilds.has(id) ? value : refuse(404, 10004, "Unknown Guild");
  const application = () => world.application;
  return {
    "GET /gateway/bot": () => ({ url: world.gateway.url, shards: 1, session_start_limit: world.gateway.logins }),
    "GET /applications/@me": application,
    "GET /oauth2/applications/@me": application,
    "PUT /applications/:id/commands": (_, body) => {
      checkCommands(body);
      world.commands = body;
      return body;
    },
    "GET /users/@me": () => world.user(world.botId),
    "GET /users/:id": ([id]) => world.user(id),
    "GET /users/@me/guilds": () =>
      [...(world.joined ? [world.guildId] : []), ...world.otherGuilds.keys()].map((id) => ({
        id,
        name: "Team",
        permissions: world.permissions,
      })),
    "POST /users/@me/channels": (_, body) => {
      const room = world.dm(body.recipient_id);
      room.whispers = (room.whispers ?? 0) + 1;
      return room.channel;
    },
    "GET /guilds/:id": ([id]) => {
      const everyone = { id, name: "@everyone", permissions: world.permissions };
      return inGuild(id, id === world.guildId ? world.guild() : { id, owner_id: world.botId, roles: [everyone] });
    },
    "GET /guilds/:id/channels": ([id]) => inGuild(id, world.guildChannels(id)),
    "GET /guilds/:id/threads/active": ([id]) => inGuild(id, { threads: world.activeThreads(), members: [] }),
    "GET /guilds/:id/members/search": ([id], _, { query, limit = 1 }) => {
      const ids = id === world.guildId ? [...world.members.keys()] : (world.otherGuilds.get(id) ?? []);
      const members = ids.map((user) => world.member(user) ?? { user: world.user(user), roles: [] });
      const starts = (name) => name?.toLowerCase().startsWith(query.toLowerCase());
      return inGuild(id, members.filter(({ user, nick }) => starts(user.username) || starts(nick)).slice(0, limit));
    },
    "GET /guilds/:id/members/:id": ([id, user]) => {
      const elsewhere = world.otherGuilds.get(id)?.includes(user) ? { user: world.user(user), roles: [] } : undefined;
      return inGuild(id, id === world.guildId ? world.member(user) : elsewhere) ?? refuse(404, 10007, "Unknown Member");
    },
    "GET /guilds/:id/messages/search": ([id], _, query) => inGuild(id, search(world, id, query)),
    ...channelRoutes(world),
    ...messageRoutes(world),
  };
}

function writable(world, id) {
  const room = world.room(id);
  const thread = room.channel.thread_metadata;
  world.need(room, thread ? "SendMessagesInThreads" : "SendMessages");
  if (thread?.locked) refuse(403, 160005, "Thread is locked");
  if (room.channel.type === TYPES.dm && room.hidden) refuse(403, 50007, "Cannot send messages to this user");
  return room;
}

function checkName(name) {
  demand(fits(name, 1, 100), "thread name");
  if (name.includes("AUTOMOD")) refuse(400, 200001, "Title was blocked by automatic moderation");
}

function channelRoutes(world) {
  return {
    "GET /channels/:id": ([id]) => {
      world.need(world.room(id));
      return world.room(id).channel;
    },
    "GET /channels/:id/threads/archived/public": ([id], _, { before, limit = 50 }) => {
      world.need(world.room(id), "ReadMessageHistory");
      demand(limit >= 2 && limit <= 100 && (!before || Date.parse(before) > 0), "query");
      const timeOf = ({ thread_metadata }) => Date.parse(thread_metadata.archive_timestamp);
      const threads = [...world.rooms.values()]
        .map(({ channel }) => channel)
        .filter((one) => one.parent_id === id && one.type !== TYPES.privateThread && one.thread_metadata?.archived)
        .filter((one) => !before || timeOf(one) < Date.parse(before))
        .sort((a, b) => timeOf(b) - timeOf(a));
      return { threads: threads.slice(0, limit), members: [], has_more: threads.length > limit };
    },
    "GET /channels/:id/thread-members/:id": ([id, user_id]) =>
      world.room(id).members?.includes(user_id) ? { id, user_id } : refuse(404, 10007, "Unknown Member"),
    "PATCH /channels/:id": ([id], body) => {
      const { channel } = writable(world, id);
      channel.thread_metadata.archived = body.archived ?? channel.thread_metadata.archived;
      channel.name = body.name ?? channel.name;
      world.gateway.dispatch("THREAD_UPDATE", channel);
      return channel;
    },
    "POST /channels/:id/typing": ([id]) => {
      writable(world, id).typingUntil = Date.now() + 10_000;
    },
    "POST /channels/:id/messages/:id/threads": ([parent, id], { name }) => {
      const room = world.room(parent);
      world.need(room, "CreatePublicThreads");
      if (![TYPES.text, TYPES.announcement].includes(room.channel.type)) refuse(400, 50024, "Wrong channel type");
      if (!room.messages.has(id)) refuse(404, 10008, "Unknown Message");
      if (world.rooms.has(id)) refuse(400, 160004, "A thread has already been created for this message");
      checkName(name);
      return world.addThread(parent, { id, name, owner: world.botId }).channel;
    },
    "POST /channels/:id/threads": ([parent], { name, message, uploads, applied_tags = [] }) => {
      if (writable(world, parent).channel.type !== TYPES.forum) refuse(400, 50024, "Wrong channel type");
      checkName(name);
      const { flags, available_tags = [] } = world.room(parent).channel;
      if (flags & REQUIRE_TAG && !applied_tags.length) refuse(400, 40067, "A tag is required to create a forum post");
      for (const tag of applied_tags) {
        if (available_tags.find(({ id }) => id === tag).moderated) refuse(403, 50013, "Missing Permissions");
      }
      const fields = world.written({ ...message, uploads });
      world.notify(message);
      const room = world.addThread(parent, { id: snowflake(), name, owner: world.botId });
      world.announce(world.store(room, world.botId, { ...fields, id: room.channel.id }));
      return room.channel;
    },
  };
}

function messageRoutes(world) {
  const signed = (message) => ({
    ...message,
    attachments: message.attachments.map((file) =>
      world.files.has(file.id) ? { ...file, url: world.link(file.id) } : file,
    ),
  });
  const located = ([channel, id], ...permissions) => {
    const room = world.room(channel);
    world.need(room, ...permissions);
    return [room, room.messages.get(id) ?? refuse(404, 10008, "Unknown Message")];
  };
  const changeable = (ids) => {
    const [room, message] = located(ids);
    if (message.author.id !== world.botId) refuse(403, 50005, "Cannot edit a message authored by another user");
    if (room.channel.thread_metadata?.archived) refuse(400, 50083, "Thread is archived");
    return [room, message];
  };
  return {
    "GET /channels/:id/messages": ([id], _, query) => history(world, world.room(id), query).map(signed),
    "GET /channels/:id/messages/:id": (ids) => signed(located(ids, "ReadMessageHistory")[1]),
    "POST /channels/:id/messages": ([id], body) => create(world, writable(world, id), body),
    "PATCH /channels/:id/messages/:id": (ids, body) => {
      const [, message] = changeable(ids);
      Object.assign(message, world.written(body, message), { edited_timestamp: new Date().toISOString() });
      world.announce(message, "MESSAGE_UPDATE");
      return message;
    },
    "DELETE /channels/:id/messages/:id": (ids) => world.erase(...changeable(ids)),
  };
}

function history(world, room, { after, before, limit = 50 }) {
  world.need(room);
  demand(limit >= 1 && limit <= 100 && !(after && before) && /^\d*$/.test(after ?? before ?? ""), "query");
  if (room.channel.type === TYPES.forum) refuse(400, 50024, "Wrong channel type");
  if (room.channel.guild_id && !world.granted.has("ReadMessageHistory")) return [];
  const all = [...room.messages.values()];
  if (after)
    return all
      .filter(({ id }) => BigInt(id) > BigInt(after))
      .slice(0, limit)
      .reverse();
  return all
    .filter(({ id }) => !before || BigInt(id) < BigInt(before))
    .slice(-limit)
    .reverse();
}

/** It knows no asker, so it finds whatever the bot can see. */
function search(world, guild, query) {
  const { content, channel_id: within, min_id = 0, offset = 0, limit = 25, slop = 2, include_nsfw } = query;
  const { max_id = 2n ** 63n, author_id } = query;
  demand((content === undefined || fits(content, 1, 1024)) && limit <= 25 && slop <= 100, "query");
  if (world.indexing-- > 0) return { code: 110000, retry_after: 0 };
  const words = content?.toLowerCase().split(" ") ?? [];
  function isHit(message) {
    const tokens = JSON.stringify([message.content, message.embeds]).toLowerCase().split(" ");
    const at = words.map((word) => tokens.findIndex((token) => token.includes(word)));
    const between = Math.max(...at) - Math.min(...at) + 1 - words.length;
    const inRange = BigInt(message.id) > BigInt(min_id) && BigInt(message.id) < BigInt(max_id);
    return inRange && (!author_id || author_id === message.author.id) && !at.includes(-1) && between <= slop;
  }
  const isAgeRestricted = ({ nsfw, parent_id }) => nsfw || world.rooms.get(parent_id)?.channel.nsfw;
  const found = [...world.rooms.values()]
    .filter(({ channel, hidden }) => world.searchable && channel.guild_id === guild && !hidden)
    .filter(({ channel }) => include_nsfw === "true" || !isAgeRestricted(channel))
    .filter(({ channel }) => !within || within.includes(channel.id) || within.includes(channel.parent_id))
    .flatMap(({ messages }) => [...messages.values()].filter(isHit))
    .sort((a, b) => Number(BigInt(b.id) - BigInt(a.id)));
  const page = found.slice(Number(offset)).slice(0, limit);
  const threads = page.map(({ channel_id }) => world.room(channel_id).channel).filter((one) => one.thread_metadata);
  return {
    total_results: found.length,
    messages: page.map((message) => [message]),
    threads,
    doing_deep_historical_index: world.deepIndexing,
  };
}

function create(world, room, body) {
  if (room.channel.type === TYPES.forum) refuse(400, 50008, "Cannot send messages in a non-text channel");
  if (body.uploads) world.need(room, "AttachFiles");
  if (body.message_reference) world.need(room, "ReadMessageHistory");
  demand(String(body.nonce ?? "").length <= 25, "nonce");
  const earlier = body.enforce_nonce && world.nonces.get(body.nonce);
  if (earlier && Date.now() - earlier.at < NONCE_MS) return { ...earlier.message, nonce: body.nonce };
  const message = world.store(room, world.botId, world.written(body));
  if (body.nonce) world.nonces.set(body.nonce, { message, at: Date.now() });
  room.typingUntil = 0;
  world.notify(body);
  if (room.whispers) {
    room.whispers--;
    world.privateNotes.push({ to: room.channel.recipients[0].id, text: message.content });
  }
  world.announce({ ...message, nonce: body.nonce });
  return { ...message, nonce: body.nonce };
}
