// Applies edits, deletions and thumbs to a thread's inbox and history.
import { isDeepStrictEqual } from "node:util";
import type { Excerpt } from "../../agent/excerpts.ts";
import { named, type Origin } from "../../agent/history.ts";
import type { Change } from "../../store/changes.ts";
import { feedbackOn, messagesNamed } from "../../store/history.ts";
import type { Unread } from "../../store/inbox.ts";
import type { Revision } from "../../store/shapes/input.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { getThread, LeaseLost } from "../../store/threads.ts";
import type { TurnParts } from "./parts.ts";

type Parts = Pick<TurnParts, "db" | "metrics" | "thread" | "task" | "session" | "inbox" | "reader" | "work" | "lease">;

type Of<Kind> = Unread & Revision & { kind: Kind };

const DELETER = { id: "", name: "the deletion of its request", standing: "bot" as const, groups: [] };

const NOT_KEPT = "Erased along with a file that was taken off this message. Ask for it again if you need it.";

/** The quotes or files that a message copies from another message. */
const copiesIn = <T extends { of?: Origin }>(parts: T[] = []): T[] => parts.filter(({ of }) => of);

export const deletesRequest = (input: Unread, task: Task | undefined): boolean =>
  input.kind === "delete" && input.message === task?.request;

export async function applyRevision(revision: Unread & Revision, parts: Parts): Promise<void> {
  const { inbox, work } = parts;
  // The functions below read the store, so it must hold all that is in memory.
  await work.commit();
  if (revision.kind === "delete") return applyDeletion(revision, parts);
  await (revision.kind === "edit" ? stageEdit(revision, parts) : stageFeedback(revision, parts));
  inbox.take(revision.id);
  await work.commit();
}

async function stageEdit(revision: Of<"edit">, parts: Parts): Promise<void> {
  const { message: id, text, tagged, quotes: own = [], files, admitted } = revision;
  const { db, thread, session, inbox, reader, work } = parts;
  for (const input of await inbox.loadUnread()) {
    if (input.kind !== "message" || input.message.id !== id) continue;
    const quotes = [...own, ...copiesIn(input.message.quotes)];
    const message = { ...input.message, text, tagged, quotes, files: [...files, ...copiesIn(input.message.files)] };
    work.stage({ type: "replace-input", input: { ...input, admitted, request: input.request && admitted, message } });
  }
  await eraseRemovedFiles(revision, parts);
  for (const { seq, entry } of await messagesNamed(db, thread.id, id)) {
    const sameQuotes = isDeepStrictEqual([...own, ...copiesIn(entry.quotes)], entry.quotes ?? []);
    if ((entry.edited ?? entry.text) === text && sameQuotes) continue;
    const untrusted = entry.untrusted || !admitted || undefined;
    const all = [...reader.excerptQuotes(own), ...copiesIn(entry.quotes)];
    const quotes = all.length ? all : undefined;
    const shown: Excerpt = entry.request ? { text } : reader.excerpt(text);
    const edited = { ...entry, untrusted, tagged, quotes, edited: shown.text, kept: shown.kept };
    session.replaceMessage(seq, edited, admitted);
    if (seq < session.offset && session.history.some(({ kind }) => kind === "summary")) {
      const { author, sent } = entry;
      session.append({ kind: "notice", text: "A message that the summary covers was edited. It now reads:" });
      const content = { ...reader.excerpt(text), tagged, quotes };
      session.appendUserMessage({ kind: "message", id, author, sent, untrusted, request: false, ...content });
    }
  }
}

/** A message that has lost a file is erased like a deleted one, and then restored without any file's content. */
async function eraseRemovedFiles({ message: id, files }: Of<"edit">, parts: Parts): Promise<void> {
  const own = await messagesNamed(parts.db, parts.thread.id, id);
  if (own.every(({ entry }) => (entry.files?.length ?? 0) <= files.length)) return;
  const left = files.map(({ name }) => ({ name, text: NOT_KEPT }));
  const restored = own.map(
    ({ seq, entry }): Change => ({ type: "replace-entry", seq, entry: { ...entry, files: left, images: undefined } }),
  );
  await eraseMessage(id, restored, parts);
}

function applyDeletion(deletion: Of<"delete">, parts: Parts): Promise<void> {
  const { id, message } = deletion;
  // The stop takes the deletion's position in the inbox, so that a later message still starts a task.
  const taken: Change = deletesRequest(deletion, parts.task.current)
    ? { type: "replace-input", input: { id, kind: "stop", by: DELETER } }
    : { type: "remove-input", id };
  return eraseMessage(message, [{ type: "erase-unread-message", message }, taken], parts);
}

/** Commits the erasure and then `others` in one transaction, and reloads what the erasure may have changed. */
async function eraseMessage(message: string, others: Change[], { db, thread, session, lease }: Parts): Promise<void> {
  await lease.commit([{ type: "erase-message", message, folder: session.scope.threadWorkspace }, ...others]);
  const row = await getThread(db, thread.id);
  if (!row) throw new LeaseLost();
  thread.place = row.place;
  await session.reload(row.session.from);
}

async function stageFeedback(input: Of<"feedback">, { db, thread, session, work, metrics }: Parts): Promise<void> {
  const { message, vote, removed, task, by } = input;
  const earlier = await feedbackOn(db, thread.id);
  const last = earlier.findLast((one) => one.message === message && one.by.id === by.id && one.vote === vote);
  // A platform may deliver an event twice.
  if (removed === (last ? last.removed === true : true)) return;
  session.append({ kind: "feedback", by: named(by), vote, message, task, ...(removed && { removed }) });
  if (!removed) work.afterCommit(() => metrics.feedback(vote));
}
