// The real bot with its built-in plug-ins, on a platform in memory, and with a model that repeats all that it has read.
// Every text holds a marker, such as `w12`, so a marker in a call or a request shows where that text has gone.
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";
import { OVERFLOW } from "../../../src/agent/model.ts";
import { startApp } from "../../../src/app.ts";
import { ThreadlingError } from "../../../src/lib/errors.ts";
import { loadSettings } from "../../../src/loader/settings.ts";
import { tool, toolResult } from "../../../src/port/index.ts";
import { memoryLog } from "../../support/log.ts";

const PATIENCE_MS = 30_000;
const USAGE = { input: 1, output: 1 };

const person = (id) => ({ id, name: id, standing: "member", groups: [] });
const markersIn = (value) => [...new Set(JSON.stringify(value).match(/(?<=\b|\\n)w\d+\b/g))];

export class World {
  dir = mkdtempSync(join(tmpdir(), "threadling-sources-"));
  file = join(this.dir, "data", "threadling.db");
  log = memoryLog();
  /** By marker: `{ author?, private }`. */
  origins = new Map();
  /** People's messages, and the bot's. */
  messages = [];
  posts = [];
  /** The markers of each model request. */
  requests = [];
  /** Each call of `send` or `act` that ran: `{ tool, markers }`. */
  effects = [];
  /** The next request overflows once, so that the thread is summarised. */
  overflows = false;
  inbox;
  #app;
  #ids = 0;
  /** What the model has yet to do for the current request. Each is given the markers in view. */
  #plan = [];
  #answer;
  #crashes = false;

