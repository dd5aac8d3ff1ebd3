// Routes typed answers and sign-ins to sub-tasks, whose cards are posted in their parent's thread.
import type { Text } from "../../lib/language.ts";
import type { Unread } from "../../store/inbox.ts";
import { taskIn } from "../../store/shapes/thread.ts";
import type { Answer } from "../../store/shapes/wait.ts";
import { waitingSubtasks } from "../../store/subtasks.ts";
import type { StoredThread } from "../../store/threads.ts";
import { type StoredWait, settleWait, waitsOf } from "../../store/waits.ts";
import { submit, wordOf } from "../inbox/input.ts";
import { kindOf } from "../waits/index.ts";
import type { TurnParts } from "./parts.ts";

type Open = { subtask: StoredThread; wait: StoredWait };

async function loadOpenWaits({ db }: TurnParts, parent: string): Promise<Open[]> {
  const open: Open[] = [];
  for (const subtask of await waitingSubtasks(db, parent))
    for (const wait of await waitsOf(db, subtask.id)) if (!wait.answer) open.push({ subtask, wait });
  return open;
}

const settle = ({ db, wake }: TurnParts, { subtask, wait }: Open, answer: Answer): Promise<boolean> =>
  submit(db, wake, subtask, (trx) => settleWait(trx, wait.id, answer));

/**
 * Gives the first unread request to a sub-task's card if it answers the card, as a sign-in code does. Resolves with
 * whether the request was consumed.
 */
export async function answerSubtask(inputs: Unread[], parts: TurnParts): Promise<boolean> {
  const { thread, inbox, posts, authorityOf } = parts;
  const input = inputs.find((one) => one.kind === "message" && one.request);
  if (input?.kind !== "message") return false;
  const notes: Text[] = [];
  for (const open of await loadOpenWaits(parts, thread.id)) {
    const task = taskIn(open.subtask.state);
    const { message } = input;
    const response =
      task &&
      (await kindOf(open.wait).onMessage?.(
        open.wait,
        wordOf(message),
        message.author,
        authorityOf(thread.place, task),
      ));
    if (!response?.consumed) continue;
    if (response.answer) {
      await settle(parts, open, response.answer);
      inbox.take(input.id);
      return true;
    }
    notes.push(response.note ?? "");
  }
  if (!notes.length) return false;
  inbox.take(input.id);
  if (notes[0]) posts.say({ text: thread.language.say(notes[0]) });
  return true;
}

/** One sign-in serves every sub-task of the parent that waits for the same server. */
export async function shareSignIn(parent: string, parts: TurnParts): Promise<void> {
  const [own] = await waitsOf(parts.db, parts.thread.id);
  if (own?.kind !== "sign-in" || own.answer?.type !== "signed-in") return;
  for (const open of await loadOpenWaits(parts, parent))
    if (open.wait.kind === "sign-in" && open.wait.server === own.server) await settle(parts, open, own.answer);
}
