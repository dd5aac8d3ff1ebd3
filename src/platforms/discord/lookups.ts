import { LRUCache } from "lru-cache";

/** Recent results by key. Callers share one that is under way, and a failure is not remembered. */
export class Lookups<T> {
  readonly #results: LRUCache<string, Promise<T>>;

  constructor(max: number, ttl?: number) {
    this.#results = new LRUCache({ max, ttl });
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    const known = this.#results.get(key);
    if (known) return known;
    const result = load();
    this.#results.set(key, result);
    result.catch(() => this.#results.peek(key) === result && this.#results.delete(key));
    return result;
  }

  set(key: string, value: T): void {
    this.#results.set(key, Promise.resolve(value));
  }

  clear(): void {
    this.#results.clear();
  }
}
