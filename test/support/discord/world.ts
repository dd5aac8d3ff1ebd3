import { Gateway } from "./gateway.ts";
import { checkMessage, PERMISSIONS, refuse, TYPES, wouldPing } from "./rules.ts";

let lastId = 0n;

/** Rising ids that carry the time, as Discord's do. */
export function snowflake() {
  const now = BigInt(Date.now() - 1_420_070_400_000) << 22n;
  lastId = now > lastId ? now : lastId + 1n;
  return String(lastId);
}

/** One Discord server with its people, channels and messages. */
export class World {
  origin = "";
  gateway = new Gateway(this);
  botId = snowflake();
  guildId = snowflake();
  token = `${Buffer.from(this.botId).toString("base64url")}.stand.in-secret`;
  application = { id: this.botId, name: "threadling", bot_public: false, flags: 1 << 19 };
  /** Whether the bot is in the server. */
  joined = true;
  people = {
    member: snowflake(),
    colleague: snowflake(),
    admin: snowflake(),
    outsider: snowflake(),
    otherBot: snowflake(),
  };
  /** `bot` is the bot's managed role, and `admins` is held by `people.admin`. */
  roles = { bot: snowflake(), admins: snowflake() };
  /** Each member's roles. */
  members = new Map([
    [this.botId, [this.roles.bot]],
    [this.people.member, []],
    [this.people.colleague, []],
    [this.people.admin, [this.roles.admins]],
    [this.people.otherBot, []],
  ]);
  nicks = new Map();
  /** Further servers that the bot is in, each with its members' ids. They are served over REST alone. */
  otherGuilds = new Map();
  granted = new Set(Object.keys(PERMISSIONS));
  /** The permissions that any call so far has needed. */
  needed = new Set();
  uploadBytes = 10 * 2 ** 20;
  /** How many searches are still answered with "not yet indexed". */
  indexing = 0;
  /** Searches are answered, though older messages are still being indexed. */
  deepIndexing = false;
  /** While false, a search finds nothing. */
  searchable = true;
  commands = [];
  pings = [];
  notifications = [];
  privateNotes = [];
  /** By channel or thread id: `{ channel, messages, own, typingUntil }`. `own` has the bot's, in its threads too. */
  rooms = new Map();
  files = new Map();
  nonces = new Map();
  #names = new Map(Object.entries(this.people).map(([name, id]) => [id, name]));
  #dms = new Map();

  user(id) {
    const username = this.#names.get(id) ?? (id === this.botId ? "threadling" : `user-${id}`);
    const bot = id === this.botId || id === this.people.otherBot;
    return { id, username, global_name: null, discriminator: "0", avatar: null, ...(bot && { bot }) };
  }

  member(id) {
    const roles = this.members.get(id);
    return (
      roles && {
        user: this.user(id),
        roles,
        nick: this.nicks.get(id) ?? null,
        joined_at: "2025-01-01T00:00:00Z",
        flags: 0,
      }
    );
  }

  get permissions() {
    return String([...this.granted].reduce((bits, name) => bits | PERMISSIONS[name], 0n));
  }

  guild() {
    const role = (id, name, more?) => ({ id, name, permissions: this.permissions, colors: {}, flags: 0, ...more });
    const roles = [
      role(this.guildId, "@everyone"),
      role(this.roles.bot, "threadling", { managed: true, tags: { bot_id: this.botId } }),
      role(this.roles.admins, "admins"),
    ];
    return { id: this.guildId, name: "Team", owner_id: this.people.admin, roles, emojis: [], features: [] };
  }

