import { SECOND } from "../../lib/limits.ts";

/** A `Date` header has whole seconds, and takes a moment to arrive. */
const HEADER_LAG_MS = 2 * SECOND;

/** A service's own time, which a jump of this machine's clock does not move. */
export class ServiceClock {
  /** The service's time less the monotonic time. */
  #offset: number | undefined;

  /** Takes the `Date` header of a response, as soon as that comes. */
  set(headers: { get(name: string): string | null }): void {
    const date = Date.parse(headers.get("date") ?? "");
    if (!Number.isNaN(date)) this.#offset = date - performance.now();
  }

  /** Undefined until the service has answered. While this machine's clock agrees, that gives the milliseconds. */
  now(): number | undefined {
    if (this.#offset === undefined) return undefined;
    const [told, local] = [Math.floor(this.#offset + performance.now()), Date.now()];
    return local >= told && local - told < HEADER_LAG_MS ? local : told;
  }
}
