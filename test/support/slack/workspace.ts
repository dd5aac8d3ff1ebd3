export const TEAM = "T0HOME001";
export const SITE = "https://stand-in.slack.com/";
export const APP = "A0APP0001";
export const BOT = { user: "U0BOT0001", id: "B0BOT0001" };
export const PEOPLE = {
  member: "U0MEMBER1",
  colleague: "U0COLLEAG",
  admin: "U0ADMIN01",
  outsider: "U0OUTSIDE",
  otherBot: "U0OTHERBT",
};
export const GUEST = "U0GUEST01";

const account = (id, name, fields = {}) => [
  id,
  { id, name, team_id: TEAM, tz: "Europe/Berlin", profile: { display_name: name, real_name: name }, ...fields },
];

/** What Slack stores: people, files, and messages indexed by channel and thread. */
export class Workspace {
  users = new Map([
    account(BOT.user, "threadling", { is_bot: true }),
    account(PEOPLE.member, "member"),
    account(PEOPLE.colleague, "colleague"),
    account(PEOPLE.admin, "admin"),
    account(PEOPLE.outsider, "outsider", { team_id: "T0AWAY001" }),
    account(PEOPLE.otherBot, "otherBot", { is_bot: true }),
    account("USLACK", "Slack"),
    account(GUEST, "guest", { is_restricted: true }),
  ]);
  /** User group id to member ids. */
  groups = new Map();
  files = new Map();
  /** Channel id to the error that Slack gives for it. */
  closed = new Map();
  /** By channel id: `{ name, topic, members, private, fields }`, where `fields` are Slack's own. */
  facts = new Map();
  statuses = new Map();
  /** Each is `channel:ts`. */
  deleted = new Set();
  /** How far Slack's clock is ahead of this machine's. */
  aheadMs = 0;
  /** The channels that were ever spoken in, each with its messages by `ts`. */
  channels = new Map();
  #replies = new Map();
  #micros = 0;

  nextTs() {
    this.#micros = Math.max(this.#micros + 1, (Date.now() + this.aheadMs) * 1000);
    return String(this.#micros).replace(/\d{6}$/, ".$&");
  }

  add(fields) {
    const message = { type: "message", ts: this.nextTs(), ...fields };
    const { channel, ts, thread_ts } = message;
    if (!this.channels.has(channel)) this.channels.set(channel, new Map());
    this.channels.get(channel).set(ts, message);
    if (!thread_ts) return message;
    const replies = this.replies(channel, thread_ts);
    replies.push(message);
    this.#replies.set(`${channel}:${thread_ts}`, replies);
    const parent = this.get(channel, thread_ts);
    if (parent) Object.assign(parent, { reply_count: replies.length, latest_reply: ts });
    return message;
  }

  delete({ channel, ts, thread_ts }) {
    this.channels.get(channel).delete(ts);
    this.deleted.add(`${channel}:${ts}`);
    const rest = this.replies(channel, thread_ts).filter((reply) => reply.ts !== ts);
    if (thread_ts) this.#replies.set(`${channel}:${thread_ts}`, rest);
  }

  conversation(id) {
    if (id.startsWith("D")) return { id, is_im: true, user: `U${id.slice(1)}` };
    const { name = id.toLowerCase(), topic = "", members, fields, ...facts } = this.facts.get(id) ?? {};
    const is_private = facts.private ?? (Boolean(members) || !id.startsWith("C"));
    return { id, name, is_private, is_member: true, topic: { value: topic }, ...fields };
  }

  membersOf(id) {
    const usual = id.startsWith("D") ? [`U${id.slice(1)}`] : [PEOPLE.member, PEOPLE.colleague, PEOPLE.admin];
    return [BOT.user, ...(this.facts.get(id)?.members ?? usual)];
  }

  get(channel, ts) {
    return this.channels.get(channel)?.get(ts);
  }

  all(channel) {
    return [...(this.channels.get(channel)?.values() ?? [])];
  }

  replies(channel, thread) {
    return this.#replies.get(`${channel}:${thread}`) ?? [];
  }

  thread(channel, thread) {
    return [this.get(channel, thread), ...this.replies(channel, thread)].filter(Boolean);
  }

  addFile(origin, { name, type = "application/octet-stream", data = "", fields = {} }) {
    const id = `F${String(this.files.size).padStart(8, "0")}`;
    const url = `${origin}/files/${id}`;
    const size = Buffer.byteLength(data);
    const meta = { id, name, title: name, mimetype: type, size, url_private: url, url_private_download: url };
    Object.assign(meta, fields);
    this.files.set(id, { meta, data: Buffer.from(data) });
    return meta;
  }
}

/** A message as the API gives it: without its channel, and a parent names itself as its thread. */
export function onWire({ channel: _, ...message }) {
  return { ...message, thread_ts: message.thread_ts ?? (message.reply_count ? message.ts : undefined) };
}