  #channels() {
    return [...this.rooms.values()].map((room) => room.channel);
  }

  guildChannels(guild = this.guildId) {
    return this.#channels().filter((channel) => channel.guild_id === guild && !channel.thread_metadata);
  }

  activeThreads() {
    return this.#channels().filter((channel) => channel.thread_metadata?.archived === false);
  }

  room(id) {
    return this.rooms.get(id) ?? refuse(404, 10003, "Unknown Channel");
  }

  #addRoom(channel) {
    const room = {
      channel: { last_message_id: null, ...channel },
      messages: new Map(),
      own: new Set(),
      typingUntil: 0,
    };
    this.rooms.set(channel.id, room);
    return room;
  }

  addChannel(kind = "text", name = `channel-${this.rooms.size}`, guild_id = this.guildId) {
    const { channel } = this.#addRoom({ id: snowflake(), guild_id, type: TYPES[kind], name });
    this.gateway.dispatch("CHANNEL_CREATE", channel);
    return channel.id;
  }

  addThread(
    parent,
    { id = snowflake(), name = "a thread", owner = this.people.member, kind = "thread", offline, ...more },
  ) {
    const type = this.room(parent).channel.type === TYPES.announcement ? 10 : TYPES[kind];
    const thread_metadata = { archived: false, locked: false, auto_archive_duration: 1440 };
    const { guild_id } = this.room(parent).channel;
    const fields = { id, guild_id, parent_id: parent, owner_id: owner, type, name, thread_metadata, ...more };
    const room = this.#addRoom(fields);
    if (!offline) this.gateway.dispatch("THREAD_CREATE", { ...room.channel, newly_created: true });
    if (this.room(parent).messages.has(id)) this.store(room, owner, { type: 21 });
    return room;
  }

  dm(person) {
    if (!this.#dms.has(person)) {
      this.#dms.set(person, this.#addRoom({ id: snowflake(), type: TYPES.dm, recipients: [this.user(person)] }));
    }
    return this.#dms.get(person);
  }

  /** Notes whom a new message of the bot's tags on purpose. */
  notify({ content = "", allowed_mentions: allowed }) {
    const tagged = [...(allowed?.users ?? []), ...(allowed?.roles ?? [])].filter((id) =>
      new RegExp(`<@&?${id}>`).test(content),
    );
    this.notifications.push(...tagged.map((to) => ({ to, text: content })));
  }

  attach({ name, type, data, fields = {} }, lifetimeMs = 86_400_000) {
    const id = snowflake();
    this.files.set(id, { name, type, data: Buffer.from(data) });
    return {
      id,
      filename: name,
      content_type: type,
      size: Buffer.byteLength(data),
      url: this.link(id, lifetimeMs),
      ...fields,
    };
  }

  link(id, lifetimeMs = 86_400_000) {
    const expiry = Math.floor((Date.now() + lifetimeMs) / 1000).toString(16);
    return `${this.origin}/attachments/${id}/${encodeURIComponent(this.files.get(id).name)}?ex=${expiry}`;
  }

  store(room, author, fields) {
    const message = {
      id: snowflake(),
      channel_id: room.channel.id,
      author: this.user(author),
      type: 0,
      content: "",
      timestamp: new Date().toISOString(),
      mention_everyone: false,
      mentions: [],
      mention_roles: [],
      attachments: [],
      embeds: [],
      components: [],
      flags: 0,
      ...fields,
    };
    room.messages.set(message.id, message);
    room.channel.last_message_id = message.id;
    if (room.channel.thread_metadata) room.channel.thread_metadata.archived = false;
    if (author === this.botId && message.type !== 21) for (const owner of this.#family(room)) owner.own.add(message);
    return message;
  }

  erase(room, message) {
    room.messages.delete(message.id);
    for (const owner of this.#family(room)) owner.own.delete(message);
  }

  #family(room) {
    return room.channel.thread_metadata ? [room, this.room(room.channel.parent_id)] : [room];
  }

  /** Only events carry the guild, the member and the channel's type. */
  announce(message, event = "MESSAGE_CREATE") {
    const { guild_id, type } = this.room(message.channel_id).channel;
    const member = guild_id && this.member(message.author.id);
    this.gateway.dispatch(event, {
      ...message,
      guild_id,
      channel_type: type,
      member: member ? { ...member, user: undefined } : undefined,
    });
  }

  /** The fields of a message after a write, once they pass Discord's checks. */
  written(body, old = { content: "", components: [], attachments: [], flags: 0 }) {
    if (body.uploads?.some(({ data }) => data.length > this.uploadBytes)) refuse(413, 40005, "Request too large");
    const next = {
      content: (body.content ?? old.content).trim(),
      components: body.components ?? old.components,
      attachments: body.uploads?.map((file) => this.attach(file)) ?? old.attachments,
      flags: body.flags ?? old.flags,
    };
    checkMessage(next);
    if (next.content.includes("AUTOMOD")) refuse(400, 200000, "Message was blocked by automatic moderation");
    if (wouldPing(body)) this.pings.push(next.content);
    return next;
  }

  need(room, ...names) {
    if (!room.channel.guild_id) return;
    for (const name of ["ViewChannel", ...names]) {
      this.needed.add(name);
      if (this.granted.has(name) && !room.hidden) continue;
      if (name === "ViewChannel") refuse(403, 50001, "Missing Access");
      refuse(403, 50013, "Missing Permissions");
    }
  }
}
