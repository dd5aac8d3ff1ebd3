import type { Call, JsonObject, ModelRequest, PromptMessage, ToolDefinition } from "../agent/model.ts";
import { idFrom } from "../util/ids.ts";
import { normalise, withPlaceholder } from "./schema.ts";

/** Ways in which a server may want its requests changed, each with the words by which its refusal says so. */
const REFUSALS = {
  "no-stream-options": /stream_options|include_usage/,
  "needs-reasoning": /missing\W{1,3}reasoning_content|reasoning_content.{0,80}(is missing|passed back)/i,
  "no-reasoning": /reasoning/,
  "no-extra-content": /extra_content/,
  "short-ids": /tool.call.id/i,
  "needs-a-property": /properties.{0,80}(non-empty|empty)|(empty|missing) properties/i,
};

/** How a model departs from the usual API. `unopened-think`: its reasoning has a closing tag only. */
export type Quirk = keyof typeof REFUSALS | "unopened-think";
type Quirks = ReadonlySet<Quirk>;

/** Replaces half surrogate pairs, which `JSON.stringify` writes as escapes and strict parsers refuse. */
export const wellFormed = (json: string): string =>
  json.includes("\\ud") ? json.replace(/(\\\\)|\\ud[89a-f][\da-f]{2}/g, (_, slashes) => slashes ?? "\ufffd") : json;

export function toBody({ model, messages, tools }: ModelRequest, quirks: Quirks): JsonObject {
  return {
    model,
    messages: messages.map((message) => toMessage(message, quirks)),
    tools: tools.length ? tools.map((tool) => toTool(tool, quirks)) : undefined,
    stream_options: quirks.has("no-stream-options") ? undefined : { include_usage: true },
  };
}

/** The quirks with one more that the refusal points to, if that changes the request. */
export function adapt(request: ModelRequest, quirks: Quirks, refusal: string): Quirks | undefined {
  const refused = JSON.stringify(toBody(request, quirks));
  return Object.entries(REFUSALS)
    .filter(([, words]) => words.test(refusal))
    .map(([quirk]) => new Set([...quirks, quirk as Quirk]))
    .find((adapted) => JSON.stringify(toBody(request, adapted)) !== refused);
}

function toTool({ name, description, parameters }: ToolDefinition, quirks: Quirks): JsonObject {
  const schema = normalise(parameters);
  return {
    type: "function",
    function: { name, description, parameters: quirks.has("needs-a-property") ? withPlaceholder(schema) : schema },
  };
}

function toMessage(message: PromptMessage, quirks: Quirks): JsonObject {
  const { role, text } = message;
  if (role === "tool") return { role, tool_call_id: toId(message.callId, quirks), content: text };
  if (role === "assistant") {
    const calls = message.calls?.length ? message.calls.map((call) => toCall(call, quirks)) : undefined;
    const demanded = quirks.has("needs-reasoning") ? { reasoning_content: "" } : {};
    return { role, content: text, tool_calls: calls, ...replayed({ ...demanded, ...message.replay }, quirks) };
  }
  if (role === "system" || !message.images?.length) return { role, content: text };
  const pictures = message.images.map(({ type, base64 }) => ({
    type: "image_url",
    image_url: { url: `data:${type};base64,${base64}` },
  }));
  return { role, content: text ? [{ type: "text", text }, ...pictures] : pictures };
}

function toCall(call: Call, quirks: Quirks): JsonObject {
  // A name that the model made up would otherwise have every later request refused.
  const name = call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
  return {
    id: toId(call.id, quirks),
    type: "function",
    function: { name, arguments: wellFormed(JSON.stringify(call.args)) },
    ...replayed(call.replay ?? {}, quirks),
  };
}

/** Mistral takes only nine letters and digits, also for calls that another model made earlier in the thread. */
const toId = (id: string, quirks: Quirks): string =>
  quirks.has("short-ids") && !/^[a-z\d]{9}$/i.test(id) ? idFrom(id).slice(0, 9) : id;

function replayed(fields: JsonObject, quirks: Quirks): JsonObject {
  const isRefused = (name: string): boolean =>
    quirks.has(name.startsWith("reasoning") ? "no-reasoning" : "no-extra-content");
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !isRefused(name)));
}
