// The interface between the loop and a model provider.

import { ThreadlingError } from "../lib/errors.ts";
import type { Text } from "../lib/language.ts";

export type JsonObject = Record<string, unknown>;

export interface Image {
  type: string;
  base64: string;
}

export interface Call {
  /** Never empty, and unique in its conversation. */
  id: string;
  name: string;
  args: JsonObject;
  /** Why the arguments could not be read. `args` is then empty, and the call must not run. */
  problem?: string;
  /** Provider fields to send back unchanged, such as Gemini's `extra_content`. */
  replay?: JsonObject;
}

export interface Usage {
  input: number;
  output: number;
  /** The part of `input` that the provider read from its cache. */
  cached?: number;
  /** The part of `input` that it wrote to its cache. */
  cacheWrite?: number;
  /** In the unit of the model's `price`. Absent without one. */
  cost?: number;
  /** The provider reported no usage, so the counts come from the length of the text. */
  estimated?: boolean;
}

export function sumOf(a: Usage | undefined, b: Usage): Usage {
  if (!a) return b;
  const sum: Usage = { input: a.input + b.input, output: a.output + b.output };
  for (const key of ["cached", "cacheWrite", "cost"] as const) {
    if ((a[key] ?? b[key]) !== undefined) sum[key] = (a[key] ?? 0) + (b[key] ?? 0);
  }
  return sum;
}

export interface Reply {
  /** Without reasoning. */
  text: string;
  calls: Call[];
  usage: Usage;
  /** The provider's output limit cut it short. */
  truncated?: boolean;
  /** Provider fields to send back unchanged, such as `reasoning_content`. Never shown. */
  replay?: JsonObject;
}

export type PromptMessage =
  | { role: "system"; text: string }
  | { role: "user"; text: string; images?: Image[] }
  | { role: "assistant"; text: string; calls?: Call[]; replay?: JsonObject }
  /** `notices` is the end of `text` that the loop added, and the tool did not write. */
  | { role: "tool"; callId: string; text: string; notices?: string };

export interface ToolDefinition {
  /** Matches `^[\w-]{1,64}$`. */
  name: string;
  description: string;
  /** JSON Schema, as its server gave it. */
  parameters: JsonObject;
}

export interface ModelRequest {
  model: string;
  messages: PromptMessage[];
  tools: ToolDefinition[];
  /** The model must answer in words. `tools` stays as it was, since a provider's cached prefix begins with it. */
  toolChoice?: "none";
}

export const earlierCalls = ({ messages }: Pick<ModelRequest, "messages">): Call[] =>
  messages.flatMap((message) => (message.role === "assistant" && message.calls) || []);

/** `retract` takes back all text so far: the request is tried again, or the text turned out to be reasoning. */
export type ModelEvent = { type: "text"; text: string } | { type: "retract" };

/** The code of the `ThreadlingError` for a request that exceeds the context window. */
export const OVERFLOW = "context-overflow";

/** The code for a request that may have been refused for its pictures. */
export const PICTURES_REFUSED = "model-vision";

/** The model stays down, is out of credit or times out, so a fallback should be tried. */
export class Outage extends ThreadlingError {}

/** The provider answered, and bills for it, but the reply is of no use. */
export class Unusable extends ThreadlingError {
  readonly usage: Usage;

  constructor(code: string, message: Text, remedy: Text, usage: Usage) {
    super(code, message, remedy);
    this.usage = usage;
  }
}

/** An overflow that the server did not report: it read only a part of the prompt. */
export class PromptCut extends Unusable {}

export interface Model {
  /**
   * Yields text as it arrives and returns the whole reply, after bounded retries. Equal requests are sent as equal
   * bytes. Throws the signal's reason when aborted, and otherwise only a `ThreadlingError`.
   */
  stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply>;
  /** Lets the next request reach the provider, though the model was being skipped after an outage. */
  stopSkipping?(): void;
  /** The server's real context window, once it has been found to cut prompts. */
  window?(): number | undefined;
  /** The usage with its `cost`, if the model has a price. */
  priced?(usage: Usage): Usage;
}

/** A model, its capabilities and its fallback. */
export interface ModelConfig {
  model: Model;
  modelId: string;
  /** As OpenTelemetry names it. For an unknown endpoint, the maker of its API. */
  provider: string;
  /** The endpoint's host name. */
  host?: string;
  vision: boolean;
  contextTokens: number;
  fallback?: ModelConfig;
}

/** Reads a stream to its end, and returns the whole reply. */
export async function replyOf(
  stream: AsyncGenerator<ModelEvent, Reply>,
  onEvent?: (event: ModelEvent) => void,
): Promise<Reply> {
  while (true) {
    const next = await stream.next();
    if (next.done) return next.value;
    onEvent?.(next.value);
  }
}
