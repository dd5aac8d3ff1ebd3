// A sub-task is a conversation of its own, which one call of its parent starts and whose end is that call's result.
// This file has all that passes between the two. The bot stores a sub-task as a thread, and `Agent` keeps it in memory.
import { ThreadlingError } from "../lib/errors.ts";
import { LIMITS } from "../lib/limits.ts";
import { clip } from "../lib/text.ts";
import { localTime } from "../lib/time.ts";
import { exitOf, isExitCall } from "./exits.ts";
import { changedNothing, type MessageEntry, named, resultOf, type Step, startOf, stepsOf } from "./history.ts";
import { humanIn } from "./scope.ts";
import type { Session, SessionState } from "./session.ts";
import type { Held, Source } from "./sources.ts";
import type { ToolResult } from "./tool.ts";

export interface Subtask {
  /** All that the sub-task is told of its parent's conversation. */
  prompt: string;
  /** A name from `agents`. The sub-task takes its prompt, and keeps only the tools that both agents have. */
  agent?: string;
}

/** How much of an unfinished sub-task its parent reads. */
const PARTIAL = { calls: 30, argsChars: 200, resultChars: 400, textChars: 4000 };

/** Why a sub-task has no answer, by its outcome. */
const REASONS: Record<string, string> = {
  limit: "it reached its step limit",
  question: "it has a question, and can ask nobody",
  error: "it met an error",
  stopped: "it was stopped",
  lapsed: "nobody approved its call in time",
  refused: "the person who started the task no longer has access",
};

function refuse(message: string, remedy: string): never {
  throw new ThreadlingError("subtask", message, remedy);
}

/** `open` counts the parent's sub-tasks that have not ended. `agents` holds the names that may be given. */
export function assertMayStart({ scope }: Session, given: Subtask, open: number, agents: readonly string[]): void {
  if (typeof given?.prompt !== "string" || !given.prompt.trim())
    refuse("The sub-task has no text.", "Say what it should do.");
  if (scope.parent) refuse("A sub-task cannot delegate.", "Do this part yourself.");
  if (given.agent !== undefined && !agents.includes(given.agent)) {
    const others = agents.length ? `, or give one of: ${agents.join(", ")}` : "";
    refuse(`There is no agent named ${given.agent}.`, `Leave \`agent\` out${others}.`);
  }
  if (open >= LIMITS.subtasks)
    refuse(`Not started: at most ${LIMITS.subtasks} sub-tasks run at once.`, "Delegate it again in your next step.");
}

/** The sources of a text that the model has just written, given the authors and marks that it had in view. */
function sourcesOfWriting({ scope, history, offset = 0 }: Session, held: readonly Held[]): Source[] {
  const seen = { thread: scope.thread, seq: offset + history.length };
  // The source with only `seen` lets an erasure reach the text even if it has no author or mark.
  return [{ seen }, ...held.map(({ at: _, ...source }) => ({ ...source, seen }))];
}

/**
 * A new sub-task's state and first entry. Store both directly, and not through `append`, which would count the parent's
 * sources as new text. The state has the parent's sources and clock, so the parent's grants apply here too.
 */
export function openSubtask(parent: Session, prompt: string): { state: SessionState; entry: MessageEntry } {
  const { sources = [], clock, instructed } = parent.state;
  const { person } = parent.scope;
  return {
    state: { steps: 0, clock, sources: structuredClone(sources), instructed },
    entry: {
      kind: "message",
      author: named(person),
      sent: localTime(Date.now(), person.timezone),
      request: true,
      delegated: true,
      ...(!humanIn(parent.scope) && { configured: true }),
      text: prompt,
      sources: sourcesOfWriting(parent, sources),
    },
  };
}

/** What the parent's call returns. `outcome` is `answered` or a key of `REASONS`, and `since` the parent's clock. */
export function subtaskResult(session: Session, outcome: string, since = 0): ToolResult {
  const { history, state } = session;
  const steps = stepsOf(history);
  // The parent holds the older sources already. Passing them back would count as new words, and end its grants.
  const learned = (state.sources ?? []).filter(({ at }) => at >= since);
  const isWhole = !session.offset;
  const common = { sources: sourcesOfWriting(session, learned), unchanged: isWhole && changedNothing(history) };
  const last = steps.at(-1);
  const exit = exitOf(last);
  if (outcome === "answered") {
    const parts = new Set([last?.reply.text.trim(), exit?.type === "complete" && exit.summary]);
    if (last?.reply.truncated) parts.add("(The sub-task reached the model's output limit here.)");
    const text = [...parts].filter(Boolean).join("\n\n") || "The sub-task ended with nothing to report.";
    return { outcome: "ok", text, ...common };
  }
  const error = history.findLast((entry) => entry.kind === "ended")?.error;
  const parts = [
    `The sub-task did not finish: ${REASONS[outcome] ?? "it was ended"}. Use what it has so far, and do not repeat its changes.`,
    error && `The error: ${error.message}`,
    exit?.type === "question" && `Its question: ${[exit.question, ...exit.options].join("\n- ")}`,
    history.findLast((entry) => entry.kind === "summary")?.text,
    ...describeCalls(steps),
    clip(steps.findLast(({ reply }) => reply.text.trim())?.reply.text ?? "", PARTIAL.textChars),
  ];
  return { outcome: "failed", text: parts.filter(Boolean).join("\n\n"), ...common };
}

/** Every call that may have changed something, and the newest of the others. */
function describeCalls(steps: Step[]): string[] {
  const calls = steps.flatMap((step) => step.reply.calls.flatMap((call) => (isExitCall(call) ? [] : { step, call })));
  return calls
    .filter(({ step, call }, n) => n >= calls.length - PARTIAL.calls || startOf(step, call)?.readOnly === false)
    .map(({ step, call }) => {
      const { outcome = "not-run", text = "" } = resultOf(step, call) ?? {};
      const args = clip(JSON.stringify(call.args), PARTIAL.argsChars);
      return `It called ${call.name} ${args} (${outcome}): ${clip(text, PARTIAL.resultChars)}`;
    });
}
