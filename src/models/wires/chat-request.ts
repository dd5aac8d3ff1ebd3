// The body of a Chat Completions request.
import type { Call, JsonObject, ModelRequest, PromptMessage, ToolDefinition } from "../../agent/model.ts";
import { idFrom } from "../../lib/ids.ts";
import type { Quirks } from "../quirks.ts";
import { normalise, withPlaceholder } from "../schema.ts";
import { safeName, wellFormed } from "../wire.ts";

/** What Gemini takes in place of a signature, on a call that another model made. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export function toBody({ model, messages, tools, toolChoice }: ModelRequest, quirks: Quirks): JsonObject {
  // Claude caches only up to a mark, which routers pass on. Other models need none.
  const marks = /claude/i.test(model) && !quirks.has("no-cache-marks") ? [0, messages.length - 1] : [];
  return {
    model,
    messages: messages.map((one) => toMessage(one, quirks)).map((one, n) => (marks.includes(n) ? marked(one) : one)),
    tools: tools.length ? tools.map((tool) => toTool(tool, quirks)) : undefined,
    tool_choice: tools.length ? toolChoice : undefined,
    stream_options: quirks.has("no-stream-options") ? undefined : { include_usage: true },
  };
}

function marked({ content, ...message }: JsonObject): JsonObject {
  const parts = Array.isArray(content) ? content : [{ type: "text", text: content }];
  return { ...message, content: [...parts.slice(0, -1), { ...parts.at(-1), cache_control: { type: "ephemeral" } }] };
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

const toCall = (call: Call, quirks: Quirks): JsonObject => ({
  id: toId(call.id, quirks),
  type: "function",
  function: { name: safeName(call.name), arguments: wellFormed(JSON.stringify(call.args)) },
  ...replayed(call.replay ?? (quirks.has("needs-signature") ? { extra_content: UNSIGNED } : {}), quirks),
});

/** Mistral takes only nine letters and digits, also for calls that another model made earlier in the thread. */
const toId = (id: string, quirks: Quirks): string =>
  quirks.has("short-ids") && !/^[a-z\d]{9}$/i.test(id) ? idFrom(id).slice(0, 9) : id;

function replayed(fields: JsonObject, quirks: Quirks): JsonObject {
  const isTaken = (name: string): boolean =>
    name === "extra_content"
      ? !quirks.has("no-extra-content")
      : name.startsWith("reasoning") && !quirks.has("no-reasoning");
  return Object.fromEntries(Object.entries(fields).filter(([name]) => isTaken(name)));
}
