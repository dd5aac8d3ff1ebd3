import { AsyncLocalStorage } from "node:async_hooks";
import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { MINUTE } from "../../util/limits.ts";

/** The people behind a call, to whom its server may put a question. */
export interface Audience {
  /** Equal for calls of one person in one thread. */
  id: string;
  ask(params: ElicitRequestParams): Promise<ElicitResult>;
  /** Stops the call's clock until the returned function is called. */
  pause(): () => void;
  /** A question that may have been this call's was cancelled. */
  missed(): void;
}

/** One request under way. */
export interface Exchange {
  audience?: Audience;
  /** Aborting it fails the request with the reason. */
  control: AbortController;
  /** The server has said that a broken response stream can be picked up again. */
  resumable: boolean;
  /** Response streams that are open now. */
  streams: number;
  settled: boolean;
}

/** The request on whose behalf the current code runs. HTTP responses and `input_required` rounds inherit it. */
export const currentExchange = new AsyncLocalStorage<Exchange>();

/** How long a server may be still at work on a call that was given up. */
const ABANDONED_MS = MINUTE;

/** A connection's requests under way, and to whom a question from its server belongs. */
export class Exchanges {
  readonly #open = new Set<Exchange>();
  readonly #abandoned = new Set<{ id: string }>();

  get size(): number {
    return this.#open.size;
  }

  begin(audience?: Audience): Exchange {
    const exchange = { audience, control: new AbortController(), resumable: false, streams: 0, settled: false };
    this.#open.add(exchange);
    return exchange;
  }

  end(exchange: Exchange, answered: boolean): void {
    exchange.settled = true;
    this.#open.delete(exchange);
    if (answered || !exchange.audience) return;
    const call = { id: exchange.audience.id };
    this.#abandoned.add(call);
    setTimeout(() => this.#abandoned.delete(call), ABANDONED_MS).unref();
  }

  /** Over stdio and SSE a question names no call, so it is put only when all that could have caused it are one's. */
  async ask(params: ElicitRequestParams): Promise<ElicitResult> {
    const cause = currentExchange.getStore();
    const audiences = (cause ? [cause] : [...this.#open]).flatMap((one) => (!one.settled && one.audience) || []);
    const suspects = new Set([...audiences, ...(cause ? [] : this.#abandoned)].map(({ id }) => id));
    const [first] = audiences;
    if (!first || suspects.size > 1) {
      for (const audience of audiences) audience.missed();
      return { action: "cancel" };
    }
    const resumes = audiences.map((audience) => audience.pause());
    try {
      return await first.ask(params);
    } finally {
      for (const resume of resumes) resume();
    }
  }
}
