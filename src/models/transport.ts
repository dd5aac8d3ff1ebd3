import { setImmediate as yieldTurn } from "node:timers/promises";
import type { chatCompletionStream } from "@huggingface/inference";
import { createParser } from "eventsource-parser";
import type { JsonObject } from "../agent/model.ts";
import { LIMITS, SECOND } from "../util/limits.ts";
import { ERROR_BODY_BYTES, Interrupted, Refused, refusalIn } from "./failure.ts";
import type { ModelSettings } from "./index.ts";
import { objectEnds } from "./json.ts";
import { type Chunk, hasOutput } from "./reply.ts";
import { wellFormed } from "./request.ts";
import { isObject } from "./schema.ts";

export interface TransportOptions {
  firstOutputMs: number;
  /** The longest silence once output has begun. */
  stallMs: number;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
}

type ChatArguments = Parameters<typeof chatCompletionStream>[0];

type Body = ReadableStream<Uint8Array>;

/** After this much of a stream, other work gets a turn. A fast server would otherwise keep the event loop. */
const BYTES_PER_TURN = 64 * 1024;

/** One request's chunks. However it ends, its connection is not left open. */
export async function* streamChunks(
  body: JsonObject,
  settings: ModelSettings,
  options: TransportOptions,
  signal: AbortSignal,
): AsyncGenerator<Chunk> {
  const { chatCompletionStream } = await import("@huggingface/inference");
  signal.throwIfAborted();
  const { apiKey: accessToken = "", endpointUrl, provider } = settings;
  const args = { accessToken, endpointUrl, ...body, provider } as ChatArguments;
  const connection = new AbortController();
  const close = (): void => connection.abort();
  const watch = (ms: number): NodeJS.Timeout => setTimeout(() => connection.abort(new Interrupted("stalled")), ms);
  let stream: Body | undefined;
  const fetch = checkedFetch(settings, options, connection.signal, (body) => {
    stream = body;
  });
  let watchdog = watch(options.firstOutputMs);
  let complete = false;
  signal.addEventListener("abort", close);
  try {
    // Left to itself, the SDK repeats a 503 for ever and without a pause.
    await chatCompletionStream(args, { fetch, retry_on_error: false }).next();
    for await (const chunk of stream ? chunksIn(stream) : []) {
      signal.throwIfAborted();
      if (hasOutput(chunk)) {
        clearTimeout(watchdog);
        watchdog = watch(options.stallMs);
      }
      yield chunk;
    }
    complete = true;
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", close);
    // A response that is given a moment to end leaves its connection fit for the next request.
    if (complete) setTimeout(close, SECOND).unref();
    else close();
  }
}

/**
 * The SDK only makes the request. Its errors lose headers and most bodies, so every refusal is caught here. Its reader
 * is quadratic in a line's length, so the stream goes to `take`, and the SDK gets an empty one.
 */
function checkedFetch(
  { endpointUrl }: ModelSettings,
  options: TransportOptions,
  signal: AbortSignal,
  take: (stream: Body) => void,
): typeof fetch {
  return async (url, init) => {
    const body = typeof init?.body === "string" ? wellFormed(init.body) : undefined;
    const response = await options.fetch(endpointUrl ? chatUrl(endpointUrl) : String(url), { ...init, body, signal });
    // The request without a body asks the Hub which providers serve the model.
    if (response.ok && !body) return response;
    const { status, headers } = response;
    if (!response.ok || !response.body || !headers.get("content-type")?.startsWith("text/event-stream")) {
      throw new Refused(status, await startOf(response), headers.get("retry-after"));
    }
    take(response.body);
    return new Response(null, { headers: { "content-type": "text/event-stream" } });
  };
}

/** The SDK's own rule breaks query strings, and bases with another version than a final `/v1`. */
function chatUrl(endpointUrl: string): string {
  const url = new URL(endpointUrl);
  const base = url.pathname.replace(/\/+$/, "");
  const versioned = /\/v\d+(alpha|beta)?\d*(\/|$)|\/deployments\//.test(base);
  url.pathname = base.endsWith("/chat/completions") ? base : `${base}${versioned ? "" : "/v1"}/chat/completions`;
  return url.href;
}

async function startOf(response: Response): Promise<string> {
  const parts: Uint8Array[] = [];
  let bytes = 0;
  for await (const part of response.body ?? []) {
    parts.push(part);
    bytes += part.length;
    if (bytes >= ERROR_BODY_BYTES) break;
  }
  return Buffer.concat(parts).toString("utf8", 0, ERROR_BODY_BYTES);
}

async function* chunksIn(stream: Body): AsyncGenerator<Chunk> {
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => data && events.push(data) });
  for await (const text of textIn(stream)) {
    parser.feed(text);
    for (const json of events.splice(0)) {
      if (json === "[DONE]") return;
      if (!(await objectEnds(json))) throw new Interrupted("too-complex");
      const chunk: unknown = JSON.parse(json);
      if (isObject(chunk) && (chunk.error ?? null) !== null) throw refusalIn(chunk, json);
      yield chunk as Chunk;
    }
  }
}

/** The stream's text, up to the limit, and then the blank line that some servers leave out after their last event. */
async function* textIn(stream: Body): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  let turnEnds = BYTES_PER_TURN;
  for await (const part of stream.values({ preventCancel: true })) {
    bytes += part.length;
    if (bytes > LIMITS.modelStreamBytes) throw new Interrupted("too-long");
    yield decoder.decode(part, { stream: true });
    if (bytes < turnEnds) continue;
    turnEnds = bytes + BYTES_PER_TURN;
    await yieldTurn();
  }
  yield "\n\n";
}
