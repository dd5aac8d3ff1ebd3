import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { MINUTE } from "../../src/lib/limits.ts";
import { says, uses } from "../../test/support/model.ts";
import { Team } from "../../test/support/team.ts";
import { until } from "../../test/support/until.ts";
import { BotProcess } from "../soak/process.ts";

export const BASELINE = fileURLToPath(new URL("./baseline.mjs", import.meta.url));
const TOOL_SERVER = fileURLToPath(new URL("./tool-server.mjs", import.meta.url));
const QUIET_MS = 400;

export const withTools = (count) => ({
  servers: [{ name: "ops", command: process.execPath, args: [TOOL_SERVER, String(count)] }],
});

export const answerTo = (request) => `Done with ${request.text.match(/job\d+x/g).at(-1)}.`;
export const answering = (options?) => (request) => says(answerTo(request), options);

/** Calls a tool so many times, one after the other, and then answers. */
export const lookingUp = (times, args?) => (request) => {
  const tool = request.tools.find((name) => name.endsWith("lookup_0"));
  const { length } = request.results;
  return length < times ? uses([tool, { key: `key ${length}`, ...args }]) : says(answerTo(request));
};

/** Empty for a process that has just ended. */
function statusOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/status`, "utf8");
  } catch {
    return "";
  }
}

/** One bot with stand-ins of its own. Each task is a new thread in the next channel, so that pacing costs nothing. */
export class Rig {
  bots = [];
  #jobs = 0;
  /** Emits a job's name as its answer reaches the platform. */
  #answers = new EventEmitter().setMaxListeners(0);

  /** Hands `use` one rig for each bot, and clears them away afterwards. */
  static async with(platform, entries, use) {
    const rigs = await Promise.all(entries.map(async (entry) => new Rig(await Team.gather(platform), entry)));
    try {
      const result = await use(rigs);
      const refused = rigs.flatMap(({ chat, model }) => [...chat.refused, ...model.refused]);
      if (refused.length) throw new Error(`A stand-in refused a call: ${refused[0]}`);
      return result;
    } finally {
      await Promise.all(rigs.map((rig) => rig.kill().then(() => rig.team.close())));
    }
  }

  constructor(team, entry) {
    Object.assign(this, { team, entry, chat: team.chat, model: team.model });
    Object.assign(team.agent, withTools(8));
    this.model.script = answering();
    this.chat.fault = (_kind, text) => void this.#answers.emit(/Done with (job\d+x)/.exec(text)?.[1] ?? "other");
  }

  /** Starts one more process. Resolves with the time until it connected. */
  async start(agent?) {
    const env = await this.team.configure(agent);
    const from = performance.now();
    const bot = new BotProcess(this.entry, this.team.dir, env);
    this.bots.push(bot);
    await bot.ready(() => this.chat.connections >= this.bots.length);
    return performance.now() - from;
  }

  /** Starts a process, and lets it answer once. */
  async warm(agent?) {
    const ms = await this.start(agent);
    await this.quiet();
    await this.task();
    return ms;
  }

  async kill() {
    await Promise.all(this.bots.splice(0).map((bot) => bot.kill()));
    await until("the connections to close", () => !this.chat.connections);
  }

  /** `send` is handed the job's name, and by default mentions the bot with it. */
  open(send = (job, channel) => this.team.mention(job, { channel })) {
    const job = `job${this.#jobs}x`;
    const answered = once(this.#answers, job, { signal: AbortSignal.timeout(4 * MINUTE) }).catch(() => {
      throw new Error(`${job} was never answered. The bot printed:\n${this.bots[0]?.output}`);
    });
    return { job, answered, thread: send(job, this.chat.channels[this.#jobs++ % this.chat.channels.length]) };
  }

  /** From the request until the answer reaches the platform. Calls are counted until the bot falls quiet. */
  async task(send?) {
    const [calls, requests, from] = [this.chat.calls.length, this.model.requests.length, performance.now()];
    await this.open(send).answered;
    const ms = performance.now() - from;
    await this.quiet();
    const asked = this.model.requests.slice(requests);
    return { ms, calls: this.chat.calls.length - calls, requests: asked.length, bytes: asked[0].bytes };
  }

  /** Many tasks at once, until the last answer reaches the platform. */
  async burst(size) {
    const from = performance.now();
    const tasks = Array.from({ length: size }, () => this.open());
    await Promise.allSettled(tasks.map(({ answered }) => answered));
    const seconds = (performance.now() - from) / 1000;
    return { seconds, tasks };
  }

  /** How many of the tasks' threads show their answer exactly once, when the bot has fallen quiet. */
  async answeredOnce(tasks) {
    await this.quiet(3 * QUIET_MS);
    return tasks.filter(({ job, thread }) => thread.text.split(`Done with ${job}`).length === 2).length;
  }

  async quiet(ms = QUIET_MS) {
    const activity = () => this.chat.calls.length + this.model.requests.length;
    for (let before = -1; before !== activity(); await sleep(ms)) before = activity();
  }

  /** Has Linux forget the bot's peak so far, which may be that of its start. */
  resetPeak() {
    writeFileSync(`/proc/${this.bots[0].pid}/clear_refs`, "5");
  }

  /** Resident memory now and at its highest, in MB, of the bot and any helper process but the tool server. */
  memory() {
    const { pid } = this.bots[0];
    const rows = execFileSync("ps", ["-o", "pid=,args=", "--pid", pid, "--ppid", pid].map(String)).toString();
    const own = rows
      .trim()
      .split("\n")
      .filter((row) => !row.includes(TOOL_SERVER));
    const statuses = own.map((row) => statusOf(Number.parseInt(row, 10)));
    const sum = (field) => statuses.reduce((mb, status) => mb + Number(field.exec(status)?.[1] ?? 0) / 1024, 0);
    return { mb: sum(/VmRSS:\s*(\d+)/), peakMb: sum(/VmHWM:\s*(\d+)/) };
  }
}
