// One request on any wire: its address and headers, its limits on time and size, and the server's refusals.

import { setImmediate as yieldTurn } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { isObject, objectEnds } from "../agent/json.ts";
import type { JsonObject } from "../agent/model.ts";
import { LIMITS, SECOND } from "../lib/limits.ts";
import { ENDED } from "../lib/time.ts";
import { ERROR_BODY_BYTES, Interrupted, Refused, refusalIn } from "./failure.ts";
import type { ModelSettings } from "./settings.ts";
import { type Connection, type Piece, type Wire, wellFormed } from "./wire.ts";

export interface TransportOptions {
  firstOutputMs: number;
  /** The longest silence once output has begun. */
  stallMs: number;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
}

type Body = ReadableStream<Uint8Array>;

/** Yield to the event loop after this many bytes. A fast server would otherwise block all other work. */
const BYTES_PER_TURN = 64 * 1024;

/** One request's pieces. However it ends, its connection is not left open. */
export async function* streamPieces(
  wire: Wire,
  { call, fields }: ReturnType<Wire["prepare"]>,
  settings: ModelSettings,
  options: TransportOptions,
  signal: AbortSignal,
): AsyncGenerator<Piece> {
  signal.throwIfAborted();
  const control = new AbortController();
  const close = (): void => control.abort(ENDED);
  const watch = (ms: number): NodeJS.Timeout => setTimeout(() => control.abort(new Interrupted("stalled")), ms);
  let watchdog = watch(options.firstOutputMs);
  let complete = false;
  signal.addEventListener("abort", close);
  try {
    for await (const piece of wire.stream(call, settings, connect(wire, fields, settings, options, control))) {
      signal.throwIfAborted();
      // Servers also send pieces before the model has produced anything, or only to keep the line open.
      if (piece.text || piece.reasoning || piece.calls?.length) {
        clearTimeout(watchdog);
        watchdog = watch(options.stallMs);
      }
      yield piece;
    }
    control.signal.throwIfAborted();
    complete = true;
  } catch (error) {
    // The libraries reword errors, and lose their headers and most bodies.
    throw control.signal.reason ?? error;
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", close);
    // Give a complete response a moment to close, so that its connection can be reused.
    if (complete) setTimeout(close, SECOND).unref();
    else close();
  }
}

/** A failed post aborts `control` with its error, so that `streamPieces` gets the error before a library rewords it. */
function connect(
  { path }: Wire,
  fields: JsonObject,
  settings: ModelSettings,
  options: TransportOptions,
  control: AbortController,
): Connection {
  function fail(error: unknown): never {
    control.abort(error);
    throw error;
  }

  async function send(url: string, init: RequestInit, isFine: (response: Response) => boolean): Promise<Response> {
    const response = await options.fetch(url, { ...init, signal: control.signal });
    if (response.ok && isFine(response)) return response;
    throw new Refused(response.status, await readErrorBody(response), response.headers.get("retry-after"));
  }

  return {
    get: (url, init) => send(url, init, () => true),
    async post(url, init) {
      const { endpointUrl, apiKey, headers: own, api } = settings;
      const given = new Headers(init.headers);
      // The SDKs require a key and get a placeholder. Remove it, since the real key may be in the model's `headers`.
      if (!apiKey) for (const name of ["authorization", "x-api-key"]) given.delete(name);
      const headers = withModelHeaders(settings, given);
      const json = String(init.body);
      const body = wellFormed(Object.keys(fields).length ? JSON.stringify({ ...JSON.parse(json), ...fields }) : json);
      // A redirect drops `Authorization`, but would take any other header to another host.
      const redirect = own || api === "anthropic" ? "manual" : "follow";
      // ChatGPT's endpoint labels its stream as JSON.
      const isStream = (response: Response): boolean =>
        (api === "responses" ? /event-stream|json/ : /event-stream/).test(response.headers.get("content-type") ?? "");
      const address = endpointUrl ? urlOf(endpointUrl, path) : url;
      const response = await send(address, { method: "POST", headers, body, redirect }, isStream).catch(fail);
      return eventsIn(response.body ?? new Blob([]).stream(), fail);
    },
  };
}

/**
 * Joins an endpoint and a path. The libraries' own joining breaks query strings, and bases that do not end in `/v1`.
 */
export function urlOf(endpointUrl: string, path: string): string {
  const url = new URL(endpointUrl);
  const base = url.pathname.replace(/\/+$/, "");
  const versioned = /\/v\d+(alpha|beta)?\d*(\/|$)|\/deployments\//.test(base);
  url.pathname = base.endsWith(path) ? base : `${base}${versioned ? "" : "/v1"}${path}`;
  return url.href;
}

/** `given` with the model's own `headers`, which win. */
export function withModelHeaders(
  { headers: own = {} }: Pick<ModelSettings, "headers">,
  given: RequestInit["headers"],
): Headers {
  const headers = new Headers(given);
  for (const [name, value] of Object.entries(own)) headers.set(name, value);
  return headers;
}

export const bearerHeader = ({ apiKey }: Pick<ModelSettings, "apiKey">): Record<string, string> =>
  apiKey ? { authorization: `Bearer ${apiKey}` } : {};

export async function readErrorBody(response: Response): Promise<string> {
  const parts: Uint8Array[] = [];
  let bytes = 0;
  for await (const part of response.body ?? []) {
    parts.push(part);
    bytes += part.length;
    if (bytes >= ERROR_BODY_BYTES) break;
  }
  return Buffer.concat(parts).toString("utf8", 0, ERROR_BODY_BYTES);
}

async function* eventsIn(
  stream: Body,
  fail: (error: unknown) => never,
): AsyncGenerator<{ data: string; json?: unknown }> {
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => data && events.push(data) });
  try {
    for await (const text of textIn(stream)) {
      parser.feed(text);
      for (const data of events.splice(0)) {
        if (data === "[DONE]") return yield { data };
        if (!(await objectEnds(data))) throw new Interrupted("too-complex");
        const json: unknown = JSON.parse(data);
        const error = isObject(json) && (json.error ?? Object(json.response).error ?? (json.type === "error" && json));
        if (error) throw refusalIn(error);
        yield { data, json };
      }
    }
  } catch (error) {
    fail(error);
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
