import { setImmediate as yieldTurn } from "node:timers/promises";
import type { JsonObject, ModelEvent, ModelRequest, Reply, Usage } from "../agent/model.ts";
import { head } from "../util/text.ts";
import { CallCollector, type CallDelta } from "./calls.ts";
import { Interrupted } from "./failure.ts";
import type { Quirk } from "./request.ts";
import { ThinkFilter } from "./think.ts";

interface Delta {
  content?: string | { type?: string; text?: string }[] | null;
  refusal?: unknown;
  reasoning?: unknown;
  reasoning_content?: unknown;
  extra_content?: unknown;
  tool_calls?: CallDelta[] | null;
}

/** A stream's chunk as providers really send it: any part may be missing. */
export type Chunk = {
  choices?: { delta?: Delta | null; finish_reason?: string | null }[] | null;
  usage?: { prompt_tokens?: unknown; completion_tokens?: unknown } | null;
} | null;

const CHARS_PER_TURN = 64 * 1024;
const CHARS_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1000;

/** False for the chunks that a server sends before the model has produced anything, or only to keep the line open. */
export function hasOutput(chunk: Chunk): boolean {
  const delta = chunk?.choices?.[0]?.delta ?? {};
  return Boolean(delta.content || delta.reasoning || delta.reasoning_content || delta.tool_calls?.length);
}

/** Assembles one reply from its chunks. */
export class ReplyReader {
  readonly #request: ModelRequest;
  readonly #think: ThinkFilter;
  readonly #calls: CallCollector;
  readonly #replay: JsonObject = {};
  #usage: Partial<Usage> = {};
  #outputChars = 0;
  #finish: string | undefined;

  constructor(request: ModelRequest, quirks: ReadonlySet<Quirk>) {
    this.#request = request;
    this.#think = new ThinkFilter(quirks.has("unopened-think"));
    this.#calls = new CallCollector(request);
  }

  get hasShownText(): boolean {
    return this.#think.text !== "";
  }

  /** What this reply showed about its model. */
  get quirks(): Quirk[] {
    return this.#think.sawUnopened ? ["unopened-think"] : [];
  }

  async *read(chunks: AsyncIterable<Chunk>): AsyncGenerator<ModelEvent, Reply> {
    for await (const chunk of chunks) {
      for (let rest = this.#take(chunk); rest; ) {
        const text = rest.length > CHARS_PER_TURN ? head(rest, CHARS_PER_TURN) : rest;
        for (const event of this.#think.push(text)) yield event;
        rest = rest.slice(text.length);
        if (rest) await yieldTurn();
      }
    }
    if (!this.#finish || ["error", "abort"].includes(this.#finish)) throw new Interrupted("cut");
    if (this.#finish === "content_filter") throw new Interrupted("filtered");
    const truncated = ["length", "model_length", "max_tokens"].includes(this.#finish);
    yield* this.#think.end(truncated);
    return {
      text: this.#think.text,
      calls: await this.#calls.finish(truncated),
      usage: this.#countUsage(),
      ...(truncated && { truncated }),
      ...(Object.keys(this.#replay).length > 0 && { replay: this.#replay }),
    };
  }

  /** Returns the text in the chunk, and keeps all else. */
  #take(chunk: Chunk): string {
    if (chunk?.usage) {
      this.#usage = { input: count(chunk.usage.prompt_tokens), output: count(chunk.usage.completion_tokens) };
    }
    const choice = chunk?.choices?.[0];
    const delta = choice?.delta ?? {};
    this.#finish = choice?.finish_reason || this.#finish;
    for (const field of ["reasoning", "reasoning_content"] as const) {
      const text = delta[field];
      if (typeof text !== "string" || !text) continue;
      this.#replay[field] = `${this.#replay[field] ?? ""}${text}`;
      this.#outputChars += text.length;
      this.#think.mayClose = false;
    }
    if (delta.extra_content) this.#replay.extra_content = delta.extra_content;
    for (const call of delta.tool_calls ?? []) {
      this.#calls.add(call);
      this.#outputChars += `${call.function?.name ?? ""}${call.function?.arguments ?? ""}`.length;
    }
    const text = textOf(delta);
    this.#outputChars += text.length;
    return text;
  }

  #countUsage(): Usage {
    const { input, output } = this.#usage;
    if (input && output !== undefined) return { input, output };
    return {
      input: input || estimateInput(this.#request),
      output: output || Math.ceil(this.#outputChars / CHARS_PER_TOKEN),
      estimated: true,
    };
  }
}

const count = (value: unknown): number | undefined =>
  typeof value === "number" && value >= 0 ? Math.round(value) : undefined;

/** Mistral sends a list of parts, with its reasoning among them. */
function textOf({ content, refusal }: Delta): string {
  if (Array.isArray(content)) return content.map((part) => (part.type === "text" && part.text) || "").join("");
  return String(content || refusal || "");
}

function estimateInput({ messages, tools }: ModelRequest): number {
  const images = messages.flatMap((message) => (message.role === "user" && message.images) || []);
  const text = JSON.stringify([messages.map((message) => ({ ...message, images: undefined })), tools]);
  return Math.ceil(text.length / CHARS_PER_TOKEN) + images.length * TOKENS_PER_IMAGE;
}
