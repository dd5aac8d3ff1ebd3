// Applies edits, deletions and thumbs to a thread's inbox and history.
import { eraseMessage, scrubUnreadQuotes } from "../../store/erase/thread.ts";
import { feedbackOn, messagesNamed, replaceEntry } from "../../store/history.ts";
import { removeInput, replaceInput, type Unread, unreadInputs } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import { messageIdOf, type Revision } from "../inbox/input.ts";
import type { Metrics } from "../metrics.ts";
import type { ThreadSession } from "./session.ts";
import type { Task, Thread } from "./thread.ts";

interface Parts {
  db: Db;
  thread: Thread;
  session: ThreadSession;
  metrics: Metrics;
  /** As much of a text as the model should see at once. */
  excerpt(text: string): string;
}

type Of<Kind> = Unread & Revision & { kind: Kind };

const DELETER = { id: "", name: "the deletion of its request", standing: "bot" as const, groups: [] };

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

async function edit(
  { message: id, text, admitted }: Of<"edit">,
  { db, thread, session, excerpt }: Parts,
): Promise<void> {
  for (const input of await unreadInputs(db, thread.id)) {
    if (input.kind !== "message" || input.message.id !== id) continue;
    thread.stage((trx) =>
      replaceInput(trx, {
        ...input,
        admitted,
        request: input.request && admitted,
        message: { ...input.message, text },
      }),
    );
  }
  const own = await messagesNamed(db, thread.id, id);
  for (const { seq, entry } of own.filter(({ entry }) => (entry.edited ?? entry.text) !== text)) {
    const untrusted = entry.untrusted || !admitted || undefined;
    const edited = { ...entry, untrusted, edited: entry.request ? text : excerpt(text) };
    thread.stage((trx) => replaceEntry(trx, thread.id, seq, edited));
    if (seq >= session.offset) {
      session.history[seq - session.offset] = edited;
      session.heardFrom({ author: entry.author, request: entry.request && admitted });
      session.state.tainted ||= untrusted;
    } else if (session.history.some(({ kind }) => kind === "summary")) {
      const { author, sent } = entry;
      session.append({ kind: "notice", text: "A message that the summary covers was edited. It now reads:" });
      session.hear({ kind: "message", id, author, sent, untrusted, request: false, text: excerpt(text) });
    }
  }
}

async function erase(deletion: Of<"delete">, { thread, session }: Parts): Promise<void> {
  await thread.write(async (trx) => {
    for (const input of await unreadInputs(trx, thread.id)) {
      const named = input.kind === "edit" ? input.message : messageIdOf(input);
      if (named === deletion.message) await removeInput(trx, input.id);
      else await scrubUnreadQuotes(trx, input, ({ id }) => id === deletion.message);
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
