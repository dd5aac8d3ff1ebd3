// How each model's last request went, by the history of the newest tasks.
import type { Entry } from "../../agent/history.ts";
import type { ModelRequestRecord, TaskRecord } from "../../port/admin.ts";
import { padded, type Reader } from "./reader.ts";
import { listTasks } from "./tasks.ts";

/** How far back a model's last request is looked for. */
const RECENT_TASKS = 128;
const RECENT_ENTRIES = 500;

/** By model id. A failure does not record its model, so `modelOf` gives the one that serves the task. */
export async function findLastRequests(
  { db, parse }: Reader,
  modelOf: (task: TaskRecord) => string,
): Promise<Map<string, ModelRequestRecord>> {
  const tasks = await listTasks(db, {}, RECENT_TASKS);
  const rows = await db
    .selectFrom("history")
    .select(["task", "at", "data"])
    .where("task", "in", padded(tasks.map(({ id }) => id)))
    .where("kind", "in", ["reply", "warning", "ended"])
    .orderBy("at", "desc")
    .orderBy("seq", "desc")
    .limit(RECENT_ENTRIES)
    .execute();

  const last = new Map<string, ModelRequestRecord>();
  for (const { task: id, at, data } of rows) {
    const entry = parse<Entry>(data);
    if (entry.kind === "reply" && entry.model && !last.has(entry.model)) {
      last.set(entry.model, { at, outcome: "answered" });
    }
    const failure = entry.kind === "ended" && entry.error?.code.startsWith("model") ? entry.error.message : undefined;
    const text = entry.kind === "warning" && entry.model ? entry.text : failure;
    const task = text && tasks.find((one) => one.id === id);
    if (!task || last.has(modelOf(task))) continue;
    last.set(modelOf(task), { at, outcome: failure ? "failed" : "replaced", problem: { text, place: task.place } });
  }
  return last;
}
