// Applies edits, deletions and thumbs to a thread's inbox and history.

import { isDeepStrictEqual } from "node:util";
import type { Excerpt } from "../../agent/excerpts.ts";
import type { Origin } from "../../agent/history.ts";
import { eraseMessage, scrubUnreadQuotes } from "../../store/erase/thread.ts";
import { feedbackOn, messagesNamed, replaceEntry } from "../../store/history.ts";
import { removeInput, replaceInput, type Unread, unreadInputs } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Revision } from "../../store/shapes/input.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { messageIdOf } from "../inbox/input.ts";
import type { Metrics } from "../metrics.ts";
import type { Reader } from "./reader.ts";
import type { ThreadSession } from "./session.ts";
import type { Thread } from "./thread.ts";

interface Parts {
  db: Db;
  thread: Thread;
  session: ThreadSession;
  metrics: Metrics;
  reader: Pick<Reader, "excerpt" | "excerpts">;
}

type Of<Kind> = Unread & Revision & { kind: Kind };

const DELETER = { id: "", name: "the deletion of its request", standing: "bot" as const, groups: [] };

const NOT_KEPT = "Erased along with a file that was taken off this message. Ask for it again if you need it.";

/** The quotes or files that a message has from another one. */
const copiesIn = <T extends { of?: Origin }>(parts: T[] = []): T[] => parts.filter(({ of }) => of);

export const deletesRequest = (input: Unread, task: Task | undefined): boolean =>
  input.kind === "delete" && input.message === task?.request;

export async function revise(revision: Unread & Revision, parts: Parts): Promise<void> {
  const { thread } = parts;
  // The store is read below, so it must hold all that is in memory.
  await thread.save();
  if (revision.kind === "delete") return erase(revision, parts);
  await (revision.kind === "edit" ? edit(revision, parts) : keepFeedback(revision, parts));
  thread.take(revision.id);
  await thread.save();
  thread.lookAgain();
}

async function edit(revision: Of<"edit">, parts: Parts): Promise<void> {
  const { message: id, text, tagged, quotes: own = [], files, admitted } = revision;
  const { db, thread, session, reader } = parts;
  for (const input of await unreadInputs(db, thread.id)) {
    if (input.kind !== "message" || input.message.id !== id) continue;
    const quotes = [...own, ...copiesIn(input.message.quotes)];
    const message = { ...input.message, text, tagged, quotes, files: [...files, ...copiesIn(input.message.files)] };
    thread.stage((trx) => replaceInput(trx, { ...input, admitted, request: input.request && admitted, message }));
  }
  await eraseRemovedFiles(revision, parts);
  for (const { seq, entry } of await messagesNamed(db, thread.id, id)) {
    const sameQuotes = isDeepStrictEqual([...own, ...copiesIn(entry.quotes)], entry.quotes ?? []);
    if ((entry.edited ?? entry.text) === text && sameQuotes) continue;
    const untrusted = entry.untrusted || !admitted || undefined;
    const all = [...reader.excerpts(own), ...copiesIn(entry.quotes)];
    const quotes = all.length ? all : undefined;
    const shown: Excerpt = entry.request ? { text } : reader.excerpt(text);
    const edited = { ...entry, untrusted, tagged, quotes, edited: shown.text, kept: shown.kept };
    thread.stage((trx) => replaceEntry(trx, thread.id, seq, edited));
    if (seq >= session.offset) {
      session.history[seq - session.offset] = edited;
      session.heardFrom({ author: entry.author, request: entry.request && admitted });
      if (untrusted || quotes) session.state.tainted = true;
    } else if (session.history.some(({ kind }) => kind === "summary")) {
      const { author, sent } = entry;
      session.append({ kind: "notice", text: "A message that the summary covers was edited. It now reads:" });
      const content = { ...reader.excerpt(text), tagged, quotes };
      session.hear({ kind: "message", id, author, sent, untrusted, request: false, ...content });
    }
  }
}

/** A message that has lost a file is erased like a deleted one, and put back with no file's content. */
async function eraseRemovedFiles({ message: id, files }: Of<"edit">, { db, thread, session }: Parts): Promise<void> {
  const own = await messagesNamed(db, thread.id, id);
  if (own.every(({ entry }) => (entry.files?.length ?? 0) <= files.length)) return;
  const left = files.map(({ name }) => ({ name, text: NOT_KEPT }));
  await thread.write(async (trx) => {
    await eraseMessage(trx, thread.stored, session.scope.threadWorkspace, id);
    for (const { seq, entry } of own)
      await replaceEntry(trx, thread.id, seq, { ...entry, files: left, images: undefined });
  });
  await session.reload();
}

async function erase(deletion: Of<"delete">, { thread, session }: Parts): Promise<void> {
  await thread.write(async (trx) => {
    for (const input of await unreadInputs(trx, thread.id)) {
      const named = input.kind === "edit" ? input.message : messageIdOf(input);
      if (named === deletion.message) await removeInput(trx, input.id);
      else if (input.kind === "message") {
        const files = input.message.files.filter(({ of }) => of?.id !== deletion.message);
        const kept = { ...input, message: { ...input.message, files } };
        if (files.length < input.message.files.length) await replaceInput(trx, kept);
        await scrubUnreadQuotes(trx, kept, ({ id }) => id === deletion.message);
      }
    }
    await eraseMessage(trx, thread.stored, session.scope.threadWorkspace, deletion.message);
    // In the deletion's place in the inbox, so that a later message still starts a task.
    if (deletesRequest(deletion, thread.task)) await replaceInput(trx, { id: deletion.id, kind: "stop", by: DELETER });
    else await removeInput(trx, deletion.id);
  });
  await session.reload();
}

async function keepFeedback(input: Of<"feedback">, { db, thread, session, metrics }: Parts): Promise<void> {
  const { message, vote, removed, task } = input;
  const by = { id: input.by.id, name: input.by.name };
  const earlier = await feedbackOn(db, thread.id);
  const last = earlier.findLast((one) => one.message === message && one.by.id === by.id && one.vote === vote);
  // An event may come twice.
  if (removed === (last ? last.removed === true : true)) return;
  session.append({ kind: "feedback", by, vote, message, task, ...(removed && { removed }) });
  if (!removed) thread.afterSave(() => metrics.feedback(vote));
}
