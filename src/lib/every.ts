import { problemOf } from "./errors.ts";
import type { Log } from "./log.ts";

/** Repeats `chore`, with a pause after each run. A recurring error is logged once. Returns a stop function. */
export function every(ms: number, log: Log, chore: () => unknown, firstAfterMs = ms): () => void {
  let stopped = false;
  let lastProblem: string | undefined;
  let timer = setTimeout(repeat, firstAfterMs);

  async function repeat(): Promise<void> {
    try {
      await chore();
      lastProblem = undefined;
    } catch (error) {
      const fields = problemOf(error);
      if (!stopped && fields.problem !== lastProblem)
        log.error({ chore: chore.name, ...fields }, "A chore failed, and will be repeated");
      lastProblem = fields.problem;
    }
    if (!stopped) timer = setTimeout(repeat, ms);
  }

  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
