import { HOUR, MINUTE, SECOND } from "../lib/limits.ts";

const inWords = (ms: number): string => (ms < 2 * MINUTE ? `${ms / SECOND} seconds` : `${ms / MINUTE} minutes`);

/** A call's time limit. Progress extends the limit up to a total, and the clock stops while a person is asked. */
export class Deadline {
  readonly #expire: (reason: Error) => void;
  readonly #silentMs: number;
  readonly #totalMs: number;
  #usedMs = 0;
  #since = 0;
  #pauses = 0;
  #timer?: NodeJS.Timeout;

  constructor(expire: (reason: Error) => void, silentMs = 5 * MINUTE) {
    this.#expire = expire;
    this.#silentMs = silentMs;
    this.#totalMs = Math.max(HOUR, silentMs);
    this.extend();
  }

  extend(): void {
    if (this.#timer) this.#usedMs += Date.now() - this.#since;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#pauses > 0) return;
    const leftMs = this.#totalMs - this.#usedMs;
    const cause =
      leftMs > this.#silentMs ? `it was silent for ${inWords(this.#silentMs)}` : `it ran for ${inWords(this.#totalMs)}`;
    const expire = (): void => this.#expire(new Error(`The call timed out: ${cause}.`));
    this.#since = Date.now();
    this.#timer = setTimeout(expire, Math.min(leftMs, this.#silentMs));
  }

  /** Stops the clock, and returns the function that starts it again. */
  pause(): () => void {
    this.#pauses++;
    this.extend();
    return () => {
      this.#pauses--;
      this.extend();
    };
  }
}
