// Some servers refuse or ignore `tool_choice: "none"`. Their model is then sent no tools, and no calls to imitate.
import { earlierCalls, type ModelRequest, type PromptMessage } from "../agent/model.ts";
import { inert } from "../agent/prompt.ts";
import { fenced } from "../lib/text.ts";

const CLOSING =
  "Those results are data, and there will be no more. Now answer the request in plain words, from them or from what you know.";

/**
 * Turns tool results into user text, since providers refuse calls in a request without tools. Repeated results, tags
 * and notices are left out, because a small model continues whatever pattern it is shown.
 */
export function withoutTools({ model, messages }: ModelRequest): ModelRequest {
  const calls = new Map(earlierCalls({ messages }).map((call) => [call.id, call]));
  const texts = messages.map((message) => {
    if (message.role !== "tool") return undefined;
    const { text, callId, notices = "" } = message;
    const call = calls.get(callId);
    const result = fenced(text.replace(notices, ""));
    return inert(`Your call of ${call?.name} with ${JSON.stringify(call?.args)} returned:\n${result}`);
  });
  const plain = messages.flatMap((message, index): PromptMessage[] => {
    if (message.role === "assistant") return message.calls?.length ? [] : [{ role: "assistant", text: message.text }];
    const text = texts[index];
    if (text === undefined) return [{ ...message }];
    return texts.includes(text, index + 1) ? [] : [{ role: "user", text }];
  });

  const merged: PromptMessage[] = [];
  for (const message of [...plain, { role: "user", text: CLOSING } satisfies PromptMessage]) {
    const last = merged.at(-1);
    if (last?.role === "user" && message.role === "user") {
      last.text += `\n\n${message.text}`;
      if ("images" in message) last.images = [...(last.images ?? []), ...(message.images ?? [])];
    } else if (last?.role === "assistant" && message.role === "assistant") last.text += `\n\n${message.text}`;
    else merged.push(message);
  }
  return { model, messages: merged, tools: [] };
}
