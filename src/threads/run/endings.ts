import { abandonCalls } from "../../agent/calls.ts";
import type { Task, WaitReason } from "../../store/records.ts";
import { explain, type ThreadlingError } from "../../util/errors.ts";
import { mask } from "../../util/text.ts";
import { type Choice, postWait } from "../waits/post.ts";
import type { Run } from "./run.ts";

function count(run: Run, outcome: string): void {
  run.state.outcome = outcome;
  run.bot.metrics.run(outcome);
  run.log.info({ outcome, steps: run.state.task?.steps }, "A run ended");
}

/** The task is over: `blocks` are its last words. */
export function finish(run: Run, outcome: string, said: string | undefined, blocks: string[]): void {
  run.append({ kind: "ended", said });
  run.report(blocks);
  count(run, outcome);
  run.state.task = undefined;
}

/** The task waits, and the run is over. */
export function hold(
  run: Run,
  task: Task,
  reason: WaitReason,
  text: string,
  choices: Choice[],
  outcome?: string,
): void {
  run.report();
  task.wait = postWait(run, task, reason, text, choices).id;
  count(run, outcome ?? reason.kind);
}

export function endByError(run: Run, error: ThreadlingError): void {
  const { task } = run.state;
  if (!task) return;
  run.log.warn({ code: error.code }, "A task met an error");
  run.append(...abandonCalls(run.history, "an error came first."), { kind: "ended", said: "(error)" });
  const text = `⚠ ${mask(explain(error), run.bot.settings.secrets)}`;
  hold(run, task, { kind: "retry" }, text, [{ choice: "retry", label: "Retry" }], "error");
}
