// Everything that a turn writes beside its thread's own row, as plain data, and how the store applies it.
import type { Entry } from "../agent/history.ts";
import type { Resumed } from "../agent/paused.ts";
import type { Person, Place } from "../agent/scope.ts";
import { addPart, type BlobPart, removeBlob } from "./blobs.ts";
import { type Attachments, addAttachments } from "./file-sources.ts";
import { appendEntries, type NewEntry, replaceEntry } from "./history.ts";
import { clearInbox, removeInput, replaceInput, type Unread } from "./inbox.ts";
import * as outbox from "./outbox.ts";
import { addResume } from "./resumes.ts";
import type { Db } from "./schema.ts";
import type { Sender } from "./seen.ts";
import type { Content, Posted } from "./shapes/message.ts";
import type { Answer, Wait } from "./shapes/wait.ts";
import { addPromptSource } from "./sources.ts";
import { addSubtask, type NewSubtask, stopSubtask } from "./subtasks.ts";
import { putTask, type TaskRow } from "./tasks.ts";
import { markActive, setPlace } from "./threads.ts";
import { addCharges, type Charge } from "./usage.ts";
import { addWait, removeWait, type StoredWait, settleWait, updateWait } from "./waits.ts";

/** A commit holds many changes of these types, so each type is written with as few statements as possible. */
type MergedChange =
  | ({ type: "append-entry" } & NewEntry)
  | { type: "put-task"; row: TaskRow }
  | { type: "charge"; sender: Sender; charge: Charge };

type OrderedChange =
  | { type: "set-place"; place: Place }
  | { type: "replace-entry"; seq: number; entry: Entry }
  | ({ type: "add-attachments" } & Attachments)
  | { type: "add-prompt-source"; seen: { thread: string; seq: number } }
  | { type: "add-blob-part"; part: BlobPart }
  | { type: "remove-blob"; id: string }
  | { type: "replace-input"; input: Unread }
  | { type: "remove-input"; id: number }
  | { type: "clear-inbox" | "mark-active" }
  | { type: "add-subtask"; subtask: NewSubtask }
  | { type: "stop-subtask"; thread: string; by: Person }
  | { type: "add-wait"; id: string; wait: Wait & Posted; person?: string }
  | { type: "update-wait"; wait: StoredWait }
  /** Has no effect if the wait has an answer already. */
  | { type: "settle-wait"; id: string; answer: Answer }
  | { type: "remove-wait"; id: string }
  /** Gives a paused call its result, in whichever thread that is. */
  | { type: "resume"; key: string; result: Resumed }
  /** `attempt` is stored only for a message that has no row yet. */
  | { type: "put-message"; marker: string; content: Content; attempt?: outbox.Attempt }
  | { type: "add-draft" | "discard-draft" | "forget-message"; marker: string }
  | { type: "mark-attempt"; marker: string; attempt: outbox.Attempt }
  | { type: "mark-posted"; marker: string; posted: string }
  | { type: "mark-sent"; message: outbox.Outgoing; posted?: string }
  | { type: "mark-failed" | "mark-undeliverable"; marker: string; problem: string }
  | { type: "remove-stoppable" };

export type Change = MergedChange | OrderedChange;

/** Applies the merged changes first, and then the others in their order. */
export async function applyChanges(trx: Db, thread: string, changes: readonly Change[]): Promise<void> {
  const entries: NewEntry[] = [];
  const tasks = new Map<string, TaskRow>();
  const charges = new Map<string, { sender: Sender; list: Charge[] }>();
  const ordered: OrderedChange[] = [];
  for (const change of changes) {
    if (change.type === "append-entry") {
      entries.push(change);
    } else if (change.type === "put-task") {
      tasks.set(change.row.id, { ...tasks.get(change.row.id), ...change.row });
    } else if (change.type === "charge") {
      const { sender, charge } = change;
      charges.set(sender.person, { sender, list: [...(charges.get(sender.person)?.list ?? []), charge] });
    } else {
      ordered.push(change);
    }
  }
  await appendEntries(trx, thread, entries);
  for (const task of tasks.values()) await putTask(trx, task);
  for (const { sender, list } of charges.values()) await addCharges(trx, sender, list);
  for (const change of ordered) await apply(trx, thread, change);
}

function apply(trx: Db, thread: string, change: OrderedChange): Promise<unknown> {
  switch (change.type) {
    case "set-place":
      return setPlace(trx, thread, change.place);
    case "replace-entry":
      return replaceEntry(trx, thread, change.seq, change.entry);
    case "add-attachments":
      return addAttachments(trx, thread, change);
    case "add-prompt-source":
      return addPromptSource(trx, thread, change.seen);
    case "add-blob-part":
      return addPart(trx, thread, change.part);
    case "remove-blob":
      return removeBlob(trx, thread, change.id);
    case "replace-input":
      return replaceInput(trx, change.input);
    case "remove-input":
      return removeInput(trx, change.id);
    case "add-subtask":
      return addSubtask(trx, thread, change.subtask);
    case "stop-subtask":
      return stopSubtask(trx, change.thread, change.by);
    case "clear-inbox":
      return clearInbox(trx, thread);
    case "mark-active":
      return markActive(trx, thread);
    case "add-wait":
      return addWait(trx, change.id, thread, change.wait, change.person);
    case "update-wait":
      return updateWait(trx, change.wait);
    case "settle-wait":
      return settleWait(trx, change.id, change.answer);
    case "remove-wait":
      return removeWait(trx, change.id);
    case "resume":
      return addResume(trx, change.key, change.result);
    case "put-message":
      return outbox.putMessage(trx, thread, change.marker, change.content, change.attempt);
    case "add-draft":
      return outbox.addDraft(trx, thread, change.marker);
    case "discard-draft":
      return outbox.discardDraft(trx, change.marker);
    case "forget-message":
      return outbox.forgetMessage(trx, change.marker);
    case "mark-failed":
      return outbox.markFailed(trx, change.marker, change.problem);
    case "mark-attempt":
      return outbox.markAttempt(trx, change.marker, change.attempt);
    case "mark-posted":
      return outbox.markPosted(trx, change.marker, change.posted);
    case "mark-sent":
      return outbox.markSent(trx, change.message, change.posted);
    case "mark-undeliverable":
      return outbox.markUndeliverable(trx, change.marker, change.problem);
    case "remove-stoppable":
      return outbox.removeStoppable(trx, thread);
  }
}
