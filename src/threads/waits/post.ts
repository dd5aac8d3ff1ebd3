import type { Button, Person } from "../../bot/chat.ts";
import type { Answer, Task, WaitReason } from "../../store/records.ts";
import { withLease } from "../../store/threads.ts";
import { addWait, getWait, removeWait, type StoredWait, settleWait } from "../../store/waits.ts";
import { explain } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { clip, oneLine, shownName } from "../../util/text.ts";
import type { Run } from "../run/run.ts";
import { waitAction } from "../words.ts";

const LABEL_CHARS = 75;

export type Choice = Omit<Button, "action"> & { choice: string };

/** Stages a wait with the message that asks for its answer. */
export function postWait(run: Run, task: Task, reason: WaitReason, text: string, choices: Choice[]): StoredWait {
  const id = randomId();
  const buttons = choices.map(({ choice, label, ...look }) => ({
    action: waitAction(id, choice),
    label: clip(oneLine(label), LABEL_CHARS) || "…",
    ...look,
  }));
  const wait = { ...reason, ...run.say({ text, buttons }) };
  run.stage((trx) => addWait(trx, id, run.thread.id, wait, task.starter?.id));
  return { ...wait, id, thread: run.thread.id };
}

/** Settles a wait from inside the run. Resolves with the answer that won, which may be a click's. */
export async function settleHere(run: Run, wait: StoredWait, answer: Answer): Promise<Answer> {
  await withLease(run.bot.db, run.thread, (trx) => settleWait(trx, wait.id, answer));
  return (await getWait(run.bot.db, wait.id))?.answer ?? answer;
}

/** Stages the end of a wait: its message loses its buttons, and says what became of it. */
export function closeWait(run: Run, wait: StoredWait, what: string, by?: Person): void {
  const footer = run.platform.format(`→ ${what}${by ? ` by ${shownName(by.name)}` : ""}`);
  run.put(wait.marker, { text: `${wait.shown}\n\n${footer}` });
  run.stage((trx) => removeWait(trx, wait.id));
  if (run.state.task?.wait === wait.id) run.state.task.wait = undefined;
}

/** A private note after the wait's message. It may not arrive, so that message has a button for the same note. */
export function whisper(run: Run, person: Person, note: () => Promise<string>): void {
  run.courier
    .deliver()
    .then(async () => run.platform.whisper(run.place, person.id, await note()))
    .catch((error: unknown) => run.log.warn({ problem: explain(error) }, "A private note was not delivered"));
}
