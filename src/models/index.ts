import { setTimeout as sleep } from "node:timers/promises";
import type { Model, ModelEvent, ModelRequest, Reply } from "../agent/model.ts";
import { MINUTE, SECOND } from "../util/limits.ts";
import type { Log } from "../util/log.ts";
import { type Failure, failureOf, waitTooLong } from "./failure.ts";
import { ReplyReader } from "./reply.ts";
import { adapt, type Quirk, toBody } from "./request.ts";
import { streamChunks, type TransportOptions } from "./transport.ts";

export interface ModelSettings {
  id: string;
  /** Exactly one of `provider` and `endpointUrl` is set. */
  provider?: string;
  endpointUrl?: string;
  /** The key that this host may see: `HF_TOKEN` only for Hugging Face's. */
  apiKey?: string;
}

export interface ModelOptions extends TransportOptions {
  retries: number;
  /** Before the first retry. It doubles with each further one. */
  backoffMs: number;
  longestWaitMs: number;
}

const DEFAULTS: ModelOptions = {
  retries: 4,
  backoffMs: SECOND / 2,
  longestWaitMs: MINUTE,
  // A local server says nothing while it reads a long prompt. Node's fetch itself waits no longer than this.
  firstOutputMs: 5 * MINUTE,
  stallMs: 2 * MINUTE,
  fetch: (url, init) => fetch(url, init),
};

export function createModel(settings: ModelSettings, log: Log, overrides: Partial<ModelOptions> = {}): Model {
  const options = { ...DEFAULTS, ...overrides };
  const learned = new Map<string, ReadonlySet<Quirk>>();

  async function* stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply> {
    const { model } = request;
    const failures: Failure[] = [];
    let quirks = learned.get(model) ?? new Set<Quirk>();
    for (;;) {
      const reader = new ReplyReader(request, quirks);
      try {
        const reply = yield* reader.read(streamChunks(toBody(request, quirks), settings, options, signal));
        // Only a request that worked teaches anything: an error's wording can mislead.
        learned.set(model, new Set([...(learned.get(model) ?? []), ...quirks, ...reader.quirks]));
        return reply;
      } catch (error) {
        signal.throwIfAborted();
        const failure = failureOf(error, request, settings);
        const adapted = failure.refusal ? adapt(request, quirks, failure.refusal) : undefined;
        const waitMs = adapted ? 0 : waitAfter(failure, failures, options);
        if (adapted) quirks = adapted;
        else failures.push(failure);
        log.warn({ model, code: failure.error.code, waitMs }, "The model request failed, and is tried again");
        if (reader.hasShownText) yield { type: "retract" };
        await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }

  return { stream };
}

/** How long to wait before the next try. Throws the failure's error when there is to be none. */
function waitAfter(failure: Failure, earlier: Failure[], options: ModelOptions): number {
  const { error, retry, retryAfterMs = 0 } = failure;
  const repeated = earlier.some((other) => other.error.code === error.code);
  if (!retry || (retry === "once" && repeated)) throw error;
  if (retryAfterMs > options.longestWaitMs) throw waitTooLong(error, retryAfterMs);
  if (earlier.length >= options.retries) throw error;
  const backoffMs = options.backoffMs * 2 ** earlier.length;
  return Math.round(Math.max(retryAfterMs, backoffMs) + (Math.random() * backoffMs) / 4);
}
