import type { ChatStandIn, SayOptions, Spot } from "../chat-stand-in.ts";
import { freePort, listen } from "../loopback.ts";
import { serve } from "./http.ts";
import { Interactions } from "./interactions.ts";
import { routesOf } from "./routes.ts";
import { buttonsOf, PERMISSIONS, TYPES } from "./rules.ts";
import { World } from "./world.ts";

const embedsOf = ({ title, body }) => [{ type: "rich", title, description: body }];

/** Discord's REST API and gateway on loopback, for one server. */
class DiscordStandIn extends World implements ChatStandIn {
  name = "discord" as const;
  env = {};
  channels = Array.from({ length: 400 }, () => this.addChannel());
  calls = [];
  refused = [];
  roundTripMs = 0;
  fault: ChatStandIn["fault"] = () => undefined;
  /** Like `fault`, for any call, such as "GET /channels/:id" with its ids. It may return a promise, to hold the call. */
  routeFault = (_method: string, _ids: string[]) => undefined;
  interactions = new Interactions(this);
  #listener;

  /** After `close`, comes back on the same port. */
  async open() {
    const routes = { ...routesOf(this), ...this.interactions.routes };
    this.#listener = await listen(
      (...exchange) => serve(this, routes, ...exchange),
      this.#listener?.port ?? (await freePort()),
    );
    this.origin = this.#listener.origin;
    this.env = { DISCORD_TOKEN: this.token, DISCORD_API_URL: `${this.origin}/api` };
    this.gateway.attach(this.#listener.server);
    return this;
  }

  async close() {
    const closed = this.#listener.close();
    this.gateway.drop();
    await closed;
  }

  get connections() {
    return this.gateway.connections;
  }

  dropConnections() {
    this.gateway.drop();
  }

  tag(person) {
    return `<@${person}>`;
  }

  dmOf(person) {
    const { id } = this.dm(person).channel;
    return { channel: id, thread: id };
  }

  /** `raw` overrides fields of the message. In a forum, a message without `thread` opens a post. */
  say(spot: Spot, text: string, options: SayOptions & { raw?: object } = {}) {
    const { mention, files = [], alert, offline, raw } = options;
    const parent = this.room(spot.channel).channel;
    const as = options.as ?? parent.recipients?.[0].id ?? (alert ? this.people.otherBot : this.people.member);
    const opensPost = parent.type === TYPES.forum && !spot.thread;
    const existing = !opensPost && this.rooms.get(spot.thread ?? spot.channel);
    const room = existing || this.addThread(spot.channel, { id: spot.thread, owner: as, offline });
    const message = this.store(room, as, {
      ...this.#typed(text, mention),
      attachments: files.map((file) => this.attach(file)),
      embeds: alert ? embedsOf(alert) : [],
      ...(opensPost && { id: room.channel.id }),
      ...raw,
    });
    if (!offline) this.announce(message);
    return this.#said(message);
  }

  /** The message as Discord holds it. */
  raw({ channel, thread, id }) {
    return this.rooms.get(thread)?.messages.get(id) ?? this.room(channel).messages.get(id);
  }

  redeliver(said) {
    this.announce(this.raw(said));
  }

  edit(said, text, { mention, alert }: SayOptions = {}) {
    this.#update(said, { ...this.#typed(text, mention), ...(alert && { embeds: embedsOf(alert) }) });
  }

  /** `keep`: how many of its last files stay. */
  removeFiles(said, { keep = 0 } = {}) {
    const { attachments } = this.raw(said);
    this.#update(said, { attachments: attachments.slice(attachments.length - keep) });
  }

