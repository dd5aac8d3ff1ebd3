import type { chatCompletionStream } from "@huggingface/inference";
import type { JsonObject } from "../agent/model.ts";
import { LIMITS, SECOND } from "../util/limits.ts";
import { Interrupted, Refused } from "./failure.ts";
import type { ModelSettings } from "./index.ts";
import { type Chunk, hasOutput } from "./reply.ts";
import { wellFormed } from "./request.ts";

export interface TransportOptions {
  firstOutputMs: number;
  /** The longest silence once output has begun. */
  stallMs: number;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
}

type ChatArguments = Parameters<typeof chatCompletionStream>[0];

const ERROR_BODY_BYTES = 64 * 1024;
const NEWLINE = 10;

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
  const fetch = checkedFetch(settings, options, connection.signal);
  let watchdog = watch(options.firstOutputMs);
  let complete = false;
  signal.addEventListener("abort", close);
  try {
    // Left to itself, the SDK repeats a 503 for ever and without a pause.
    for await (const chunk of chatCompletionStream(args, { fetch, retry_on_error: false })) {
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

/** The SDK's errors lose headers and most bodies, so every refusal is caught here, before it sees them. */
function checkedFetch({ endpointUrl }: ModelSettings, options: TransportOptions, signal: AbortSignal): typeof fetch {
  return async (url, init) => {
    const body = typeof init?.body === "string" ? wellFormed(init.body) : undefined;
    const response = await options.fetch(endpointUrl ? chatUrl(endpointUrl) : String(url), { ...init, body, signal });
    // The request without a body asks the Hub which providers serve the model.
    if (response.ok && !body) return response;
    const { status, headers } = response;
    if (!response.ok || !response.body || !headers.get("content-type")?.startsWith("text/event-stream")) {
      throw new Refused(status, await startOf(response), headers.get("retry-after"));
    }
    return new Response(wholeLines(response.body), { headers: { "content-type": "text/event-stream" } });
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

/**
 * Bounds the stream and suits it to the SDK's parser, which copies an unfinished line at every read, drops a last
 * event that no blank line follows, and takes `"error": null` for an error.
 */
function wholeLines(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let unfinished: Uint8Array[] = [];
  let bytes = 0;
  const linesUpTo = (end: Uint8Array): Uint8Array => {
    const lines = Buffer.concat([...unfinished, end]);
    if (!lines.includes('"error"')) return lines;
    return Buffer.from(lines.toString().replace(/"error"\s*:\s*null/g, '"":null'));
  };
  return new ReadableStream({
    async pull(controller): Promise<void> {
      for (let read = await reader.read(); !read.done; read = await reader.read()) {
        bytes += read.value.length;
        if (bytes > LIMITS.modelStreamBytes) throw new Interrupted("too-long");
        const end = read.value.lastIndexOf(NEWLINE) + 1;
        if (end) {
          controller.enqueue(linesUpTo(read.value.subarray(0, end)));
          unfinished = [read.value.subarray(end)];
          return;
        }
        unfinished.push(read.value);
      }
      controller.enqueue(linesUpTo(Uint8Array.of(NEWLINE, NEWLINE)));
      controller.close();
    },
  });
}
