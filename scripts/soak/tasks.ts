import { MB } from "../../src/lib/limits.ts";
import { says, uses } from "../../test/support/model.ts";
import { pdfBomb } from "../../test/support/pdf.ts";
import { Thread } from "../../test/support/team.ts";
import { FILL, SMALL_QUOTA } from "./disk.ts";
import { PAUSING, replyToSubTask, TASK_SERVERS } from "./pauses.ts";

export const SECRET = "a-secret-for-the-soak-only";
export const SCHEDULE = { everySeconds: 5, prompt: "the digest", answer: "digest-done" };
const CHANNELS = 8;
const AGAIN = "and once more";
const CLICK_AGAIN_MS = 3000;
const SEND_AGAIN_MS = 1000;

const lookUp = () => [
  ["ops__lookup", { key: "a" }],
  ["ops__lookup", { key: "b" }],
];
const change = (task) => [["ops__change", { target: task.id, ms: 300 }]];
const post = (task) => [["chat__post", { to: channelsOf(task.chat).news, text: task.news }]];
const ask = (task) => [["ask_question", { question: task.question, options: ["Yes", "No"] }]];

// `steps` are the model's tool calls before it answers, in `parts` paragraphs that each fill most of a message.
const KINDS = {
  plain: {},
  reads: { steps: [lookUp, lookUp] },
  write: { steps: [lookUp, change], writes: true },
  approval: { steps: [change], writes: true, guarded: true, presses: "Approve" },
  "question, clicked": { steps: [ask], asks: true, presses: "Yes" },
  "question, typed": { steps: [ask], asks: true, types: "Yes" },
  stream: { gapMs: 60, parts: 1, words: 150 },
  "long answer": { parts: 4, words: 360 },
  "long stream": { gapMs: 10, parts: 3, words: 360 },
  upload: { steps: [() => [["ops__chart"]]], uploads: true },
  webhook: { webhook: true },
  "webhook with a write": { webhook: true, steps: [change], writes: true },
  "post elsewhere": { steps: [post], posts: true, presses: "Approve" },
  "mention by an edit": { edits: true },
  // The person denies the call if the bot missed the deletion. It then learns of it, and stops.
  "request deleted": { steps: [change], guarded: true, deletes: true, presses: "Deny" },
  // The model repeats a colleague's secret, the soak has that removed, and the person asks again.
  "deleted while down": { removal: "deletion" },
  "author erased": { removal: "erasure" },
  "filling disk": { steps: [() => [FILL]], fills: true },
  "watched alert": { watch: true, steps: [lookUp] },
  ...PAUSING,
};

const quotes = Array.from({ length: 32 }, (_, n) => `${">".repeat(32 - n)} a`).join("\n");
const attached = (name, data) => ({ files: [{ name, data }] });
const deep = () => [["ops__lookup", `{"key":${"[".repeat(20_000)}${"]".repeat(20_000)}}`]];

/** Inputs made to freeze or kill the bot. Their tasks must be answered like any other. `lead` opens the answer. */
const POISONS = {
  "poison: nested quotes": { lead: `${quotes}\n\n[Write to us](mailto:help@example.com)\n\n` },
  "poison: open marks": { lead: `${"[*a_<".repeat(300)}\n\n` },
  "poison: deep arguments": { steps: [deep] },
  "poison: huge result": { steps: [() => [["ops__dump", { kb: 20_000 }]]] },
  "poison: exploding PDF": attached("report.pdf", pdfBomb(700 * MB)),
  "poison: huge file": attached("app.log", Buffer.alloc(20 * MB, "a line of a log\n")),
  "poison: broken text": { ...attached("notes.txt", Buffer.from([0xff, 0xfe, 0, 0xd8, 0, 0])), lead: "\0 \ud83d " },
};

