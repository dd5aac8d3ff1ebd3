// Stores edits, deletions and thumb reactions in the inbox of each thread that holds the message.
import { isListed, type Place } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import type { Arrival, Inbox, Message } from "../../port/platform.ts";
import { findThreadsHolding } from "../../store/erase/holders.ts";
import { erasePlace } from "../../store/erase/place.ts";
import { textOf } from "../../store/erase/plan.ts";
import { recordErasure } from "../../store/erase/record.ts";
import { hasRemains, removeRemains, withId } from "../../store/erase/remains.ts";
import type { Cut } from "../../store/erase/spread.ts";
import { MARKS } from "../../store/erase/wording.ts";
import { messagesNamed } from "../../store/history.ts";
import { addInput, authorOf, removeInput, unreadInputs } from "../../store/inbox.ts";
import { originOf } from "../../store/outbox.ts";
import { withdrawAnswer } from "../../store/past/indexing.ts";
import type { Db } from "../../store/schema.ts";
import type { Input, Revision } from "../../store/shapes/input.ts";
import { messageIdOf } from "../../store/shapes/input.ts";
import { getThread, markDue, type StoredThread, threadAt } from "../../store/threads.ts";
import { refusalOf } from "../access.ts";
import { fileIdOf } from "../turn/edit.ts";
import { isWork, submit, type Wake } from "./input.ts";
import { type Messages, shortened } from "./messages.ts";

interface Dependencies {
  db: Db;
  settings: Pick<Settings, "access" | "dataDir">;
  platform: string;
  messages: Pick<Messages, "inOrder">;
  wake: Wake;
}

export function editOf({ access }: Pick<Settings, "access">, place: Place, message: Message): Revision {
  const { id, author: by, text, tagged, quotes, files } = shortened(message);
  // A blocked person's edit counts as a deletion: the old text is removed, and the new text is not read.
  if (isListed(access.blocked, by)) return { kind: "delete", message: id };
  const own = { quotes: quotes?.filter(({ of }) => !of), files: files.filter(({ of }) => !of) };
  return { kind: "edit", message: id, by, text, tagged, ...own, admitted: !refusalOf(access, by, place) };
}

/** The threads that hold a message or a copy of it. */
export async function loadHolders(db: Db, place: Place, message: string): Promise<StoredThread[]> {
  const own = await threadAt(db, place);
  const ids = new Set(await findThreadsHolding(db, place, message));
  // A turn may be reading the thread's past just now, and would store it afterwards.
  if (own?.session.unreadBefore) ids.add(own.id);
  const threads = [];
  for (const id of ids) threads.push(id === own?.id ? own : await getThread(db, id));
  return threads.flatMap((thread) => thread ?? []);
}

/** Replaces an unread revision of the same kind, so that a message which keeps changing cannot fill the inbox. */
async function addRevision(trx: Db, thread: string, revision: Revision): Promise<void> {
  const keyOf = (one: Input): string => JSON.stringify([Object(one).message, authorOf(one)?.id, Object(one).vote]);
  for (const input of revision.kind === "cut" ? [] : await unreadInputs(trx, thread)) {
    if (input.kind === revision.kind && keyOf(input) === keyOf(revision)) await removeInput(trx, input.id);
  }
  await addInput(trx, thread, revision);
}

/**
 * Stores a revision that no event in this thread brought, so it does not count as activity there. The sweep wakes the
 * thread, and no turn there asks the model before applying it.
 */
export const passOn = (db: Db, { id }: Pick<StoredThread, "id">, revision: Revision): Promise<void> =>
  db.transaction().execute(async (trx) => {
    if (await markDue(trx, id)) await addRevision(trx, id, revision);
  });

export async function deletePlace(db: Db, dataDir: string, place: Place): Promise<void> {
  await recordErasure(dataDir, { kind: "place", place });
  await erasePlace(db, dataDir, place, (id, message) => passOn(db, { id }, { kind: "delete", message }), cutLater(db));
}

