// What the three APIs have in common. Each is a file in `wires/`.
import type { JsonObject, ModelRequest, Usage } from "../agent/model.ts";
import type { CallDelta } from "./calls.ts";
import type { Quirks } from "./quirks.ts";
import type { ModelSettings } from "./settings.ts";

/** A part of a reply, as it arrives. */
export interface Piece {
  text?: string;
  reasoning?: string;
  calls?: CallDelta[];
  usage?: Partial<Usage>;
  finish?: "stop" | "length" | "overflow" | "filtered" | "error";
  /** What must go back with this reply in later requests. */
  replay?: JsonObject;
}

/** The HTTP access of one request, with the limits on time and size. Both methods reject with the server's refusal. */
export interface Connection {
  /** Resolves with the stream's events: each one's data, and that parsed. */
  post(url: string, init: RequestInit): Promise<AsyncIterable<{ data: string; json?: unknown }>>;
  get(url: string, init: RequestInit): Promise<Response>;
}

export interface Wire<Prepared = unknown> {
  /** What follows the version in an endpoint's address. */
  path: string;
  /** Describes the request as plain JSON, so that `adapt` can compare two. `fields` go into the body unchanged. */
  prepare(request: ModelRequest, settings: ModelSettings, quirks: Quirks): { call: Prepared; fields: JsonObject };
  stream(call: Prepared, settings: ModelSettings, connection: Connection): AsyncIterable<Piece>;
}

export const tokenCount = (value: unknown): number | undefined =>
  typeof value === "number" && value >= 0 ? Math.round(value) : undefined;

/** A tool name that the model made up may be invalid, and would then make the provider refuse every later request. */
export const safeName = (name: string): string => name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";

/** Replaces half surrogate pairs, which `JSON.stringify` writes as escapes and strict parsers refuse. */
export const wellFormed = (json: string): string =>
  json.includes("\\ud") ? json.replace(/(\\\\)|\\ud[89a-f][\da-f]{2}/g, (_, slashes) => slashes ?? "\ufffd") : json;
