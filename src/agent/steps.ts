import type { Entry, Outcome, ReplyEntry, ResultEntry } from "./history.ts";
import type { Call } from "./model.ts";

/** One reply of the model, with all that followed before the next. */
export interface Step {
  reply: ReplyEntry;
  after: Entry[];
}

export function stepsOf(history: readonly Entry[]): Step[] {
  const steps: Step[] = [];
  for (const entry of history) {
    if (entry.kind === "reply") steps.push({ reply: entry, after: [] });
    else steps.at(-1)?.after.push(entry);
  }
  return steps;
}

/** The newest step, unless a run ended with it. */
export function openStep(history: readonly Entry[]): Step | undefined {
  const from = history.findLastIndex((entry) => entry.kind === "reply" || entry.kind === "ended");
  return from < 0 ? undefined : stepsOf(history.slice(from))[0];
}

export const sinceLastEnd = (history: readonly Entry[]): Entry[] =>
  history.slice(history.findLastIndex(({ kind }) => kind === "ended") + 1);

export const resultOf = (step: Step, call: Call): ResultEntry | undefined =>
  step.after.find((entry): entry is ResultEntry => entry.kind === "result" && entry.callId === call.id);

export const resultFor = (call: Call, outcome: Outcome, text: string): ResultEntry => ({
  kind: "result",
  callId: call.id,
  outcome,
  text,
});

/** The record of the call's start, if it may have reached its server. */
export function startOf(step: Step, call: Call): Extract<Entry, { kind: "started" }> | undefined {
  const last = step.after.findLast(
    (entry) => (entry.kind === "started" || entry.kind === "unsent") && entry.callId === call.id,
  );
  return last?.kind === "started" ? last : undefined;
}

export function unsettled({ reply, after }: Step): Call[] {
  const settled = new Set(after.map((entry) => entry.kind === "result" && entry.callId));
  return reply.calls.filter(({ id }) => !settled.has(id));
}

export const isRequest = (entry: Entry): boolean => entry.kind === "message" && entry.request;

/** Tools that end a run. They have no effect of their own, so they get no line in the thread. */
export const isExitCall = (call: Call): boolean => call.name === "task_complete" || call.name === "ask_question";
