// A model that repeats a failing call is warned, and then stopped.
import { ThreadlingError } from "../lib/errors.ts";
import { type Entry, isRequest, resultOf, type Step, stepsOf } from "./history.ts";

const WARN_AT = 2;
const STOP_AT = 4;

const failuresOf = (step: Step): string[] =>
  step.reply.calls
    .filter((call) => resultOf(step, call)?.outcome === "failed")
    .map((call) => JSON.stringify([call.name, Object.entries(call.args).sort()]));

/** In how many steps in a row, since a person last spoke, one and the same call has failed. */
function repeats(history: readonly Entry[]): number {
  const from = history.findLastIndex((entry) => isRequest(entry) || entry.kind === "ended");
  const failures = stepsOf(history.slice(from + 1)).map(failuresOf);
  const streak = (call: string): number => failures.length - 1 - failures.findLastIndex((step) => !step.includes(call));
  return Math.max(0, ...(failures.at(-1) ?? []).map(streak));
}

export function throwIfStuck(history: readonly Entry[]): void {
  if (repeats(history) < STOP_AT) return;
  const message = "I stopped, because the model kept repeating a call that fails.";
  throw new ThreadlingError("stuck", message, "Tell me what to try instead.");
}

/** A notice for a model that has begun to repeat itself, or none. */
export function repeatWarning(history: readonly Entry[]): Entry[] {
  const times = repeats(history);
  if (times < WARN_AT || history.at(-1)?.kind === "notice") return [];
  const text = `You repeated the same failing call ${times} times. Try another way or explain the problem, or you will be stopped.`;
  return [{ kind: "notice", text }];
}
