import type { Place } from "../../agent/scope.ts";
import type { Language } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";

/** Which thread a turn serves, and where that thread is in the chat. */
export interface Thread {
  readonly id: string;
  /** For a sub-task: the thread that delegated it. */
  readonly parent?: string;
  readonly createdAt: number;
  /** Gains its `thread` when the bot's first post opens the thread, and loses its `title` when a message is erased. */
  place: Place;
  /** Adds the ids of the thread and of its current task to each line. */
  readonly log: Log;
  /** The language of the bot's own phrases in this thread, as of the last reload. */
  readonly language: Language;
}
