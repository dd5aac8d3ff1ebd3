import type { LoopEvent } from "../agent/loop.ts";
import type { Scope } from "../agent/scope.ts";

export interface Run {
  /** The same for every run of one task, on any replica. */
  task: string;
  scope: Scope;
  /** The named agent, if it is one. */
  agent?: string;
  modelId: string;
  /** An earlier run has worked on the task. */
  resumed: boolean;
}

export interface RunListener {
  event(event: LoopEvent): void;
  /** `error` is the code of what ended it, if something did. */
  end(error?: string): void;
}

/** The members of a `Plugin` that follow a task as it runs. */
export interface RunHooks {
  /** Called as a task begins or goes on. What it returns hears that run's events, and then its end. */
  onRun?(run: Run): RunListener | undefined;
}
