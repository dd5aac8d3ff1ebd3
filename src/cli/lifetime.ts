import { problemOf } from "../lib/errors.ts";
import { LIMITS, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";

const DEADLINE_MS = LIMITS.shutdownMs + 5 * SECOND;
/** npm passes on a Ctrl-C that the terminal has sent as well, so one key press arrives twice. */
const ECHO_MS = 200;

/** Tells a long-running command when to shut down, and forces the exit if the shutdown takes too long. */
export class Lifetime {
  /** Resolves when the shutdown begins. */
  readonly ended: Promise<void>;
  ending = false;
  /** Called at Ctrl-C. Resolves with true if it handled the key press, so that the process keeps running. */
  onInterrupt?: () => Promise<boolean>;
  #resolve: () => void = () => {};
  #signalledAt = Number.NEGATIVE_INFINITY;
  #log?: Log;

  constructor() {
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    for (const signal of ["SIGTERM", "SIGINT"] as const) process.on(signal, () => this.#signalled(signal));
  }

  /** Logs uncaught errors. An unhandled rejection does not end the process, since that would interrupt every thread. */
  watch(log: Log): void {
    this.#log = log;
    process.on("unhandledRejection", (error) => log.error(problemOf(error), "A failure went unhandled"));
    process.removeAllListeners("uncaughtException").on("uncaughtException", (error) => {
      log.error(problemOf(error), "The bot has crashed. Its work resumes at the next start");
      process.exit(1);
    });
  }

  async interrupt(): Promise<void> {
    if (this.ending || !(await this.onInterrupt?.().catch(() => false))) this.end();
  }

  /** The first call begins a graceful shutdown, and the second exits at once. The store is safe either way. */
  end(): void {
    if (this.ending) process.exit(0);
    this.ending = true;
    this.#resolve();
    setTimeout(() => {
      this.#log?.warn({}, "Not everything stopped in time. What is left resumes at the next start");
      process.exit(0);
    }, DEADLINE_MS);
  }

  #signalled(signal: NodeJS.Signals): void {
    if (performance.now() - this.#signalledAt < ECHO_MS) return;
    this.#signalledAt = performance.now();
    if (signal === "SIGINT") void this.interrupt();
    else this.end();
  }
}