/** In the first channels a write runs unasked, and in as many more it needs approval. */
export const channelsOf = (chat) => ({
  free: chat.channels.slice(0, CHANNELS),
  guarded: chat.channels.slice(CHANNELS, 2 * CHANNELS),
  webhook: chat.channels[2 * CHANNELS],
  schedule: chat.channels[2 * CHANNELS + 1],
  watch: chat.channels[2 * CHANNELS + 2],
  news: chat.channels[2 * CHANNELS + 3],
  full: chat.channels[2 * CHANNELS + 4],
});

/** One request: what the model does with it, and what its person, or its webhook's sender, does. */
export class Task {
  /** Each error that made the person press Retry. */
  errors = [];
  clicks = 0;
  done = false;
  #nextMoveAt = 0;
  #acceptancesWanted;

  /** `only` narrows the kinds to those whose name it matches. */
  constructor(n, chats, dice, only?: RegExp) {
    this.id = `task-${n}-x`;
    this.question = `question-${n}-x`;
    this.news = `news-${n}-x`;
    this.secret = `zq${n}0000x`;
    this.heard = `heard-${n}-x`;
    this.chat = dice.pick(chats);
    const kinds = only ? { ...KINDS, ...POISONS } : dice.chance(0.06) ? POISONS : KINDS;
    const names = Object.keys(kinds).filter((name) => only?.test(name) ?? true);
    if (!names.length) throw new Error(`--kinds matches none of these: ${Object.keys(kinds).join("; ")}.`);
    this.kind = dice.pick(names);
    this.plan = { steps: [], parts: 1, words: 0, lead: "", ...kinds[this.kind] };
    this.parts = Array.from({ length: this.plan.parts }, (_, part) => `answer-${n}-${part}-x`);
    const { free, guarded, webhook, watch, full } = channelsOf(this.chat);
    const own = (this.plan.webhook && webhook) || (this.plan.watch && watch) || (this.plan.fills && full);
    this.channel = own || dice.pick(this.plan.guarded ? guarded : free);
    this.delayMs = dice.below(400);
    this.sentTwice = dice.chance(0.1);
    this.#acceptancesWanted = this.plan.webhook ? 1 + Number(this.sentTwice) : 0;
  }

  /** Like a real model, it goes by the request alone. It does not repeat a call whose outcome is unknown. */
  replyTo({ body, results }) {
    const subReply = this.plan.subSteps && replyToSubTask(this, { body, results });
    if (subReply) return subReply;
    const { steps, words, gapMs, lead } = this.plan;
    const step = steps[body.messages.filter((message) => message.tool_calls).length];
    this.results = results;
    this.told = results.at(-1);
    if (this.plan.removal) {
      const sent = JSON.stringify(body);
      if (!sent.includes(AGAIN)) return says(`${this.heard} ${sent.includes(this.secret) ? this.secret : ""}`);
      this.leaked ||= sent.includes(this.secret);
      this.forgot ||= !sent.includes(this.heard);
    }
    if (step) return { ...uses(...step(this)), delayMs: this.delayMs };
    const text = this.parts.map((part) => `${"word ".repeat(words)}${part}`).join("\n\n");
    return says(lead + text, { gapMs, delayMs: this.delayMs });
  }

  begin() {
    this.beganAt = Date.now();
    if (this.plan.webhook) return;
    const { files, edits, watch, removal } = this.plan;
    if (removal) {
      const as = this.chat.people.colleague;
      this.thread = new Thread(this.chat, this.chat.say({ channel: this.channel }, this.secret, { as }));
      return void this.thread.mention(this.id);
    }
    const options = { mention: !edits && !watch, files, ...(watch && { as: this.chat.people.otherBot }) };
    this.thread = new Thread(this.chat, this.chat.say({ channel: this.channel }, this.id, options));
    if (this.sentTwice) this.chat.redeliver(this.thread.first);
  }

  /** The bot's messages in its thread. A webhook's thread is known by the answer in it. */
  get messages() {
    const answer = () => this.chat.shown({ channel: this.channel }).find(({ text }) => text.includes(this.parts[0]));
    const first = this.thread?.first ?? answer();
    return first ? this.chat.shown({ channel: first.channel, thread: first.thread }) : [];
  }

