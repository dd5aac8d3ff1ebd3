import { unreadInputs } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import { getThread } from "../../store/threads.ts";
import { getWait } from "../../store/waits.ts";
import { clip, oneLine } from "../../util/text.ts";
import { type Schedule, wentUnheard } from "./store.ts";

export const sourceOf = ({ id, name }: Schedule): string => `schedule:${name ?? id}`;
export const titleOf = ({ name, prompt }: Schedule): string => name ?? clip(oneLine(prompt), 60);

/** `waiting` is for a person. */
export type Progress = "working" | "waiting" | "failed" | "over";

export const isGoing = (progress: Progress): boolean => progress === "working" || progress === "waiting";

/** What became of the last firing. A task that people started in its thread afterwards does not count. */
export async function lastFiring(db: Db, schedule: Schedule): Promise<Progress> {
  const { last } = schedule;
  if (!last) return "over";
  const source = sourceOf(schedule);
  // In the order in which a firing moves, so that it cannot slip between the two reads.
  const unread = await unreadInputs(db, last.thread);
  if (unread.some((input) => input.kind === "trigger" && input.source === source)) return "working";
  const task = (await getThread(db, last.thread))?.state.task;
  if (task?.source !== source) return (await wentUnheard(db, last)) ? "failed" : "over";

  const wait = task.wait ? await getWait(db, task.wait) : undefined;
  if (!wait || wait.answer) return "working";
  if (wait.kind === "retry") return "failed";
  return wait.kind === "limit" ? "over" : "waiting";
}
