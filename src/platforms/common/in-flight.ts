import { SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";

const DRAIN_MS = 3 * SECOND;

/** Events that are being handled. No platform sends a click again, so a stop waits for them. */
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
