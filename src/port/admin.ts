// What the console reads and does. Experimental: it may change in any release.
import type { Person } from "../agent/scope.ts";
import type { Automation } from "./automation.ts";

export interface Admin {
  /** Every plug-in's schedules, watches and webhooks. */
  automations(): Promise<Automation[]>;
  /** Cancels a thread's task, as the Stop button does. */
  stopTask(thread: string, by: Person): Promise<void>;
  /** Reloads the settings on every replica. Resolves with the changes that need a restart. */
  reload(): Promise<string[]>;
}