  async start() {
    const servers = ["files", "code", "chat"].map((builtin) => ({ builtin }));
    const agent = {
      model: "parrot",
      endpointUrl: "http://127.0.0.1:1/v1",
      servers,
      limits: { requestsPerMinute: 100_000 },
    };
    writeFileSync(join(this.dir, "agent.json"), JSON.stringify(agent));
    const settings = loadSettings({ cwd: this.dir, env: { DATA_DIR: join(this.dir, "data") } });
    const plugins = [{ name: "world", tools: this.#tools() }];
    const options = { log: this.log, serve: "sign-in", platforms: [this.#platform()], model: this.#model(), plugins };
    this.inbox = undefined;
    this.#app = await startApp(settings, options);
    await this.#until("the platform to start", () => this.inbox);
  }

  async close() {
    await this.#app?.stop(0);
    rmSync(this.dir, { recursive: true, force: true });
  }

  /** A channel whose id begins with `private` is private. */
  newChannel = (kind) => `${kind}${this.#ids++}`;

  #mark(origin) {
    const marker = `w${this.#ids++}`;
    this.origins.set(marker, origin);
    return marker;
  }

  /** Resolves with the message, whose text is a new marker. Without `place.thread` it is at the top, and not for the bot. */
  async say(author, place, { mention = false } = {}) {
    const text = this.#mark({ author, private: place.channel.startsWith("private") });
    const id = String(1_000_000 + this.#ids++);
    const where = { platform: "memory", ...place, thread: place.thread ?? id };
    const opensThread = !this.messages.some(
      (one) => one.place.channel === where.channel && one.place.thread === where.thread,
    );
    const message = { id, at: Date.now(), author: person(author), text, files: [], place: where };
    this.messages.push(message);
    await this.inbox.receive({ ids: [id], place: where, mention, opensThread, read: async () => message });
    return message;
  }

  /**
   * Has the model make these calls for a new request, and resolves once it has answered. Each card is decided by the
   * author, with the button `press` if it has that. Resolves with the message, and the labels that were pressed.
   */
  async ask(author, place, plan, press = "Approve") {
    [this.#plan, this.#answer] = [[...plan], `answer-${this.#ids++}.`];
    const [from, pressed, actions] = [this.posts.length, [], new Set()];
    const message = await this.say(author, place, { mention: true });
    const isCard = ({ buttons = [] }) =>
      buttons.some(({ label, action }) => label === "Approve" && !actions.has(action));
    const isAnswered = () => this.posts.slice(from).some(({ text }) => text.includes(this.#answer));
    while (!isAnswered()) {
      await this.#until(
        "an answer or a card",
        () => isAnswered() || this.#crashes || this.posts.slice(from).some(isCard),
      );
      if (this.#crashes) await this.#restartFromSnapshot();
      const { buttons } = this.posts.slice(from).find(isCard) ?? {};
      if (!buttons) continue;
      for (const { action } of buttons) actions.add(action);
      const button = buttons.find(({ label }) => label === press) ?? buttons.find(({ label }) => label === "Approve");
      pressed.push(button.label);
      await this.inbox.click({ place: message.place, person: person(author), action: button.action });
    }
    await this.rest();
    return { message, pressed };
  }

  /** Resolves once no thread has anything left to do. */
  rest() {
    return this.#until(
      "the bot to rest",
      () => !this.query("select 1 from threads where due_at < ?", Date.now() + 3_600_000).length,
    );
  }

  query(statement, ...values) {
    const database = new Database(this.file);
    try {
      database.exec("pragma busy_timeout = 5000");
      return database.prepare(statement).all(values);
    } finally {
      database.close();
    }
  }

  async #until(what, check) {
    for (const deadline = Date.now() + PATIENCE_MS; !check(); await sleep(2)) {
      if (Date.now() > deadline) throw new Error(`Waited in vain for ${what}. Last: ${this.posts.at(-1)?.text}`);
    }
  }

  /** What the bot writes as it stops is thrown away, so the next one finds what a killed process would have left. */
  async #restartFromSnapshot() {
    this.#crashes = false;
    await this.#app.stop(0);
    for (const suffix of ["-wal", "-shm"]) rmSync(this.file + suffix, { force: true });
    renameSync(`${this.file}.snapshot`, this.file);
    await this.start();
  }

  #tools() {
    const parameters = { type: "object", properties: { text: { type: "string" } } };
    const effect = (name, options) =>
      tool({
        name,
        description: name,
        parameters,
        ...options,
        run: (args) => void this.effects.push({ tool: name, markers: markersIn(args) }),
      });
    const read = (name, run) => tool({ name, description: name, readOnly: true, run });
    return [
      effect("send", { policy: "allow", outward: true }),
      effect("act", { policy: "ask" }),
      read("secret", () => toolResult({ text: this.#mark({ private: true }), private: true })),
      read("crash", () => {
        const database = new Database(this.file);
        database.exec(`vacuum into '${this.file}.snapshot'`);
        database.close();
        this.#crashes = true;
        return new Promise(() => {});
      }),
    ];
  }

  #reply({ messages, tools }) {
    const markers = markersIn(messages);
    this.requests.push(markers);
    const seen = markers.join(" ") || "nothing";
    if (!tools.length) return { text: seen, calls: [] };
    if (this.overflows) {
      this.overflows = false;
      throw new ThreadlingError(OVERFLOW, "The prompt is too long.", "");
    }
    const [name, args] = this.#plan.shift()?.(seen) ?? [];
    return name ? { text: "", calls: [{ id: `call-${this.#ids++}`, name, args }] } : { text: this.#answer, calls: [] };
  }

  #model() {
    const reply = (request) => this.#reply(request);
    return {
      async *stream(request) {
        const { text, calls } = reply(request);
        if (text) yield { type: "text", text };
        return { text, calls, usage: USAGE };
      },
    };
  }

  #platform() {
    const channelOf = (channel) => ({
      place: { platform: "memory", channel },
      name: channel,
      public: !channel.startsWith("private"),
    });
    return {
      name: "memory",
      messageChars: 100_000,
      start: async (inbox) => {
        this.inbox = inbox;
      },
      stop: async () => {},
      post: async (place, post) => String(this.posts.push({ ...post, place }) - 1),
      edit: async (_place, id, { text, buttons }) => void Object.assign(this.posts[id], { text, buttons }),
      describe: async ({ channel }) => ({ name: channel, private: !channelOf(channel).public }),
      person: async (_place, id) => person(id),
      channels: {
        targetOf: (channel) => ({ channel }),
        get: async ({ channel }) => channelOf(channel),
        list: async () => [],
        hasGuests: async () => false,
        read: async ({ place }) => ({
          messages: this.messages
            .filter((one) => one.place.channel === place.channel)
            .map((one) => ({ ...one, author: { ...one.author, bot: false }, link: `memory:${one.id}` })),
        }),
      },
    };
  }
}

const script = (code) => ["code__run", { code }];
/** A note is short, so it gets only the newest markers. */
const newest = (seen) => seen.split(" ").slice(-60).join(" ");

/** The calls that a history may hold. Each takes a file's name, and then the markers in view. */
export const CALLS = {
  secret: () => () => ["secret", {}],
  "read chat": () => () => ["chat__read", {}],
  write: (path) => (content) => ["files__write_file", { path, content }],
  read: (path) => () => ["files__read_text_file", { path }],
  move: (path) => () => ["files__move_file", { source: path, destination: `moved/${path}` }],
  "move folder": () => () => ["files__move_file", { source: "moved", destination: "again" }],
  "read moved": (path) => () => ["files__read_multiple_files", { paths: [`moved/${path}`, `again/${path}`] }],
  note: () => (seen) => ["remember", { note: newest(seen) }],
  "personal note": () => (seen) => ["remember", { note: newest(seen), scope: "person" }],
  "save playbook": () => (body) => ["playbook_save", { name: "steps", description: "Steps", body }],
  "read playbook": () => () => ["playbook_read", { name: "steps" }],
  "script copies": (path) => () => script(`files.write("${path === "a" ? "b" : "a"}", files.read("${path}"))`),
  "script reads": (path) => () => script(`return files.read("${path}")`),
  "script crashes": (path) => () => script(`files.write("${path}", await tools.secret({})); await tools.crash({})`),
  send: () => (text) => ["send", { text }],
  act: () => (text) => ["act", { text }],
};
