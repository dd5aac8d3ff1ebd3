// What waits in a thread's inbox until a turn reads it, and how it gets there.

import type { Person } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import type { Log } from "../../lib/log.ts";
import { bare } from "../../lib/text.ts";
import type { Message } from "../../port/platform.ts";
import type { WakeQueue } from "../../queue/queue.ts";
import type { Db } from "../../store/schema.ts";
import type { Halt, Input, MessageInput, Revision, TriggerInput } from "../../store/shapes/input.ts";
import { type StoredThread, touchThread } from "../../store/threads.ts";
import { isStop } from "./words.ts";

/** A value for `unreadBefore`: the bot posted into an existing thread, and reads that thread at its first request. */
export const FIRST_REQUEST = "first-request";

/** The sender of a stop that no person gave. `name` completes "stopped by …". */
export const causedBy = (name: string): Person => ({ id: "", name, standing: "bot", groups: [] });

export const isHalt = <T extends { kind: string }>(input: T): input is T & Halt =>
  input.kind === "stop" || input.kind === "reset";

/** Whether the input stops the task with this id. */
export const halts = <T extends Input>(input: T, task: string | undefined): input is T & Halt =>
  isHalt(input) && (input.task === undefined || input.task === task);

export const isRevision = <T extends { kind: string }>(input: T): input is T & Revision =>
  ["edit", "delete", "cut", "feedback"].includes(input.kind);

export const isWork = <T extends Input>(input: T): input is T & (MessageInput | TriggerInput) =>
  input.kind === "trigger" || (input.kind === "message" && input.request);

const LONGEST_WORD = 40;

/**
 * The `bare` text of a short message without files or quotes, and otherwise "". A stop word counts even with files or
 * quotes.
 */
export function wordOf({ text, files, quotes = [] }: Message): string {
  const word = text.length > LONGEST_WORD ? "" : bare(text);
  const bringsMore = files.length > 0 || quotes.some(({ kind }) => kind !== "reply-to-you");
  return !bringsMore || isStop(word) ? word : "";
}

/** Asks for a turn. `urgent` also reaches one that is running; a lower `rank` gets a free slot first. */
export type Wake = (thread: string, how: { rank?: number; urgent?: boolean }) => void;

/** A wake is not awaited. If it fails, the periodic sweep wakes the thread. */
export const wakeThrough =
  (queue: WakeQueue, log: Log): Wake =>
  (thread, { rank = 0, urgent = false }) => {
    Promise.all([urgent && queue.nudge(thread), queue.wake(thread, rank)]).catch((error: unknown) =>
      log.warn({ thread, ...problemOf(error) }, "A thread could not be woken; the sweep will do so"),
    );
  };

/** Stores what a running turn must see at once, such as a stop or an answer. */
export async function submit<T>(db: Db, wake: Wake, thread: StoredThread, change: (trx: Db) => Promise<T>): Promise<T> {
  const result = await db.transaction().execute(async (trx) => {
    await touchThread(trx, thread);
    return change(trx);
  });
  wake(thread.id, { urgent: true });
  return result;
}
