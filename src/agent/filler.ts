// Strict providers need an assistant's message before each person's, so the prompt has fillers. Small models copy them.
import { closingText, type Entry } from "./history.ts";
import type { ModelEvent, Reply } from "./model.ts";

export const FILLERS = { midTask: "(working)", noAnswer: "(no answer)" };

export const NO_ANSWER: Entry = {
  kind: "notice",
  text: "Go on with the request. Call a tool, or write your answer in full sentences.",
};

/** Every filler that this history's prompt may hold. Where a run ended without words, they are in parentheses. */
export function fillersIn(history: readonly Entry[]): string[] {
  const closings = history.flatMap((entry) => (entry.kind === "ended" && closingText(entry)) || []);
  return [...Object.values(FILLERS), ...closings.filter((text) => /^\(.*\)$/.test(text))];
}

/** Holds text back while it may be a filler, and removes it if it is. `copied`: nothing else is left of the reply. */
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
