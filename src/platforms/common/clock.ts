/** A service's own time, which a jump of this machine's clock does not move. It runs up to a second late. */
export class ServiceClock {
  /** The service's time less the monotonic time. */
  #offset: number | undefined;

  /** Takes the `Date` header of a response, as soon as that comes. */
  set(headers: { get(name: string): string | null }): void {
    const date = Date.parse(headers.get("date") ?? "");
    if (!Number.isNaN(date)) this.#offset = date - performance.now();
  }

  /** Undefined until the service has answered. */
  now(): number | undefined {
    return this.#offset === undefined ? undefined : Math.floor(this.#offset + performance.now());
  }
}