  #update(said, fields) {
    // No two edits of a message share their time.
    const earliest = Date.parse(this.raw(said).edited_timestamp ?? 0) + 1;
    const edited_timestamp = new Date(Math.max(Date.now(), earliest)).toISOString();
    this.announce(Object.assign(this.raw(said), fields, { edited_timestamp }), "MESSAGE_UPDATE");
  }

  /** Several messages of one channel go in one event. */
  remove(...said) {
    const messages = said.map((one) => this.raw(one));
    const room = this.room(messages[0].channel_id);
    for (const message of messages) this.erase(room, message);
    const [where, ids] = [{ channel_id: room.channel.id, guild_id: room.channel.guild_id }, said.map(({ id }) => id)];
    if (ids.length > 1) this.gateway.dispatch("MESSAGE_DELETE_BULK", { ...where, ids });
    else this.gateway.dispatch("MESSAGE_DELETE", { ...where, id: ids[0] });
  }

  react(said, vote, { as = this.people.member, removed = false, skinTone = false } = {}) {
    const { id, channel_id, author } = this.raw(said);
    const { guild_id } = this.room(channel_id).channel;
    const emoji = { id: null, name: (vote === "up" ? "👍" : "👎") + (skinTone ? "\u{1f3fd}" : "") };
    const reaction = { user_id: as, message_id: id, channel_id, guild_id, emoji };
    if (removed) this.gateway.dispatch("MESSAGE_REACTION_REMOVE", reaction);
    else this.gateway.dispatch("MESSAGE_REACTION_ADD", { ...reaction, message_author_id: author.id });
  }

  /** Other facts are Discord's own fields. `people.admin` owns the server, and so sees every channel. */
  describe(id, { members, ...fields }) {
    const view = String(PERMISSIONS.ViewChannel);
    const permission_overwrites = members && [
      { id: this.guildId, type: 0, allow: "0", deny: view },
      ...[this.botId, ...members].map((member) => ({ id: member, type: 1, allow: view, deny: "0" })),
    ];
    const channel = Object.assign(this.room(id).channel, members && { permission_overwrites }, fields);
    this.gateway.dispatch("CHANNEL_UPDATE", channel);
  }

  linkTo(said) {
    const { channel_id, id } = this.raw(said);
    return `https://discord.com/channels/${this.room(channel_id).channel.guild_id ?? "@me"}/${channel_id}/${id}`;
  }

  shown({ channel, thread }: Spot) {
    const starter = this.rooms.get(channel)?.messages.get(thread);
    const own = [...(this.rooms.get(thread ?? channel)?.own ?? [])];
    return (starter?.author.id === this.botId ? [starter, ...own] : own).map((message) => ({
      ...this.#said(message),
      text: message.content,
      buttons: buttonsOf(message).map(({ label }) => ({ label })),
      files: message.attachments.map(({ id }) => this.files.get(id)),
      /** As it looked then, so that a button can be pressed after it has gone. */
      snapshot: { ...message },
    }));
  }

  press(message, label, as = this.people.member) {
    return this.interactions.press(message.snapshot ?? message, label, as);
  }

  fill(message, label, values, as = this.people.member) {
    return this.interactions.fill(message.snapshot ?? message, label, values, as);
  }

  slash(word, spot: Spot, as = this.people.member) {
    return this.interactions.slash(word, spot.thread ?? spot.channel, as);
  }

  working(spot: Spot) {
    return this.rooms.get(spot.thread ?? spot.channel)?.typingUntil > Date.now();
  }

  archive(thread, { locked = false } = {}) {
    const { channel } = this.room(thread);
    Object.assign(channel.thread_metadata, { archived: true, locked });
    this.gateway.dispatch("THREAD_UPDATE", channel);
  }

  expireNonces() {
    this.nonces.clear();
  }

  removeChannel(id) {
    const { channel, own } = this.room(id);
    for (const message of own) this.rooms.get(channel.parent_id)?.own.delete(message);
    for (const [key, room] of this.rooms) if (key === id || room.channel.parent_id === id) this.rooms.delete(key);
    this.gateway.dispatch(channel.thread_metadata ? "THREAD_DELETE" : "CHANNEL_DELETE", channel);
  }

  #typed(text, mention) {
    const content = (mention ? `${this.tag(this.botId)} ${text}` : text).trim();
    const tagged = (pattern) => [...new Set([...content.matchAll(pattern)].map(([, id]) => id))];
    return {
      content,
      mentions: tagged(/<@!?(\d+)>/g).map((id) => this.user(id)),
      mention_roles: tagged(/<@&(\d+)>/g),
      mention_everyone: /@(everyone|here)/.test(content),
    };
  }

  #said({ id, channel_id }) {
    const { type, parent_id, thread_metadata } = this.room(channel_id).channel;
    if (thread_metadata) return { id, channel: parent_id, thread: channel_id };
    return { id, channel: channel_id, thread: [TYPES.text, TYPES.announcement].includes(type) ? id : channel_id };
  }
}

export const startDiscord = (): Promise<DiscordStandIn> => new DiscordStandIn().open();
