import { problemOf } from "../../lib/errors.ts";
import type { Log } from "../../lib/log.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Run, RunListener } from "../../port/run.ts";

/** Every plug-in's listener as one. None of them can harm the task. */
export function listenersOf(plugins: readonly Plugin[], run: Run, log: Log): RunListener {
  function guarded<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      log.warn(problemOf(error), "A plug-in's listener failed");
      return undefined;
    }
  }
  const listeners = plugins.flatMap((plugin) => guarded(() => plugin.onRun?.(run)) ?? []);
  function tell(news: (listener: RunListener) => void): void {
    for (const listener of listeners) guarded(() => news(listener));
  }
  return { event: (event) => tell((one) => one.event(event)), end: (error) => tell((one) => one.end(error)) };
}
