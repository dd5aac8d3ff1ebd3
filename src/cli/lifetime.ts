import { problemOf } from "../lib/errors.ts";
import { LIMITS, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";

const DEADLINE_MS = LIMITS.shutdownMs + 5 * SECOND;
/** npm passes on a Ctrl-C that the terminal has sent as well, so one key press arrives twice. */
const ECHO_MS = 200;

/** When a command that stays is to end, and that it does. */
export class Lifetime {
  /** Resolves once the process is to end. */
  readonly ended: Promise<void>;
  ending = false;
  /** Asked at Ctrl-C. True means that it was used for something else than ending. */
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

  /** From here on, a fault that nothing caught goes to the log. A rejection is no reason to drop every thread. */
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

  /** The first call leaves time to stop, and the second does not. The store is safe either way. */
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
