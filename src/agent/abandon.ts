import {
  decisionsOn,
  type EndedEntry,
  type Named,
  named,
  type Outcome,
  openStep,
  pendingCalls,
  type ResultEntry,
  resultFor,
  type Step,
  startOf,
  wasRestored,
} from "./history.ts";
import type { Call } from "./model.ts";
import type { Person } from "./scope.ts";
import type { Session } from "./session.ts";

export const OUTCOME_UNKNOWN =
  "Interrupted: the outcome is unknown. It may have taken effect, so check before you repeat it.";

export const notRun = (why: string): string => `This call was not run: ${why}`;

export const denialOf = (step: Step, call: Call): Person | undefined =>
  decisionsOn(step, call).find(({ approved }) => !approved)?.by;

export function isInterruptedWrite(step: Step, call: Call): boolean {
  const started = startOf(step, call);
  return started?.readOnly === false && !started.pauses;
}

/** A call that never started has no `started` entry, so its result records the tool's id. */
export function resultWithoutRun(step: Step, call: Call, outcome: Outcome, text: string, by?: Named): ResultEntry {
  const { toolIds = {} } = step.reply;
  const tool = !startOf(step, call) && Object.hasOwn(toolIds, call.name) ? toolIds[call.name] : undefined;
  return { ...resultFor(call, outcome, text), ...(tool && { tool }), ...(by && { by: named(by) }) };
}

export const abandonedResults = (step: Step, why: string, by?: Named): ResultEntry[] =>
  pendingCalls(step).map((call) => {
    if (isInterruptedWrite(step, call) || wasRestored(step)) return resultFor(call, "unknown", OUTCOME_UNKNOWN);
    if (startOf(step, call))
      return resultWithoutRun(step, call, "stopped", `This call was stopped before it finished: ${why}`, by);
    const denial = denialOf(step, call);
    return denial
      ? resultWithoutRun(step, call, "denied", notRun(`the user ${denial.name} denied the call.`), denial)
      : resultWithoutRun(step, call, "not-run", notRun(why), by);
  });

/** Gives each pending call a result that says why it will never run. `by` is the person whom `why` names. */
export function abandonCalls(session: Session, why: string, by?: Named): void {
  const step = openStep(session.history);
  if (step) session.append(...abandonedResults(step, why, by));
}

/** Ends a run after a stop or an error. The history records `ending` in place of the missing answer. */
export function interrupt(session: Session, why: string, ending: Omit<EndedEntry, "kind">): void {
  abandonCalls(session, why, ending.stopped?.by);
  session.append({ kind: "ended", ...ending });
}
