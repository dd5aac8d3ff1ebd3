// Some servers refuse or ignore `tool_choice: "none"`. Their model is then sent no tools, and no calls to imitate.
import type { ModelRequest, PromptMessage } from "../agent/model.ts";
import { inert, tag } from "../agent/prompt.ts";

/** The results become text of the user's turn, since providers refuse calls in a request that has no tools. */
export function withoutTools({ model, messages }: ModelRequest): ModelRequest {
  const calls = new Map(messages.flatMap((one) => (one.role === "assistant" && one.calls) || []).map((c) => [c.id, c]));
  function plain(message: PromptMessage): PromptMessage[] {
    if (message.role === "assistant") return message.calls?.length ? [] : [{ role: "assistant", text: message.text }];
    if (message.role !== "tool") return [message];
    const { text, callId, notices = "" } = message;
    const call = calls.get(callId);
    const result = `${call?.name} ${JSON.stringify(call?.args)} gave:\n${text.slice(0, text.length - notices.length)}`;
    return [{ role: "user", text: tag("result", {}, inert(result)) + notices }];
  }

  const merged: PromptMessage[] = [];
  for (const message of messages.flatMap(plain)) {
    const last = merged.at(-1);
    if (last?.role !== "user" || message.role !== "user") merged.push({ ...message });
    else {
      last.text += `\n${message.text}`;
      last.images = [...(last.images ?? []), ...(message.images ?? [])];
    }
  }
  return { model, messages: merged, tools: [] };
}
