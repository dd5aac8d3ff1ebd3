// Applies edits, deletions and thumbs to a thread. `store/erase/` works out what an edit or a deletion changes.
import { type Entry, named } from "../../agent/history.ts";
import { hold, sourcesOf } from "../../agent/sources.ts";
import { problemOf } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { planRemoval } from "../../store/erase/plan.ts";
import { cutOf, deletionOf, type Removal } from "../../store/erase/removal.ts";
import { spreadRemoval } from "../../store/erase/spread.ts";
import { feedbackOn } from "../../store/history.ts";
import type { Unread } from "../../store/inbox.ts";
import type { Revision } from "../../store/shapes/input.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { getThread } from "../../store/threads.ts";
import { causedBy } from "../inbox/input.ts";
import { passOn } from "../inbox/revisions.ts";
import { removalByEdit } from "./edit.ts";
import type { TurnParts } from "./parts.ts";

type Parts = Pick<
  TurnParts,
  "db" | "settings" | "metrics" | "platform" | "thread" | "task" | "session" | "inbox" | "reader" | "work"
>;

type Of<Kind> = Unread & Revision & { kind: Kind };

const TITLE_CHARS = 80;

export const deletesRequest = (input: Unread, task: Task | undefined): boolean =>
  input.kind === "delete" && input.message === task?.request;

export async function applyRevision(revision: Unread & Revision, parts: Parts): Promise<void> {
  const { inbox, work } = parts;
  // The functions below read the store, so it must hold all that is in memory.
  await work.commit();
  if (revision.kind === "feedback") {
    await stageFeedback(revision, parts);
    inbox.take(revision.id);
  } else {
    await stageRemoval(revision, parts);
  }
  await work.commit();
}

function removalOf(revision: Of<"edit" | "delete" | "cut">, parts: Parts): Removal {
  if (revision.kind === "edit") return removalByEdit(revision, parts);
  return revision.kind === "cut" ? cutOf(revision.taken) : deletionOf(revision.message);
}

async function stageRemoval(revision: Of<"edit" | "delete" | "cut">, parts: Parts): Promise<void> {
  const { db, settings, thread, task, session, inbox, work } = parts;
  const plan = await planRemoval(
    db,
    { id: thread.id, place: thread.place, session: { agent: session.state } },
    removalOf(revision, parts),
  );
  for (const { reader: id, taken } of await spreadRemoval(db, settings.dataDir, thread, plan)) {
    const reader = await getThread(db, id);
    if (reader) await passOn(db, reader, { kind: "cut", taken });
  }
  const renamed = plan.losesTitle ? await rename(revision.kind === "edit" ? revision.text : "", parts) : undefined;
  if (plan.rewindTo < session.offset) await session.reload(plan.rewindTo);

  // Nothing is awaited from here on, so all of it goes into one commit.
  for (const [seq, entry] of plan.entries) {
    session.replace(seq, entry);
    if (revision.kind === "edit" && seq >= session.offset) holdEdit(revision, entry, session);
  }
  for (const change of plan.changes) work.stage(change);
  if (plan.promptHolds) session.state.prompt = undefined;
  if (renamed) {
    thread.place = { ...thread.place, ...renamed };
    work.stage({ type: "set-place", place: thread.place });
  }
  const isRequest = deletesRequest(revision, task.current);
  if (!isRequest && !(plan.spoilsCall && task.current)) return inbox.take(revision.id);
  const name = isRequest ? "the deletion of its request" : "a change to a message that its call repeated";
  const cause = isRequest ? "requestDeleted" : "sourceChanged";
  // The stop takes the revision's position in the inbox, so that a later message still starts a task.
  work.stage({
    type: "replace-input",
    input: { id: revision.id, kind: "stop", cause, by: causedBy(name) },
  });
}

/** An edit brings new words of its author, also where a quote or a result copies it. */
function holdEdit({ message, by, admitted }: Of<"edit">, entry: Entry, session: Parts["session"]): void {
  if (entry.kind === "message" && entry.id === message) session.holdEdit(entry, admitted);
  else if (sourcesOf(entry).some((source) => source.message === message && !source.file))
    hold(session.state, [{ author: by.id, outside: true }]);
}

/** Ignores a failed rename, so that the old title is still removed from the store. */
async function rename(text: string, { platform, thread }: Parts): Promise<{ title?: string }> {
  const title = clip(oneLine(text), TITLE_CHARS) || undefined;
  await platform.rename?.(thread.place, title).catch((error: unknown) => {
    thread.log.warn(problemOf(error), "The thread's name still repeats a message that was edited or deleted");
  });
  return { title };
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
