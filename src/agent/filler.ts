// Strict providers need an assistant message between a tool's result and a user's message, so the prompt contains
// filler messages. Small models copy a filler as their answer.
import { closingText, type Entry } from "./history.ts";
import type { ModelEvent, Reply } from "./model.ts";

export const FILLERS = { midTask: "(working)", noAnswer: "(no answer)" };

export const NO_ANSWER: Entry = {
  kind: "notice",
  text: "Go on with the request. Call a tool, or write your answer in full sentences.",
};

/**
 * Every filler that this history's prompt may hold, including the text in parentheses that closes a run without an
 * answer.
 */
export function fillersIn(history: readonly Entry[]): string[] {
  const closings = history.flatMap((entry) => (entry.kind === "ended" && closingText(entry)) || []);
  return [...Object.values(FILLERS), ...closings.filter((text) => /^\(.*\)$/.test(text))];
}

/** Holds streamed text back while it could be a filler, and removes a filler. `copied`: the reply had nothing else. */
export async function* withoutFiller(
  stream: AsyncGenerator<ModelEvent, Reply>,
  fillers: string[],
): AsyncGenerator<ModelEvent, { reply: Reply; copied: boolean }> {
  let reply: Reply | undefined;
  async function* events(): AsyncGenerator<ModelEvent> {
    reply = yield* stream;
  }
  let held: string | undefined = "";
  for await (const event of events()) {
    if (event.type === "retract") held = "";
    if (event.type === "retract" || held === undefined) {
      yield event;
      continue;
    }
    const text: string = held + event.text;
    held = fillers.some((filler) => filler.startsWith(text.trim())) ? text : undefined;
    if (held === undefined) yield { type: "text", text };
  }
  const whole = reply as Reply;
  if (fillers.includes(whole.text.trim())) return { reply: { ...whole, text: "" }, copied: !whole.calls.length };
  if (held) yield { type: "text", text: held };
  return { reply: whole, copied: false };
}
