// Chat Completions, through Hugging Face's client.
import { chatCompletionStream } from "@huggingface/inference";
import { isObject } from "../../agent/json.ts";
import type { JsonObject, Usage } from "../../agent/model.ts";
import type { CallDelta } from "../calls.ts";
import type { ModelSettings } from "../settings.ts";
import { type Connection, type Piece, tokenCount, type Wire } from "../wire.ts";
import { toBody } from "./chat-request.ts";

interface Delta {
  content?: string | { type?: string; text?: string }[] | null;
  refusal?: unknown;
  reasoning?: unknown;
  reasoning_content?: unknown;
  reasoning_details?: unknown;
  extra_content?: unknown;
  tool_calls?: CallDelta[] | null;
}

/** A stream's chunk as providers really send it: any part may be missing. */
interface Chunk {
  choices?: { delta?: Delta | null; finish_reason?: string | null }[] | null;
  usage?: JsonObject | null;
  x_groq?: { usage?: JsonObject | null } | null;
}

type Events = Awaited<ReturnType<Connection["post"]>> | never[];

const FINISHES = new Map<string, Piece["finish"]>([
  ...["length", "model_length", "max_tokens"].map((reason) => [reason, "length"] as const),
  ...["error", "abort"].map((reason) => [reason, "error"] as const),
  ["model_context_window_exceeded", "overflow"],
  ["content_filter", "filtered"],
]);

export const wire: Wire<JsonObject> = {
  path: "/chat/completions",
  prepare: (request, { maxOutputTokens }, quirks) => ({
    call: toBody(request, quirks),
    fields: {
      ...(maxOutputTokens && {
        [quirks.has("max-completion-tokens") ? "max_completion_tokens" : "max_tokens"]: maxOutputTokens,
      }),
      // OpenAI's newer models take tools on this API only with their reasoning off.
      ...(quirks.has("no-effort") && { reasoning_effort: "none" }),
    },
  }),
  async *stream(body, settings, connection) {
    yield* piecesOf(await request(body, settings, connection));
  },
};

/**
 * Uses the client only to send the request. Its stream parser is quadratic in a line's length, so it gets an empty
 * stream.
 */
async function request(body: JsonObject, settings: ModelSettings, connection: Connection): Promise<Events> {
  const { apiKey: accessToken = "", endpointUrl, provider } = settings;
  const args = { accessToken, endpointUrl, ...body, provider } as Parameters<typeof chatCompletionStream>[0];
  let events: Events = [];
  const fetch: typeof globalThis.fetch = async (url, init = {}) => {
    // The request without a body asks the Hub which providers serve the model.
    if (!init.body) return connection.get(String(url), init);
    events = await connection.post(String(url), init);
    return new Response(null, { headers: { "content-type": "text/event-stream" } });
  };
  // By default, the client retries a 503 for ever and without a delay.
  await chatCompletionStream(args, { fetch, retry_on_error: false }).next();
  return events;
}

async function* piecesOf(events: Events): AsyncGenerator<Piece> {
  const replay: JsonObject = {};
  const details: JsonObject[] = [];
  let [hasOutput, finish]: [boolean, Piece["finish"]] = [false, undefined];
  for await (const { data, json } of events) {
    if (data === "[DONE]") {
      // Some servers end a whole answer without a reason.
      if (hasOutput) finish ??= "stop";
      break;
    }
    const { choices, usage, x_groq }: Chunk = Object(json);
    const delta = choices?.[0]?.delta ?? {};
    const reason = choices?.[0]?.finish_reason;
    if (reason) finish = FINISHES.get(reason) ?? "stop";
    let reasoning = "";
    for (const field of ["reasoning", "reasoning_content"] as const) {
      const text = delta[field];
      if (typeof text !== "string" || !text) continue;
      replay[field] = `${replay[field] ?? ""}${text}`;
      reasoning = text;
    }
    for (const detail of [delta.reasoning_details].flat().filter(isObject)) addDetail(details, detail);
    if (delta.extra_content) replay.extra_content = delta.extra_content;
    const piece = { text: textOf(delta), reasoning: reasoning || thoughtsIn(delta), calls: delta.tool_calls ?? [] };
    hasOutput ||= piece.text !== "" || piece.calls.length > 0;
    yield { ...piece, usage: usageOf(usage ?? x_groq?.usage) };
  }
  // `reasoning_details` includes the plain reasoning, and a router accepts only one of the two.
  const { reasoning: _, ...others } = replay;
  yield { finish, replay: details.length ? { ...others, reasoning_details: details } : replay };
}

/**
 * Merges fragments. A router streams a block of reasoning with its signature last, and accepts only whole blocks back.
 */
function addDetail(details: JsonObject[], detail: JsonObject): void {
  const last = details.at(-1);
  const goesOn = last && last.type === detail.type && last.index === detail.index && !last.signature && !last.data;
  if (!goesOn) return void details.push({ ...detail });
  for (const [key, value] of Object.entries(detail)) {
    if (value) last[key] = key === "text" || key === "summary" ? `${last[key] ?? ""}${value}` : value;
  }
}

/** Mistral sends a list of parts, with its reasoning among them. */
function textOf({ content, refusal }: Delta): string {
  if (Array.isArray(content)) return content.map((part) => (part?.type === "text" && part.text) || "").join("");
  return String(content || refusal || "");
}

/** The reasoning in `reasoning_details` or in Mistral's content parts. It shows that the stream has not stalled. */
function thoughtsIn({ content, reasoning_details }: Delta): string {
  const parts = [reasoning_details, [content].flat().map((part) => Object(part).thinking)].flat(2).filter(isObject);
  return parts.map(({ text, summary }) => text ?? summary ?? "").join("");
}

function usageOf(usage: JsonObject | null | undefined): Partial<Usage> | undefined {
  if (!usage) return undefined;
  const [input, output] = [tokenCount(usage.prompt_tokens), tokenCount(usage.completion_tokens)];
  // xAI and Gemini count reasoning only in the total.
  const rest = (tokenCount(usage.total_tokens) ?? 0) - (input ?? Number.POSITIVE_INFINITY);
  const details = Object(usage.prompt_tokens_details);
  const cached = tokenCount(details.cached_tokens ?? usage.prompt_cache_hit_tokens);
  const cacheWrite = tokenCount(details.cache_write_tokens ?? usage.cache_creation_input_tokens);
  return { input, output: rest > (output ?? 0) ? rest : output, cached, cacheWrite };
}
