import { EventEmitter, once } from "node:events";
import { type ClientOptions, McpClient, STOPPED, type Use } from "./client.ts";

/** One server's clients by channel, thread or person. A full pool evicts the least recently used idle client. */
export class Pool {
  /** In the order of last use. */
  readonly #clients = new Map<string, McpClient>();
  readonly #stopping = new Set<Promise<void>>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #size: number;
  #stopped = false;

  constructor(size: number) {
    this.#size = size;
  }

  peek(key: string): McpClient | undefined {
    return this.#clients.get(key);
  }

  /** The key's client, or undefined if all clients are busy. Use the client at once, or it may be evicted. */
  take(key: string, options: ClientOptions): McpClient | undefined {
    if (this.#stopped) return undefined;
    if (!this.#clients.has(key) && this.#clients.size >= this.#size) {
      const idle = [...this.#clients].find(([, client]) => !client.busy);
      if (!idle) return undefined;
      this.#remove(...idle);
    }
    const client = this.#clients.get(key) ?? new McpClient({ ...options, onIdle: () => this.#events.emit("idle") });
    this.#clients.delete(key);
    this.#clients.set(key, client);
    return client;
  }

  /** Runs the work on the key's client. If the pool is full, waits for a client to become idle. */
  async use<T>(key: string, options: ClientOptions, signal: AbortSignal, work: Use<T>): Promise<T> {
    while (!this.#stopped) {
      const client = this.take(key, options);
      if (client) return client.use(signal, work);
      await once(this.#events, "idle", { signal }).catch(() => signal.throwIfAborted());
    }
    throw new Error(STOPPED);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const entry of this.#clients) this.#remove(...entry);
    this.#events.emit("idle");
    await Promise.all(this.#stopping);
  }

  #remove(key: string, client: McpClient): void {
    this.#clients.delete(key);
    const stopping = client.stop().finally(() => this.#stopping.delete(stopping));
    this.#stopping.add(stopping);
  }
}
