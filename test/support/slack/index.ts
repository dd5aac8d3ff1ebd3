import { randomUUID } from "node:crypto";
import type { ChatStandIn, SayOptions, Spot } from "../chat-stand-in.ts";
import { listen } from "../loopback.ts";
import { until } from "../until.ts";
import { buttonsOf, visibleText } from "./content.ts";
import { Delivery } from "./delivery.ts";
import { EVENT_NEEDS, NEEDS } from "./methods.ts";
import { fillIn } from "./modal.ts";
import { webOf } from "./web.ts";
import { APP, BOT, GUEST, onWire, PEOPLE, SITE, TEAM, Workspace } from "./workspace.ts";

export { SIGNING_SECRET, signed } from "./delivery.ts";

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
/** As the composer sends it: tags and links are tokens, and everything else is escaped. */
const composed = (text) => text.replace(/<(?:[@#!]|https?:|mailto:)[^<>]*>|[&<>]/g, (part) => ENTITIES[part] ?? part);
const attachmentsOf = ({ title, body }) => [{ title: composed(title), text: composed(body) }];
const kindOf = (channel) => (channel.startsWith("D") ? "im" : "channel");

/** Slack on loopback: the Web API, Socket Mode, and events over HTTP once `delivery.requestUrl` is set. */
class Slack implements ChatStandIn {
  name = "slack" as const;
  people = PEOPLE;
  bot = BOT.user;
  guest = GUEST;
  channels = Array.from({ length: 1000 }, (_, n) => `C0${String(n).padStart(7, "0")}`);
  workspace = new Workspace();
  calls = [];
  refused = [];
  pings = [];
  notifications = [];
  privateNotes = [];
  roundTripMs = 0;
  fault: ChatStandIn["fault"] = () => undefined;

  /** Like `fault`, for any method. It may also return one of Slack's error codes. */
  callFault = (_method, _args) => undefined;
  /** Seconds, for each 429. */
  retryAfter = 1;
  /** Every HTTP request loses its connection. */
  unreachable = false;
  isAgent = true;
  /** The app is distributed outside the Marketplace, so a page has 15 messages. `callFault` can add the rate limit. */
  distributed = false;
  /** The workspace's plan hides messages from before this time. */
  hiddenBefore = 0;
  /** Channels where a status is refused. */
  notMemberOf = new Set();
  scopes = new Set(["commands", ...Object.values({ ...NEEDS, ...EVENT_NEEDS }).flat()]);
  revoked = new Set();
  /** Each is a `Shown` with `to`, and its buttons can be pressed. */
  ephemerals = [];
  /** The App Home's text, by person. */
  homes = new Map();
  modals = new Map();
  triggers = new Set();
  responseUrls = new Map();

  async start(port) {
    const { server, origin, close } = await listen(webOf(this), port);
    this.origin = origin;
    this.delivery = new Delivery(server);
    this.env = {
      SLACK_BOT_TOKEN: "xoxb-stand-in-secret",
      SLACK_APP_TOKEN: `xapp-1-${APP}-1-stand-in-secret`,
      SLACK_API_URL: `${origin}/api/`,
    };
    this.close = async () => {
      this.delivery.close();
      await close();
    };
    return this;
  }

  get connections() {
    return this.delivery.sockets.size;
  }

  tag = (person) => `<@${person}>`;
  dmOf = (person) => ({ channel: `D${person.slice(1)}` });
  working = ({ channel, thread }) => this.workspace.statuses.get(`${channel}:${thread}`) === "processing";
  removeChannel = (channel, error = "channel_not_found") => void this.workspace.closed.set(channel, error);
  dropConnections = () => this.delivery.drop();

  /** `raw` adds fields to the message as they are. */
  say(
    spot: Spot,
    text,
    { as = PEOPLE.member, mention, files, alert, offline, raw }: SayOptions & { raw?: object } = {},
  ) {
    const message = this.workspace.add({
      channel: spot.channel,
      thread_ts: spot.thread,
      user: as,
      team: this.workspace.users.get(as)?.team_id,
      text: composed(mention ? `${this.tag(BOT.user)} ${text}`.trim() : text),
      ...(as === PEOPLE.otherBot ? { bot_id: "B0OTHER01" } : { client_msg_id: randomUUID() }),
      ...(files && { subtype: "file_share", files: files.map((file) => this.workspace.addFile(this.origin, file)) }),
      ...(alert && { attachments: attachmentsOf(alert) }),
      ...raw,
    });
    if (!offline) this.announce(message);
    return { channel: spot.channel, thread: spot.thread ?? message.ts, id: message.ts };
  }

  redeliver({ channel, id }) {
    this.announce(this.workspace.get(channel, id));
  }

  edit({ channel, id }, text, { mention, alert }: SayOptions = {}) {
    const message = this.workspace.get(channel, id);
    const before = onWire(message);
    // An app's update need not mark its message as edited.
    if (alert) return void this.changed(Object.assign(message, { attachments: attachmentsOf(alert) }), before);
    const edited = { user: message.user, ts: this.workspace.nextTs() };
    Object.assign(message, { text: composed(mention ? `${this.tag(BOT.user)} ${text}` : text), edited });
    this.changed(message, before);
    if (mention && kindOf(channel) !== "im") this.event({ ...onWire(message), type: "app_mention", channel });
  }

  /** `keep`: how many of its last files stay. */
  removeFiles({ channel, id }, { keep = 0 } = {}) {
    const message = this.workspace.get(channel, id);
    const before = onWire(message);
    const files = message.files.map((file, n, all) =>
      n < all.length - keep ? { id: file.id, mode: "tombstone" } : file,
    );
    this.changed(Object.assign(message, { files }), before);
  }

  /** A message with replies stays as a tombstone. */
  remove({ channel, id }) {
    const message = this.workspace.get(channel, id);
    const before = onWire(message);
    if (this.workspace.replies(channel, id).length) {
      const tombstone = { subtype: "tombstone", user: "USLACKBOT", text: "This message was deleted." };
      const emptied = { files: undefined, blocks: undefined, attachments: undefined, bot_id: undefined };
      return void this.changed(Object.assign(message, tombstone, emptied), before);
    }
    this.workspace.delete(message);
    const event = { type: "message", subtype: "message_deleted", hidden: true, ts: this.workspace.nextTs() };
    this.event({ ...event, channel, channel_type: kindOf(channel), deleted_ts: id, previous_message: before });
  }

  react({ channel, id: ts }, vote, { as = PEOPLE.member, removed = false, skinTone = false } = {}) {
    const reaction = (vote === "up" ? "+1" : "-1") + (skinTone ? "::skin-tone-4" : "");
    const on = { item: { type: "message", channel, ts }, item_user: this.workspace.get(channel, ts).user };
    this.event({ type: removed ? "reaction_removed" : "reaction_added", user: as, reaction, ...on });
  }

  /** `private: false` keeps a channel with `members` public. `fields` are Slack's own, such as `is_ext_shared`. */
  describe(channel, facts) {
    this.workspace.facts.set(channel, { ...this.workspace.facts.get(channel), ...facts });
  }

  linkTo({ channel, thread, id }) {
    return `${SITE}archives/${channel}/p${id.replace(".", "")}${thread === id ? "" : `?thread_ts=${thread}&cid=${channel}`}`;
  }

  shown({ channel, thread }: Spot) {
    const messages = thread ? this.workspace.thread(channel, thread) : this.workspace.all(channel);
    return messages.filter((message) => message.user === BOT.user).map((message) => this.#shown(message));
  }

  press(message, label, as = PEOPLE.member) {
    const { channel, ts, thread_ts, ephemeral = false } = message.source;
    const button = buttonsOf(message.source).find((candidate) => candidate.text.text === label);
    if (!button) throw new Error(`The message has no button "${label}"`);
    const reply = this.#replyFields(channel, as);
    this.delivery.send("interactive", {
      type: "block_actions",
      ...this.#sender(as),
      ...reply,
      channel: { id: channel },
      container: { type: "message", channel_id: channel, message_ts: ts, thread_ts, is_ephemeral: ephemeral },
      message: ephemeral ? undefined : onWire(message.source),
      actions: [{ ...button, block_id: "auto", action_ts: this.workspace.nextTs() }],
    });
    return reply.trigger_id;
  }

  /** When a private note comes in place of the form, that note is the error shown. */
  async fill(message, label, entered, as = PEOPLE.member) {
    const notes = this.privateNotes.length;
    const note = () => this.privateNotes.slice(notes).find(({ to }) => to === as);
    const trigger = this.press(message, label, as);
    await until("the form to open", () => this.modals.has(trigger) || note());
    if (!this.modals.has(trigger)) return [note().text];
    const view = this.modals.get(trigger);
    const { values, missing } = fillIn(view, entered);
    if (missing.length) return missing;
    const payload = { type: "view_submission", ...this.#sender(as), view: { ...view, state: { values } } };
    const reply = await this.delivery.send("interactive", payload);
    if (!reply) return ["We had some trouble connecting."];
    return Object.values(reply.errors ?? {});
  }

  slash(word, { channel }: Spot, as = PEOPLE.member) {
    const sender = { team_id: TEAM, api_app_id: APP, channel_id: channel, user_id: as };
    const command = { command: "/threadling", text: word };
    this.delivery.send("slash_commands", { ...command, ...sender, ...this.#replyFields(channel, as) });
  }

  /** Sends any event. Resolves once it is acknowledged. */
  event(event) {
    const authorizations = [{ team_id: TEAM, user_id: BOT.user, is_bot: true }];
    const envelope = { type: "event_callback", team_id: TEAM, api_app_id: APP, event_id: randomUUID() };
    return this.delivery.send("events_api", { ...envelope, authorizations, event });
  }

  /** A mention in a channel is two events. */
  announce(message) {
    const event = { ...onWire(message), channel: message.channel, event_ts: message.ts };
    this.event({ ...event, channel_type: kindOf(message.channel) });
    const mention = kindOf(message.channel) !== "im" && message.text?.includes(this.tag(BOT.user));
    if (mention) this.event({ ...event, type: "app_mention", subtype: undefined });
  }

  /** What Slack sends for an edit, a link preview, or a new reply to a parent. */
  changed(message, before = onWire(message)) {
    const { channel } = message;
    const versions = { message: onWire(message), previous_message: before };
    const event = { type: "message", subtype: "message_changed", hidden: true, ts: this.workspace.nextTs() };
    return this.event({ ...event, channel, channel_type: kindOf(channel), ...versions });
  }

  /** Slack accepts an ephemeral message for a thread without replies, and shows it to nobody. */
  showPrivately(to, content) {
    const message = { ...content, ts: this.workspace.nextTs(), ephemeral: true };
    if (message.thread_ts && !this.workspace.replies(message.channel, message.thread_ts).length) return message.ts;
    this.privateNotes.push({ to, text: visibleText(message) });
    this.ephemerals.push({ ...this.#shown(message), to });
    return message.ts;
  }

  #shown(message) {
    const files = (message.files ?? []).flatMap(({ id }) => this.workspace.files.get(id) ?? []);
    return {
      channel: message.channel,
      thread: message.thread_ts ?? message.ts,
      id: message.ts,
      text: visibleText(message),
      buttons: buttonsOf(message).map((button) => ({ label: button.text.text })),
      files: files.map(({ meta, data }) => ({ name: meta.name, data })),
      source: { ...message },
    };
  }

  #sender(id) {
    return { api_app_id: APP, team: { id: TEAM }, user: { id, team_id: this.workspace.users.get(id)?.team_id } };
  }

  #replyFields(channel, person) {
    const id = randomUUID();
    this.triggers.add(id);
    this.responseUrls.set(id, { channel, person, uses: 0 });
    return { trigger_id: id, response_url: `${this.origin}/respond/${id}` };
  }
}

export const startSlack = (port = 0) => new Slack().start(port);
