import { HOUR, MINUTE } from "../../util/limits.ts";

const SILENT_MS = 5 * MINUTE;
const TOTAL_MS = HOUR;

/** A call's time limit. Progress extends it up to a total, and it stands still while a person is asked. */
export class Clock {
  readonly #expire: (reason: Error) => void;
  #leftMs = TOTAL_MS;
  #since = 0;
  #pauses = 0;
  #timer?: NodeJS.Timeout;

  constructor(expire: (reason: Error) => void) {
    this.#expire = expire;
    this.extend();
  }

  extend(): void {
    if (this.#timer) this.#leftMs -= Date.now() - this.#since;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#pauses > 0) return;
    const message =
      this.#leftMs > SILENT_MS
        ? `The call timed out: the server was silent for ${SILENT_MS / MINUTE} minutes.`
        : `The call timed out: it ran for ${TOTAL_MS / MINUTE} minutes.`;
    this.#since = Date.now();
    this.#timer = setTimeout(() => this.#expire(new Error(message)), Math.min(this.#leftMs, SILENT_MS));
  }

  /** Returns what lets it run again. */
  pause(): () => void {
    this.#pauses++;
    this.extend();
    return () => {
      this.#pauses--;
      this.extend();
    };
  }
}
