import { SECOND } from "../../util/limits.ts";
import { within } from "../../util/time.ts";

const PATIENCE_MS = 3 * SECOND;

/** Events that are being handled. No platform sends a click again, so a stop waits for them. */
export class UnderWay {
  readonly #handling = new Set<Promise<void>>();

  /** `handling` never rejects. */
  track(handling: Promise<void>): Promise<void> {
    this.#handling.add(handling);
    return handling.finally(() => this.#handling.delete(handling));
  }

  async finish(): Promise<void> {
    await within(PATIENCE_MS, Promise.all(this.#handling));
  }
}
