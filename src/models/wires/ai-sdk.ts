// What Anthropic Messages and OpenAI Responses share: both come from the AI SDK's providers.
import { ReadableStream } from "node:stream/web";
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { isObject } from "../../agent/json.ts";
import type { Call, JsonObject, ModelRequest, PromptMessage } from "../../agent/model.ts";
import { idFrom } from "../../lib/ids.ts";
import { Interrupted } from "../failure.ts";
import type { Quirks } from "../quirks.ts";
import { normalise } from "../schema.ts";
import { type Connection, type Piece, safeName, tokenCount } from "../wire.ts";

export type SdkCall = LanguageModelV3CallOptions & { model: string };

/**
 * One block of a reply. Their order is kept, since a signature may cover it. Text and calls are stored in the history.
 */
interface Block {
  type: "reasoning" | "text" | "tool-call";
  text?: string;
  providerOptions?: SharedV3ProviderOptions;
}

type AssistantParts = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

export function toCall({ model, messages, tools, toolChoice }: ModelRequest, quirks: Quirks): SdkCall {
  return {
    model,
    prompt: messages.map((message) => toMessage(message, quirks)),
    toolChoice: toolChoice && { type: toolChoice },
    tools: tools.map(({ name, description, parameters }) => ({
      type: "function",
      name,
      description,
      inputSchema: normalise(parameters),
    })),
  };
}

/** A call id from another provider may be too long for these APIs, or hold characters that they refuse. */
const toId = (id: string): string => (/^[\w-]{1,64}$/.test(id) ? id : idFrom(id));

function toMessage(message: PromptMessage, quirks: Quirks): LanguageModelV3Message {
  const { role, text } = message;
  if (role === "system") return { role, content: text };
  if (role === "tool") {
    const output = { type: "text", value: text } as const;
    return { role, content: [{ type: "tool-result", toolCallId: toId(message.callId), toolName: "tool", output }] };
  }
  if (role === "user") {
    const files = (message.images ?? []).map(
      ({ type, base64 }) => ({ type: "file", mediaType: type, data: base64 }) as const,
    );
    return { role, content: [{ type: "text", text }, ...files] };
  }
  const blocks = quirks.has("no-reasoning") ? undefined : (message.replay?.blocks as Block[] | undefined);
  return { role, content: partsOf(text, message.calls ?? [], blocks ?? []) };
}

function partsOf(text: string, calls: Call[], blocks: Block[]): AssistantParts {
  const left = {
    text: text.trim() ? [{ type: "text", text } as const] : [],
    "tool-call": calls.map(
      ({ id, name, args }) =>
        ({ type: "tool-call", toolCallId: toId(id), toolName: safeName(name), input: args }) as const,
    ),
  };
  const placed = blocks.flatMap(({ type, text = "", providerOptions }): AssistantParts => {
    const part = type === "reasoning" ? { type, text } : left[type].shift();
    return part ? [{ ...part, providerOptions }] : [];
  });
  const parts = [...placed, ...left.text, ...left["tool-call"]];
  // Providers refuse a message that ends with reasoning.
  return parts.slice(0, parts.findLastIndex(({ type }) => type !== "reasoning") + 1);
}

/** The `fetch` for a provider. Each event has passed our limits and our check for errors before the SDK reads it. */
export const fetchThrough =
  (connection: Connection, mend = (event: JsonObject) => event): typeof fetch =>
  async (url, init = {}) => {
    const events = await connection.post(String(url), init);
    async function* framed(): AsyncGenerator<Uint8Array> {
      for await (const { json } of events) {
        if (isObject(json)) yield Buffer.from(`data: ${JSON.stringify(mend(json))}\n\n`);
      }
    }
    return new Response(ReadableStream.from(framed()), {
      headers: { "content-type": "text/event-stream" },
    });
  };

export async function* piecesFrom(model: LanguageModelV3, call: SdkCall): AsyncGenerator<Piece> {
  const blocks = new Map<string, Block>();
  /** By call: its name, and whether any of its arguments came in fragments. */
  const calls = new Map<string, { name: string; streamed?: boolean }>();

  function note(type: Block["type"], id: string, part: { providerMetadata?: SharedV3ProviderOptions }): Block {
    const block = blocks.get(`${type} ${id}`) ?? { type };
    blocks.set(`${type} ${id}`, block);
    if (part.providerMetadata) block.providerOptions = part.providerMetadata;
    return block;
  }

  function pieceOf(part: LanguageModelV3StreamPart): Piece {
    switch (part.type) {
      case "text-start":
      case "text-end":
        note("text", part.id, part);
        return {};
      case "text-delta":
        return { text: part.delta };
      case "reasoning-start":
      case "reasoning-end":
        note("reasoning", part.id, part);
        return {};
      case "reasoning-delta": {
        const block = note("reasoning", part.id, part);
        block.text = (block.text ?? "") + part.delta;
        return { reasoning: part.delta };
      }
      case "raw": {
        // The SDK skips the plain reasoning of open models, so the stream would seem to have stalled.
        const { type, delta } = Object(part.rawValue);
        return type === "response.reasoning_text.delta" ? { reasoning: String(delta) } : {};
      }
      case "tool-input-start":
        if (part.providerExecuted) return {};
        calls.set(part.id, { name: part.toolName });
        return { calls: [{ id: part.id, function: { name: part.toolName } }] };
      case "tool-input-delta": {
        const open = calls.get(part.id);
        if (!open || !part.delta) return {};
        open.streamed = true;
        return { calls: [{ id: part.id, function: { name: open.name, arguments: part.delta } }] };
      }
      case "tool-call": {
        if (part.providerExecuted) return {};
        const { toolCallId: id, toolName: name, input } = part;
        note("tool-call", id, part);
        // For a call without arguments the SDK makes up "{}", also where the output limit came first.
        return calls.get(id)?.streamed
          ? {}
          : { calls: [{ id, function: { name, arguments: input === "{}" ? "" : input } }] };
      }
      case "finish":
        return { ...ending(part), replay: replayOf([...blocks.values()]) };
      case "error":
        throw new Interrupted("cut");
      default:
        return {};
    }
  }

  for await (const part of (await model.doStream(call)).stream) yield pieceOf(part);
}

const replayOf = (blocks: Block[]): Piece["replay"] =>
  blocks.some((one) => one.providerOptions) ? { blocks } : undefined;

function ending({ finishReason: { unified, raw }, usage }: LanguageModelV3StreamPart & { type: "finish" }): Piece {
  const finishes: Record<typeof unified, Piece["finish"]> = {
    stop: "stop",
    "tool-calls": "stop",
    length: raw === "model_context_window_exceeded" ? "overflow" : "length",
    error: "error",
    // With no reason from the server, the model declined in its own words, and those are its answer.
    "content-filter": raw ? "filtered" : "stop",
    // A stream that just stops has no reason at all.
    other: raw ? "stop" : undefined,
  };
  const { inputTokens, outputTokens } = usage;
  return {
    finish: finishes[unified],
    usage: {
      input: tokenCount(inputTokens.total),
      output: tokenCount(outputTokens.total),
      cached: tokenCount(inputTokens.cacheRead),
      cacheWrite: tokenCount(inputTokens.cacheWrite),
    },
  };
}
