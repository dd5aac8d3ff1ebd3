// What schedules, watches and webhooks have in common, so that one page can list and pause them all.
import type { Place } from "../agent/scope.ts";

export interface Automation {
  kind: "schedule" | "watch" | "webhook";
  /** Unique within its kind, and the same on every replica. */
  id: string;
  /** Plain text. For a schedule made in chat it is the whole prompt, which is as private as `place`. */
  name: string;
  place: Place;
  /** What starts it, in plain words. */
  when: string;
  paused: boolean;
  lastRun?: { at: number; thread: string };
  nextRun?: number;
  /** Holds on every replica and through restarts. `by` says who asked, for the log. */
  pause(by: string): Promise<void>;
  resume(by: string): Promise<void>;
  /** Rejects while the last run is still going. */
  runNow?(by: string): Promise<void>;
}
