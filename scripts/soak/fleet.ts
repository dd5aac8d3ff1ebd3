import { execFile } from "node:child_process";
import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { LIMITS } from "../../src/lib/limits.ts";
import { freePort } from "../../test/support/loopback.ts";
import { BotProcess } from "./process.ts";

const NODE_OPTIONS = `--import=${new URL("./clock.mjs", import.meta.url)}`;

/** The bot's replicas, and what can befall one. */
export class Fleet {
  replicas = [];
  /** Each process that ended other than as it was told to. */
  badExits = [];
  clockChanges = 0;
  #options;
  #doomed = new WeakSet();

  /** All processes write to the file `log`. */
  constructor(options: { entry: string; dir: string; env: object; log: string }) {
    this.#options = options;
    this.setClock(0);
  }

  async start(n) {
    const { entry, dir, env, log } = this.#options;
    const bot = new BotProcess(entry, dir, { ...env, NODE_OPTIONS, PORT: String(await freePort()) });
    this.replicas[n] = bot;
    this.note(`replica ${n} starts`);
    bot.onOutput((data) => appendFileSync(log, String(data).replace(/^(?=.)/gm, `${n} `)));
    void bot.exited.then((how) => this.#doomed.has(bot) || this.badExits.push(`${how}, unasked: ${bot.output}`));
    await bot.ready();
  }

  /** Runs one of the bot's commands to its end. */
  async command(...args) {
    const { entry, dir, env } = this.#options;
    this.note(`threadling ${args.join(" ")}`);
    await promisify(execFile)(process.execPath, [entry, ...args], { cwd: dir, env }).catch((error) =>
      this.badExits.push(error.message),
    );
  }

  note(event) {
    appendFileSync(this.#options.log, `-- ${new Date().toISOString()} ${event}\n`);
  }

  /** Puts every replica's clock off by this much, as on one host. */
  setClock(offsetMs) {
    const file = join(this.#options.dir, "clock");
    this.note(`the clock is off by ${offsetMs} ms`);
    this.clockChanges++;
    writeFileSync(`${file}.new`, String(offsetMs));
    renameSync(`${file}.new`, file);
    for (const bot of this.replicas) bot.signal("SIGUSR2");
  }

  kill(n) {
    this.note(`replica ${n} is killed`);
    this.#doomed.add(this.replicas[n]);
    return this.replicas[n].kill();
  }

  async terminate(n) {
    const bot = this.replicas[n];
    this.note(`replica ${n} gets SIGTERM`);
    this.#doomed.add(bot);
    bot.signal("SIGTERM");
    const how = await Promise.race([bot.exited, sleep(2 * LIMITS.shutdownMs, "no exit", { ref: false })]);
    if (how !== 0) this.badExits.push(`${how}, after SIGTERM: ${bot.output}`);
    await bot.kill();
  }

  async freeze(n, ms) {
    this.note(`replica ${n} freezes`);
    this.replicas[n].signal("SIGSTOP");
    await sleep(ms);
    this.note(`replica ${n} thaws`);
    this.replicas[n].signal("SIGCONT");
  }
}
