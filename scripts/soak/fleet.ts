import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../src/util/limits.ts";
import { freePort } from "../../test/support/loopback.ts";
import { BotProcess } from "./process.ts";

/** The bot's replicas, and what can befall one. */
export class Fleet {
  replicas = [];
  /** Each process that ended other than as it was told to. */
  badExits = [];
  #options;
  #doomed = new WeakSet();

  /** All processes write to the file `log`. */
  constructor(options: { entry: string; dir: string; env: object; log: string }) {
    this.#options = options;
  }

  async start(n) {
    const { entry, dir, env, log } = this.#options;
    const bot = new BotProcess(entry, dir, { ...env, PORT: String(await freePort()) });
    this.replicas[n] = bot;
    this.note(`replica ${n} starts`);
    bot.onOutput((data) => appendFileSync(log, String(data).replace(/^(?=.)/gm, `${n} `)));
    void bot.exited.then((how) => this.#doomed.has(bot) || this.badExits.push(`${how}, unasked: ${bot.output}`));
    await bot.ready();
  }

  note(event) {
    appendFileSync(this.#options.log, `-- ${new Date().toISOString()} ${event}\n`);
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
