import { LRUCache } from "lru-cache";

/** A cache of lookups. Concurrent callers share one lookup, and a failure is not cached. */
export class Lookups<T> {
  readonly #results: LRUCache<string, { at: number; value: Promise<T> }>;

  constructor(max: number) {
    this.#results = new LRUCache({ max });
  }

  known(key: string, maxAgeMs = Infinity): Promise<T> | undefined {
    const known = this.#results.get(key);
    return known && performance.now() - known.at <= maxAgeMs ? known.value : undefined;
  }

  get(key: string, load: () => Promise<T>, maxAgeMs = Infinity): Promise<T> {
    const known = this.known(key, maxAgeMs);
    if (known) return known;
    const value = load();
    this.#results.set(key, { at: performance.now(), value });
    value.catch(() => this.#results.peek(key)?.value === value && this.#results.delete(key));
    return value;
  }

  set(key: string, value: T): void {
    this.#results.set(key, { at: performance.now(), value: Promise.resolve(value) });
  }

  clear(): void {
    this.#results.clear();
  }
}
