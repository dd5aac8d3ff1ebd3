// Signed and encrypted reasoning must go back to the model that wrote it, and to no other.
import type { ModelRequest, PromptMessage, Reply } from "../agent/model.ts";
import { idFrom } from "../lib/ids.ts";
import type { Quirks } from "./quirks.ts";
import type { ModelSettings } from "./settings.ts";

export const originOf = (model: string, { api = "chat", endpointUrl, provider }: ModelSettings): string =>
  idFrom(api, endpointUrl ?? provider ?? "", model).slice(0, 8);

/**
 * Records which model wrote the reply's reasoning. `afresh` records that all earlier reasoning was refused, so that
 * later requests omit it too. That happens after a compaction, if a model's signatures cover the whole conversation.
 */
export function withOrigin(reply: Reply, origin: string, quirks: Quirks): Reply {
  const afresh = quirks.has("stale-reasoning");
  if (!afresh && !reply.replay && !reply.calls.some((call) => call.replay)) return reply;
  return { ...reply, replay: { ...reply.replay, origin, ...(afresh && { afresh }) } };
}

/**
 * Removes reasoning that another model produced, or that was refused. Reasoning from an older store has no origin, and
 * is kept.
 */
export function withOwnReasoning(request: ModelRequest, origin: string, quirks: Quirks): ModelRequest {
  const { messages } = request;
  const from = quirks.has("stale-reasoning")
    ? messages.length
    : messages.findLastIndex((one) => one.role === "assistant" && one.replay?.afresh && one.replay.origin === origin);
  const own = (message: PromptMessage, index: number): PromptMessage => {
    if (message.role !== "assistant" || (index >= from && (message.replay?.origin ?? origin) === origin))
      return message;
    return { role: "assistant", text: message.text, calls: message.calls?.map(({ replay: _, ...call }) => call) };
  };
  return { ...request, messages: messages.map(own) };
}
