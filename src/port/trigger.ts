import type { Person, Place } from "../agent/scope.ts";
import type { Source } from "../agent/sources.ts";
import type { Attachment } from "./platform.ts";

export interface NoticeOptions {
  /** Whether `<@ID>` in its prose notifies that person, as in an answer. */
  tags?: boolean;
  /** It is said for this person, and a reply in its thread is answered as a follow-up. */
  from?: Person;
  /** The thread that is told if the platform will not take it. */
  askedIn?: Place;
}

/** A task that nobody typed, such as a schedule's firing or a webhook's delivery. */
export interface Trigger {
  /** What sent it, such as `schedule:digest`. */
  source: string;
  /** A second trigger from the source with this id does nothing, on any replica, for a week. */
  id: string;
  /** Without `thread`, the task's first message opens one. */
  place: Place;
  prompt: string;
  /** The sources of a `prompt` that the model wrote: what `context.sources()` gave at that time. */
  sources?: Source[];
  /** Text from outside, which the model reads as data. */
  payload?: string;
  /**
   * The chat message that `payload` quotes. Its deletion erases that and stops the task; its author counts as asking.
   * `at` is when it was posted. With `byPerson`, the author may follow up without a mention, and their budget is charged.
   */
  message?: { id: string; author: string; at?: number; byPerson?: boolean };
  /** That message's files, which the model reads as data too. */
  files?: Attachment[];
  /** Triggers from the source with the same key share a thread. */
  threadKey?: string;
  /** A name from `agents`. By default the channel's. */
  agent?: string;
  /** Who the task acts for. */
  owner?: Person;
  /** The answer notifies `owner`. */
  remind?: boolean;
  /** The zone in which the model is told the time. By default the owner's, or UTC. */
  timezone?: string;
  /** How many the source may send in a minute. */
  perMinute?: number;
}

/** A task that a trigger started. */
export interface TriggeredTask {
  id: string;
  thread: string;
  startedAt: number;
  endedAt: number | null;
  /** How it ended, or what it waits for. Null while it runs. */
  outcome: string | null;
}

/** What became of a trigger. `waiting` is for a person. */
export type TriggerProgress = "working" | "waiting" | "failed" | "over";
