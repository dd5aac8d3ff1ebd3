import { EventEmitter, once } from "node:events";
import { Link, type LinkOptions } from "./link.ts";

/** One server's links by channel, thread or person. When it is full, the one that has been idle longest makes room. */
export class Pool {
  /** In the order of last use. */
  readonly #links = new Map<string, Link>();
  readonly #ending = new Set<Promise<void>>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #size: number;
  #ended = false;

  constructor(size: number) {
    this.#size = size;
  }

  peek(key: string): Link | undefined {
    return this.#links.get(key);
  }

  /** The key's link, unless every place is taken by one that is busy. Use it at once, or it may be ended. */
  take(key: string, options: LinkOptions): Link | undefined {
    if (this.#ended) return undefined;
    if (!this.#links.has(key) && this.#links.size >= this.#size) {
      const idle = [...this.#links].find(([, link]) => !link.busy);
      if (!idle) return undefined;
      this.#remove(...idle);
    }
    const link = this.#links.get(key) ?? new Link({ ...options, onIdle: () => this.#events.emit("room") });
    this.#links.delete(key);
    this.#links.set(key, link);
    return link;
  }

  /** Waits for a place if need be. */
  async use<T>(key: string, options: LinkOptions, signal: AbortSignal, work: (link: Link) => Promise<T>): Promise<T> {
    while (!this.#ended) {
      const link = this.take(key, options);
      if (link) return work(link);
      await once(this.#events, "room", { signal }).catch(() => signal.throwIfAborted());
    }
    throw new Error("The bot is shutting down.");
  }

  async end(): Promise<void> {
    this.#ended = true;
    for (const entry of this.#links) this.#remove(...entry);
    this.#events.emit("room");
    await Promise.all(this.#ending);
  }

  #remove(key: string, link: Link): void {
    this.#links.delete(key);
    const ending = link.end().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
