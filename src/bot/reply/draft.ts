import { MINUTE } from "../../lib/limits.ts";

/** The delay before a draft's first write, so that quick work posts only its final message. */
const FIRST_DRAFT_MS = 300;

/** A token bucket for draft writes, shared by all of this process's threads on one platform. */
export class DraftAllowance {
  readonly #perMinute: () => number;
  #left = Number.POSITIVE_INFINITY;
  #at = Date.now();

  constructor(perMinute: () => number) {
    this.#perMinute = perMinute;
  }

  take(): boolean {
    const perMinute = this.#perMinute();
    const earned = (Math.max(0, Date.now() - this.#at) / MINUTE) * perMinute;
    this.#left = Math.min(Math.max(perMinute / 4, 1), this.#left + earned);
    this.#at = Date.now();
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}

/** Paces the edits of a draft: one write in flight, each with the newest content, and a pause after it. */
export class Draft {
  readonly #write: () => Promise<boolean>;
  readonly #intervalMs: number;
  #timer?: NodeJS.Timeout;
  #stale = false;

  /** `write` shows the content as it is now, never rejects, and resolves with whether it could. */
  constructor(write: () => Promise<boolean>, intervalMs: number) {
    this.#write = write;
    this.#intervalMs = intervalMs;
  }

  changed(): void {
    this.#stale = true;
    if (!this.#timer) this.#after(FIRST_DRAFT_MS);
  }

  /** Call when a final message replaces the draft. The next change begins a new draft. */
  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#stale = false;
  }

  #after(ms: number): void {
    const timer = setTimeout(async () => {
      if (!this.#stale) return this.end();
      this.#stale = false;
      const shown = await this.#write();
      if (this.#timer !== timer) return;
      this.#stale ||= !shown;
      this.#after(this.#intervalMs);
    }, ms);
    this.#timer = timer;
  }
}
