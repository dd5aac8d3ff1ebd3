// Which threads hold something private, and which of their entries are public all the same.
import type { Entry } from "../../agent/history.ts";
import { isPrivate } from "../../agent/sources.ts";
import { holdsPrivate } from "../shapes/thread.ts";
import { padded, type Reader } from "./reader.ts";

/** Those of the tasks whose thread holds something private. */
export async function findMarkedTasks({ db, parse }: Reader, ids: string[]): Promise<Set<string>> {
  const rows = await db
    .selectFrom("tasks")
    .innerJoin("threads", "threads.id", "tasks.thread")
    .select(["tasks.id", "threads.session"])
    .where("tasks.id", "in", padded(ids))
    .execute();
  return new Set(rows.filter(({ session }) => session && holdsPrivate(parse(session))).map(({ id }) => id));
}

/** Whether everyone in the thread can read the entry there. Nothing of a sub-task is posted. */
export function isPosted(entry: Entry, inSubtask: boolean): boolean {
  if (inSubtask) return false;
  if (entry.kind === "message") return !isPrivate(entry.sources);
  if (entry.kind === "reply") return !entry.calls.length && !entry.aside;
  return entry.kind === "warning" || entry.kind === "ended";
}
