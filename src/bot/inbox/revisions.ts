// A message is edited, deleted or given a thumb. If it is one of a thread's, that is stored for the thread's next turn.
import type { Place } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import type { Arrival, Inbox } from "../../port/platform.ts";
import { mentionsId, messagesNamed, threadsOpenedWith } from "../../store/history.ts";
import { addInput, removeInput, unreadInputs } from "../../store/inbox.ts";
import { originOf } from "../../store/outbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Revision } from "../../store/shapes/input.ts";
import { messageIdOf } from "../../store/shapes/input.ts";
import { getThread, type StoredThread, threadAt } from "../../store/threads.ts";
import { refusalOf } from "../access.ts";
import { isWork, submit, type Wake } from "./input.ts";
import { type Messages, shortened } from "./messages.ts";

interface Dependencies {
  db: Db;
  settings: Pick<Settings, "access">;
  platform: string;
  messages: Pick<Messages, "inOrder">;
  wake: Wake;
}

export function revisionHandlers(deps: Dependencies): Pick<Inbox, "edited" | "deleted" | "reacted"> {
  const { db, settings, platform, messages, wake } = deps;

  /** Whether the thread has that message, and whether it addressed the bot. */
  async function findRole(thread: StoredThread, id: string): Promise<"request" | "context" | undefined> {
    // A message moves from the inbox to the history, so reading them in that order cannot miss it.
    const unread = (await unreadInputs(db, thread.id)).filter((input) => messageIdOf(input) === id);
    const read = (await messagesNamed(db, thread.id, id)).map(({ entry }) => entry);
    if (unread.some(isWork) || read.some(({ request }) => request)) return "request";
    return unread.length || read.length ? "context" : undefined;
  }

  /** Replaces an unread revision of the same kind, so that a message which keeps changing cannot fill the inbox. */
  function store(thread: StoredThread, revision: Revision): Promise<void> {
    const keyOf = (one: Partial<Revision>): string =>
      JSON.stringify([one.kind, one.message, one.by?.id, Object(one).vote]);
    return submit(db, wake, thread, async (trx) => {
      for (const input of await unreadInputs(trx, thread.id)) {
        if (input.kind === revision.kind && keyOf(input) === keyOf(revision)) await removeInput(trx, input.id);
      }
      await addInput(trx, thread.id, revision);
    });
  }

  async function edited(arrival: Arrival, receive: Inbox["receive"]): Promise<void> {
    const thread = await threadAt(db, arrival.place);
    const message = thread && (await arrival.read());
    const role = thread && message && (await findRole(thread, message.id));
    if (thread && message && role) {
      const { id, author: by, text, tagged, quotes, files } = shortened(message);
      const admitted = !refusalOf(settings.access, by, thread.place);
      const own = { quotes: quotes?.filter(({ of }) => !of), files: files.filter(({ of }) => !of) };
      await store(thread, { kind: "edit", message: id, by, text, tagged, ...own, admitted });
    }
    if (!arrival.mention || role === "request") return;
    // The edit has added the mention. What was stored as context has been seen under its own ids.
    await receive({ ...arrival, ids: role ? arrival.ids.map((id) => `${id}:mention`) : arrival.ids });
  }

  async function deleted(place: Place, id: string): Promise<void> {
    const own = await threadAt(db, place);
    // A turn may be reading the thread's past just now, and would store it afterwards.
    if (own && (own.session.unreadBefore || (await mentionsId(db, own.id, id)))) {
      await store(own, { kind: "delete", message: id });
    }
    for (const reply of place.thread === id ? await threadsOpenedWith(db, place, id) : []) {
      const thread = await getThread(db, reply.id);
      if (thread) await store(thread, { kind: "delete", message: id });
    }
  }

  return {
    edited: (arrival) => messages.inOrder(arrival.place, (receive) => edited(arrival, receive)),

    deleted(given, id) {
      const place = { ...given, thread: given.thread ?? id };
      return messages.inOrder(place, () => deleted(place, id));
    },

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
