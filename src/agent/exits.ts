// The two tools with which the model ends a run. The loop answers them itself.
import { isRequest, type ResultEntry, resultFor, resultOf, type Step } from "./history.ts";
import type { Call, ToolDefinition } from "./model.ts";
import { isDenied, type ToolRule } from "./rules.ts";

export type Exit =
  /** A reply with text and no calls. */
  | { type: "answer" }
  /** A reply with no text and no calls. */
  | { type: "empty" }
  | { type: "complete"; summary: string }
  | { type: "question"; question: string; options: string[] };

const MAX_OPTIONS = 25;

export const EXIT_TOOLS: ToolDefinition[] = [
  {
    name: "task_complete",
    description: "End the task. The summary is posted as your answer. To mere thanks, give none.",
    parameters: { type: "object", properties: { summary: { type: "string" } } },
  },
  {
    name: "ask_question",
    description: "Ask the people in the thread and wait for their reply. Each option becomes a button.",
    parameters: {
      type: "object",
      properties: { question: { type: "string" }, options: { type: "array", items: { type: "string" } } },
      required: ["question"],
    },
  },
];

export const exitToolsUnder = (rules: readonly ToolRule[]): ToolDefinition[] =>
  EXIT_TOOLS.filter(({ name }) => !isDenied(rules, `builtin/${name}`));

export const isExitCall = (call: Call): boolean => EXIT_TOOLS.some(({ name }) => name === call.name);

const textOf = (value: unknown): string =>
  typeof value === "string" ? value.trim() : value == null ? "" : JSON.stringify(value);

const optionsOf = ({ args }: Call): string[] =>
  Array.isArray(args.options) ? [...new Set(args.options.map(textOf).filter(Boolean))] : [];

/** The result of an exit tool, given after the step's other calls have ended. Only an `ok` result ends the run. */
export function exitResult(step: Step, call: Call): ResultEntry {
  const failed = (why: string): ResultEntry => resultFor(call, "failed", `Not run: ${why}`);
  const skipped = (why: string): ResultEntry => resultFor(call, "not-run", `Not run: ${why}`);
  const others = step.reply.calls.filter((other) => other !== call);
  if (call.problem) return failed(call.problem);
  if (step.after.some(isRequest)) return skipped("read the new message first.");
  if (exitOf(step)) return skipped("another call of this step ended the turn.");

  if (call.name === "ask_question") {
    if (!textOf(call.args.question)) return failed("give the question as `question`.");
    if (optionsOf(call).length > MAX_OPTIONS) return failed(`at most ${MAX_OPTIONS} options.`);
    return resultFor(call, "ok", "The question was posted.");
  }
  if (others.some((other) => other.name === "ask_question")) return skipped("a question is open.");
  if (others.some((other) => !isExitCall(other) && resultOf(step, other)?.outcome !== "ok")) {
    return skipped("another call of this step did not succeed.");
  }
  return resultFor(call, "ok", "The task is complete.");
}

/** How a step ends the run, if it does. */
export function exitOf(step: Step | undefined): Exit | undefined {
  if (!step) return undefined;
  const { calls, text, aside } = step.reply;
  if (!calls.length) return aside ? { type: "complete", summary: "" } : { type: text.trim() ? "answer" : "empty" };
  const call = calls.find((candidate) => isExitCall(candidate) && resultOf(step, candidate)?.outcome === "ok");
  if (!call) return undefined;
  return call.name === "ask_question"
    ? { type: "question", question: textOf(call.args.question), options: optionsOf(call) }
    : { type: "complete", summary: textOf(call.args.summary) };
}
