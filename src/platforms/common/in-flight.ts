import { SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";

const DRAIN_MS = 3 * SECOND;

/** Tracks the events that are being handled, so that a shutdown can wait for them. No platform sends a click again. */
export class InFlight {
  readonly #handling = new Set<Promise<void>>();

  /** `handling` must never reject. */
  track(handling: Promise<void>): Promise<void> {
    this.#handling.add(handling);
    return handling.finally(() => this.#handling.delete(handling));
  }

  async drain(): Promise<void> {
    await within(DRAIN_MS, Promise.all(this.#handling));
  }
}