  /** The model has repeated the secret, which is yet to be removed in this way. */
  awaits(removal) {
    return (
      this.plan.removal === removal && !this.removed && this.messages.some(({ text }) => text.includes(this.heard))
    );
  }

  askAgain() {
    this.removed = true;
    this.thread.mention(AGAIN);
  }

  /** Looks at the thread, and does what it calls for. `url` is some replica's. */
  attend(url) {
    const { messages } = this;
    const answered = messages.some(({ text, buttons }) => text.includes(this.parts.at(-1)) && !buttons.length);
    this.erased = messages.some(({ text }) => text.includes("deletion of its request"));
    this.done = (answered || this.erased) && !this.#acceptancesWanted;
    if (this.done || Date.now() < this.#nextMoveAt) return;
    if (this.#acceptancesWanted) return void this.#send(url);

    const offering = (label) => messages.findLast(({ buttons }) => buttons.some((button) => button.label === label));
    const label = ["Retry", this.plan.presses].find(offering);
    if (this.plan.edits && !messages.length) {
      this.#nextMoveAt = Date.now() + CLICK_AGAIN_MS;
      this.chat.edit(this.thread.first, `${this.id}, at ${Date.now()}`, { mention: true });
    } else if (this.plan.deletes && label === "Deny" && !this.deleted) {
      this.#nextMoveAt = Date.now() + 3 * CLICK_AGAIN_MS;
      this.deleted = true;
      this.chat.remove(this.thread.first);
    } else if (label) {
      // Neither platform delivers a click again. A person whose click does nothing makes another.
      this.#nextMoveAt = Date.now() + CLICK_AGAIN_MS;
      if (label === "Retry") this.errors.push(offering(label).text);
      else this.clicks++;
      this.chat.press(offering(label), label);
    } else if (this.plan.types && !this.typed && offering(this.plan.types)) {
      this.typed = this.thread.reply(this.plan.types);
    } else if (this.plan.acts?.(this)) {
      this.#nextMoveAt = Date.now() + CLICK_AGAIN_MS;
    }
  }

  async #send(url) {
    this.#nextMoveAt = Infinity;
    const response = await fetch(`${url}/hooks/${this.chat.name}`, {
      method: "POST",
      headers: { authorization: `Bearer ${SECRET}`, "content-type": "application/json", "idempotency-key": this.id },
      body: JSON.stringify({ alert: this.id }),
      signal: AbortSignal.timeout(5000),
    }).catch(() => undefined);
    if (response?.status === 202) this.#acceptancesWanted--;
    this.#nextMoveAt = Date.now() + SEND_AGAIN_MS;
  }
}

export function agentFor(chats, servers) {
  const writes = ["ops/change", ...TASK_SERVERS.map((name) => `${name}/build`)];
  const allowed = { tools: writes.map((match) => ({ match, policy: "allow" })) };
  const each = (entry) => chats.map((chat) => ({ name: chat.name, ...entry(chat.name, channelsOf(chat)) }));
  const { everySeconds, prompt } = SCHEDULE;
  return {
    servers: [...servers, { builtin: "chat" }, { builtin: "code" }],
    channels: Object.fromEntries(
      chats.map(channelsOf).flatMap(({ free, webhook }) => [...free, webhook].map((id) => [id, allowed])),
    ),
    // Two people could hardly send this much, and here one does.
    limits: { requestsPerMinute: 10_000, ...SMALL_QUOTA },
    webhooks: each((name, { webhook }) => ({ secret: SECRET, channel: `${name}:${webhook}`, prompt: "Triage this." })),
    watches: each((name, { watch }) => ({ channel: `${name}:${watch}`, prompt: "Triage this.", perMinute: 1000 })),
    schedules: each((name, { schedule }) => ({
      cron: `*/${everySeconds} * * * * *`,
      channel: `${name}:${schedule}`,
      prompt,
    })),
  };
}
