import type { Exit } from "./agent.ts";
import type { ResultEntry } from "./history.ts";
import type { Call, ToolDefinition } from "./model.ts";
import { isExitCall } from "./steps.ts";
import { isRequest, resultFor, resultOf, type Step } from "./history.ts";

const MAX_OPTIONS = 25;

export const EXIT_TOOLS: ToolDefinition[] = [
  {
    name: "task_complete",
    description: "End the task. The summary is posted as your answer.",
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

const textOf = (value: unknown): string =>
  typeof value === "string" ? value.trim() : value == null ? "" : JSON.stringify(value);

const optionsOf = ({ args }: Call): string[] =>
  Array.isArray(args.options) ? [...new Set(args.options.map(textOf).filter(Boolean))] : [];

/** The result of an exit tool, once the step's other calls have theirs. Only one that is `ok` ends the run. */
export function settleExit(step: Step, call: Call): ResultEntry {
  const others = step.reply.calls.filter((other) => other !== call);
  if (call.problem) return resultFor(call, "failed", `Not run: ${call.problem}`);
  if (step.after.some(isRequest)) return resultFor(call, "not-run", "Not run: read the new message first.");
  if (exitOf(step)) return resultFor(call, "not-run", "Not run: another call of this step ended the turn.");

  if (call.name === "ask_question") {
    if (!textOf(call.args.question)) return resultFor(call, "failed", "Not run: give the question as `question`.");
    if (optionsOf(call).length > MAX_OPTIONS)
      return resultFor(call, "failed", `Not run: at most ${MAX_OPTIONS} options.`);
    return resultFor(call, "ok", "The question was posted.");
  }
  if (others.some((other) => other.name === "ask_question"))
    return resultFor(call, "not-run", "Not run: a question is open.");
  if (others.some((other) => !isExitCall(other) && resultOf(step, other)?.outcome !== "ok")) {
    return resultFor(call, "not-run", "Not run: another call of this step did not succeed.");
  }
  return resultFor(call, "ok", "The task is complete.");
}

/** How a step ends the run, if it does. */
export function exitOf(step: Step): Exit | undefined {
  const { calls, text, aside } = step.reply;
  if (!calls.length) return aside ? { kind: "complete", summary: "" } : { kind: text.trim() ? "answer" : "silence" };
  const call = calls.find((candidate) => isExitCall(candidate) && resultOf(step, candidate)?.outcome === "ok");
  if (!call) return undefined;
  return call.name === "ask_question"
    ? { kind: "question", question: textOf(call.args.question), options: optionsOf(call) }
    : { kind: "complete", summary: textOf(call.args.summary) };
}
