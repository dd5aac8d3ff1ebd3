import { spawn } from "node:child_process";
import { once } from "node:events";
import { isReady } from "../../test/support/team.ts";
import { until } from "../../test/support/until.ts";

const running = new Set<BotProcess>();
process.once("exit", () => {
  for (const bot of running) void bot.kill();
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** A bot run by bare Node, in a process group with its tool servers. None outlives this process. */
export class BotProcess {
  /** The end of what it printed. */
  output = "";
  #child;

  constructor(entry, cwd, env) {
    const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd, ...env }, detached: true };
    this.#child = spawn(process.execPath, [entry, "run"], options);
    this.pid = this.#child.pid;
    this.url = `http://127.0.0.1:${env.PORT}`;
    running.add(this);
    /** Resolves with the exit code, or the signal that ended it. */
    this.exited = once(this.#child, "exit").then(([code, signal]) => running.delete(this) && (code ?? signal));
    this.onOutput((data) => {
      this.output = (this.output + data).slice(-4000);
    });
  }

  get alive() {
    return running.has(this);
  }

  onOutput(listener) {
    for (const pipe of [this.#child.stdout, this.#child.stderr]) pipe.on("data", listener);
  }

  /** Waits for `/readyz`, or for another sign. */
  async ready(probe = () => isReady(this.url)) {
    await until("the bot to be ready", () => !this.alive || probe(), 90_000);
    if (!this.alive) throw new Error(`The bot ended as it started:\n${this.output}`);
  }

  signal(name) {
    this.#child.kill(name);
  }

  kill() {
    if (this.alive) process.kill(-this.pid, "SIGKILL");
    return this.exited;
  }
}
