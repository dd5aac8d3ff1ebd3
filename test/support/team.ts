import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startDiscord } from "./discord/index.ts";
import { memoryLog } from "./log.ts";
import { freePort } from "./loopback.ts";
import { startModel } from "./model.ts";
import { startSlack } from "./slack/index.ts";
import { until } from "./until.ts";

export const PLATFORMS = ["slack", "discord"];
export const BUILT_BOT = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const TOOL_SERVER = fileURLToPath(new URL("./tool-server.mjs", import.meta.url));

/** A team's chat, a scripted model and a tool server named `ops`, all on loopback, with a folder for the bot. */
export class Team {
  dir = mkdtempSync(join(tmpdir(), "threadling-"));
  log = memoryLog();
  /** What spawned bots printed. */
  output = "";
  #processes = [];

  static async gather(platform) {
    const team = new Team();
    team.chat = await { slack: startSlack, discord: startDiscord }[platform]();
    team.model = await startModel();
    team.people = team.chat.people;
    team.env = { ...team.chat.env, API_KEY: "the-model-key", DATA_DIR: join(team.dir, "data"), HOST: "127.0.0.1" };
    const ops = { name: "ops", command: process.execPath, args: [TOOL_SERVER, join(team.dir, "journal")] };
    team.agent = { model: "scripted", endpointUrl: team.model.url, servers: [ops] };
    return team;
  }

  /** Adds to agent.json, and resolves with the bot's environment. */
  async configure(agent = {}) {
    writeFileSync(join(this.dir, "agent.json"), JSON.stringify(Object.assign(this.agent, agent)));
    const env = { PORT: String(await freePort()), ...this.env };
    this.url = `http://127.0.0.1:${env.PORT}`;
    return env;
  }

  /** Starts the bot inside this process, or restarts it. */
  async start(agent, options) {
    const [{ startApp }, { loadSettings }] = await Promise.all([
      import("../../src/app.ts"),
      import("../../src/loader/settings.ts"),
    ]);
    await this.stop();
    const env = await this.configure(agent);
    const reread = () => loadSettings({ cwd: this.dir, env });
    this.settings = reread();
    this.app = await startApp(this.settings, { log: this.log, reread, ...options });
    await until("the bot to be ready", () => isReady(this.url));
  }

  /** Adds to agent.json, and has the bot in this process read it again. */
  reload(agent = {}) {
    writeFileSync(join(this.dir, "agent.json"), JSON.stringify(Object.assign(this.agent, agent)));
    return this.app.reload();
  }

  async stop(graceMs = 0) {
    await this.app?.stop(graceMs);
    this.app = undefined;
  }

  /** Starts the built bot as a process, in a group with its tool servers. */
  async spawn(agent, { entry = BUILT_BOT, ready = true } = {}) {
    const env = { PATH: process.env.PATH, HOME: this.dir, ...(await this.configure(agent)) };
    const child = spawn(process.execPath, [entry, "run"], { cwd: this.dir, env, detached: true, stdio: "pipe" });
    for (const pipe of [child.stdout, child.stderr]) {
      pipe.on("data", (data) => {
        this.output += data;
      });
    }
    const bot = Object.assign(child, { url: `http://127.0.0.1:${env.PORT}`, exited: once(child, "exit") });
    this.#processes.push(bot);
    if (ready) await until("the bot to be ready", () => (bot.exitCode === null ? isReady(bot.url) : fail(this.output)));
    return bot;
  }

  /** `kill -9` of a spawned bot and its tool servers. */
  async kill(bot) {
    if (bot.exitCode === null && !bot.signalCode) process.kill(-bot.pid, "SIGKILL");
    await bot.exited;
  }

  killAll() {
    return Promise.all(this.#processes.map((bot) => this.kill(bot)));
  }

  /** Posts at the top of a channel: `channel`, or else the first. */
  post(text, { channel = this.chat.channels[0], ...options } = {}) {
    return new Thread(this.chat, this.chat.say({ channel }, text, options));
  }

  mention(text, options) {
    return this.post(text, { mention: true, ...options });
  }

  dm(text, { as = this.people.member, ...options } = {}) {
    return new Thread(this.chat, this.chat.say(this.chat.dmOf(as), text, { as, ...options }));
  }

  /** The thread of the bot's message that holds `part`, anywhere in a channel. */
  async threadWith(part, channel = this.chat.channels[0]) {
    const find = () => this.chat.shown({ channel }).find(({ text }) => text.includes(part));
    return new Thread(this.chat, await until(`the channel to show ${part}`, find));
  }

  /** The calls that reached the tool server. */
  calls(tool) {
    const journal = join(this.dir, "journal");
    const lines = existsSync(journal) ? readFileSync(journal, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((call) => call.tool === tool);
  }

  /** Resolves with the first private note to this person that matches. */
  note(person, pattern = /./) {
    const find = () => this.chat.privateNotes.find(({ to, text }) => to === person && pattern.test(text));
    return until(`a private note ${pattern}`, find).then(({ text }) => text);
  }

  async close() {
    await Promise.all([this.stop(), this.killAll()]);
    await Promise.all([this.chat.close(), this.model.close()]);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

export class Thread {
  constructor(chat, first) {
    Object.assign(this, { chat, first, spot: { channel: first.channel, thread: first.thread } });
  }

  reply(text, options) {
    return this.chat.say(this.spot, text, options);
  }

  mention(text, options) {
    return this.reply(text, { mention: true, ...options });
  }

  get messages() {
    return this.chat.shown(this.spot);
  }

  get text() {
    return this.messages.map(({ text }) => text).join("\n");
  }

  get buttons() {
    return this.messages.flatMap(({ buttons }) => buttons.map(({ label }) => label));
  }

  async shows(part) {
    const seen = () => (typeof part === "string" ? this.text.includes(part) : part.test(this.text));
    await until(part, seen).catch(() => fail(`The thread never showed ${part}. It shows:\n${this.text}`));
  }

  /** The newest message with this button. */
  withButton(label) {
    const find = () => this.messages.findLast(({ buttons }) => buttons.some((button) => button.label === label));
    return until(label, find).catch(() => fail(`The thread never had a button ${label}. It shows:\n${this.text}`));
  }

  async press(label, as) {
    this.chat.press(await this.withButton(label), label, as);
  }

  async fill(label, values, as) {
    return this.chat.fill(await this.withButton(label), label, values, as);
  }
}

export const isReady = (url) =>
  fetch(`${url}/readyz`).then(
    (response) => response.ok,
    () => false,
  );

function fail(message) {
  throw new Error(message);
}
