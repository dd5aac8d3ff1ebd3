// Runs the passes in the background: at the start, at a reload, and every few minutes.

import { setTimeout as sleep } from "node:timers/promises";
import { fault } from "../../lib/check.ts";
import { problemOf } from "../../lib/errors.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";
import type { Host } from "../../port/index.ts";
import { KIND } from "./health.ts";
import { STATE, withLease } from "./lease.ts";
import type { Source } from "./settings.ts";
import type { Store } from "./store.ts";
import type { Pass } from "./sync.ts";

/** The delay after a pass that failed because of the store or the embedding server. */
const RETRY_MS = 30 * SECOND;

export class Indexer {
  readonly #host: Host<Source[]>;
  readonly #store: Store;
  readonly #afterPass: () => Promise<void>;
  readonly #hashed: Pass["hashed"] = new Map();
  #control = new AbortController();
  #running: Promise<void> = Promise.resolve();
  #firstPass?: Promise<unknown>;
  #grace?: Promise<unknown>;

  constructor(host: Host<Source[]>, store: Store, afterPass: () => Promise<void>) {
    this.#host = host;
    this.#store = store;
    this.#afterPass = afterPass;
  }

  /** Aborts the running pass, which has the old settings, and starts a new one. */
  restart(): void {
    const stopped = this.stop();
    this.#host.health.keepOnly(
      KIND,
      this.#host.options.map(({ name }) => name),
    );
    this.#control = new AbortController();
    const { signal } = this.#control;
    const first = stopped.then(() => this.#pass(signal, true));
    [this.#firstPass, this.#grace] = [first, undefined];
    this.#running = this.#repeat(first, signal);
  }

  stop(): Promise<void> {
    this.#control.abort();
    return this.#running;
  }

  /**
   * Waits briefly for the first pass after a start or reload. All searches share one timeout, so later ones do not
   * wait.
   */
  async settle(): Promise<void> {
    this.#grace ??= within(LIMITS.indexingWaitMs, this.#firstPass);
    await this.#grace;
  }

  async #repeat(first: Promise<boolean>, signal: AbortSignal): Promise<void> {
    for (let isDone = await first; this.#host.options.length || !isDone; isDone = await this.#pass(signal, false)) {
      // `ref: false` lets a script exit even if it never closes its `Agent`.
      await sleep(isDone ? LIMITS.reindexMs : RETRY_MS, undefined, { signal, ref: false }).catch(() => {});
      if (signal.aborted) return;
    }
  }

  /** Resolves with whether nothing is left to do. */
  async #pass(signal: AbortSignal, isFirst: boolean): Promise<boolean> {
    const [host, store] = [this.#host, this.#store];
    try {
      signal.throwIfAborted();
      // Without sources, there may still be the passages of earlier ones to delete.
      if (!host.options.length && !(await store.documents.list({ limit: 1 })).length) return true;
      const { sync } = await import("./sync.ts");
      await withLease(store.state, signal, (lease) => sync({ host, store, lease, isFirst, hashed: this.#hashed }));
      await this.#afterPass();
      return !(await store.state.get(STATE))?.value.embeddingProblem;
    } catch (error) {
      if (signal.aborted) return false;
      host.log.error(problemOf(error), "The documents could not be indexed, and will be tried again");
      const remedy = "The bot's log gives the cause. The indexing is tried again twice a minute.";
      for (const { name } of host.options) host.health.report(KIND, fault(name, "It could not be indexed.", remedy));
      return false;
    }
  }
}
