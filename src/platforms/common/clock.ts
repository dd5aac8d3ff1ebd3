import { SECOND } from "../../lib/limits.ts";

/** A `Date` header is rounded down to whole seconds, and takes a moment to arrive. */
const HEADER_LAG_MS = 2 * SECOND;

/** A platform's time, taken from its responses, so that a jump of this machine's clock does not affect it. */
export class ServiceClock {
  /** The platform's time minus `performance.now()`. */
  #offset: number | undefined;

  /** Call as soon as a response's headers arrive. */
  set(headers: { get(name: string): string | null }): void {
    const date = Date.parse(headers.get("date") ?? "");
    if (!Number.isNaN(date)) this.#offset = date - performance.now();
  }

  /** Undefined until the platform has answered. The local clock is more precise, so it is used while the two agree. */
  now(): number | undefined {
    if (this.#offset === undefined) return undefined;
    const [told, local] = [Math.floor(this.#offset + performance.now()), Date.now()];
    return local >= told && local - told < HEADER_LAG_MS ? local : told;
  }
}
