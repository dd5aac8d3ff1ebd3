import { setImmediate } from "node:timers/promises";
import { type Unread, unreadInputs } from "../../store/inbox.ts";
import { assertLease } from "../../store/threads.ts";
import { getWait, type StoredWait } from "../../store/waits.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { LIMITS } from "../../util/limits.ts";
import { asksForWork, beginTask } from "../reading/listen.ts";
import { closeForms } from "../waits/elicit.ts";
import { resume } from "../waits/resume.ts";
import { isHalt } from "../words.ts";
import { endByError } from "./endings.ts";
import { halt } from "./halt.ts";
import type { Run } from "./run.ts";
import { advanceTask } from "./task.ts";

const SIGN_TRIES = 8;

/** Does all that the thread has to do. Resolves with the time at which it is next due, if any. */
export async function work(run: Run, vacate?: () => void): Promise<number | null> {
  const { state, signals } = run;
  const interrupted = run.thread.failures > 1 || state.task !== undefined;
  if (state.task && !state.task.wait) await recover(run);

  let working: Promise<unknown> | undefined;
  let wait: StoredWait | undefined;
  while (!signals.leaving) {
    signals.rearm();
    const inputs = await unreadInputs(run.bot.db, run.thread.id);
    const stop = inputs.find((input): input is Unread & { kind: "stop" | "reset" } => isHalt(input.kind));
    wait = state.task?.wait ? await getWait(run.bot.db, state.task.wait) : undefined;

    // Beside the model request, not before it.
    const busy = !stop && (state.task ? !wait : inputs.some(asksForWork));
    if (busy) working ??= setImmediate().then(() => void run.platform.status(run.place, "working"));

    if (stop) {
      await halt(run, stop, inputs, wait);
    } else if (state.task && wait) {
      if (!(await resume(run, state.task, wait, inputs))) break;
    } else if (state.task) {
      await advanceTask(run, state.task);
    } else if (inputs.length) {
      await beginTask(run, inputs);
    } else {
      break;
    }
  }

  vacate?.();
  await working;
  const retryAt = await run.courier.finish();
  // A task that is under way keeps its sign for the run that resumes it.
  const signIsOver = (working || interrupted || state.signTries) && (!state.task || state.task.wait);
  const signAt = signIsOver ? await clearSign(run) : undefined;
  if (signals.leaving) return Date.now();
  const times = [retryAt, signAt, wait?.kind === "approval" ? wait.lapsesAt : undefined];
  return times.reduce<number | null>((first, time) => (time && (!first || time < first) ? time : first), null);
}

/** Resolves with when to try again, if it failed. That is stored, or a restart would leave the sign up. */
async function clearSign(run: Run): Promise<number | undefined> {
  const { signTries = 0, task, outcome } = run.state;
  await assertLease(run.bot.db, run.thread);
  const retryMs = await run.platform.status(run.place, task && outcome !== "error" ? "waiting" : "idle");
  const again = retryMs && signTries < SIGN_TRIES ? Date.now() + retryMs * (signTries + 1) : undefined;
  run.state.signTries = again && signTries + 1;
  if (again || signTries) await run.save();
  return again;
}

/** The run before this one ended in the middle of the task. */
async function recover(run: Run): Promise<void> {
  await closeForms(run);
  if (run.thread.failures <= LIMITS.deaths) return;
  endByError(
    run,
    new ThreadlingError("crashes", "This task keeps failing inside the bot.", "An admin finds the cause in its log."),
  );
  await run.save();
}