const cutLater =
  (db: Db): Cut =>
  (id, taken) =>
    passOn(db, { id }, { kind: "cut", taken });

/** Applies an edit or a deletion to what was made from the message in threads that are no longer stored. */
export async function reviseRemains(db: Db, dataDir: string, platform: string, revision: Revision): Promise<void> {
  if (revision.kind !== "edit" && revision.kind !== "delete") return;
  const removal =
    revision.kind === "edit"
      ? { mark: MARKS.edited, spared: textOf(revision), keptFiles: revision.files.map(fileIdOf) }
      : { mark: MARKS.deleted };
  await removeRemains(db, dataDir, withId(platform, revision.message), removal, cutLater(db));
}

/** `deliver` puts the deletion into the inbox of a thread that holds the message. */
export async function storeDeletion(
  { db, settings }: Pick<Dependencies, "db" | "settings">,
  place: Place,
  message: string,
  deliver: (holder: StoredThread, revision: Revision) => Promise<void>,
): Promise<void> {
  await withdrawAnswer(db, place.platform, message);
  const holders = await loadHolders(db, place, message);
  if (!holders.length && !(await hasRemains(db, place.platform, message))) return;
  await recordErasure(settings.dataDir, { kind: "message", place, message });
  for (const holder of holders) await deliver(holder, { kind: "delete", message });
  await reviseRemains(db, settings.dataDir, place.platform, { kind: "delete", message });
}

export function revisionHandlers(deps: Dependencies): Pick<Inbox, "edited" | "deleted" | "placeDeleted" | "reacted"> {
  const { db, settings, platform, messages, wake } = deps;

  /** Whether the thread has that message, and whether it addressed the bot. */
  async function findRole(thread: StoredThread, id: string): Promise<"request" | "context" | undefined> {
    // A message moves from the inbox to the history, so reading them in that order cannot miss it.
    const unread = (await unreadInputs(db, thread.id)).filter((input) => messageIdOf(input) === id);
    const read = (await messagesNamed(db, thread.id, id)).map(({ entry }) => entry);
    if (unread.some(isWork) || read.some(({ request }) => request)) return "request";
    return unread.length || read.length ? "context" : undefined;
  }

  const store = (thread: StoredThread, revision: Revision): Promise<void> =>
    submit(db, wake, thread, (trx) => addRevision(trx, thread.id, revision));

  async function edited(arrival: Arrival, given: string | undefined, receive: Inbox["receive"]): Promise<void> {
    const thread = await threadAt(db, arrival.place);
    const id = given ?? (await arrival.read()).id;
    const role = thread && (await findRole(thread, id));
    const holders = await loadHolders(db, arrival.place, id);
    if (holders.length || (await hasRemains(db, platform, id))) {
      const edit = editOf(settings, arrival.place, await arrival.read());
      for (const holder of holders) await store(holder, edit);
      await reviseRemains(db, settings.dataDir, platform, edit);
    }
    if (!arrival.mention || role === "request") return;
    // The edit has added the mention. A message that was stored as context needs new ids, or it would be dropped as a
    // repeat.
    await receive({ ...arrival, ids: role ? arrival.ids.map((id) => `${id}:mention`) : arrival.ids });
  }

  return {
    edited: (arrival, id) => messages.inOrder(arrival.place, (receive) => edited(arrival, id, receive)),

    deleted(given, id) {
      const place = { ...given, thread: given.thread ?? id };
      return messages.inOrder(place, () => storeDeletion(deps, place, id, store));
    },

    placeDeleted: (place) => messages.inOrder(place, () => deletePlace(db, settings.dataDir, place)),

    async reacted({ message, vote, removed, person }) {
      const origin = await originOf(db, platform, message);
      const thread = origin && (await getThread(db, origin.thread));
      if (!thread) return;
      const by = await person();
      if (refusalOf(settings.access, by, thread.place)) return;
      await store(thread, { kind: "feedback", message, by, vote, removed, task: origin.task });
    },
  };
}
