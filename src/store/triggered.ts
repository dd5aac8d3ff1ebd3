import type { TriggeredTask } from "../port/trigger.ts";
import type { Db } from "./schema.ts";

/** The tasks that triggers from a source started, newest first. */
export const recentTasks = (db: Db, source: string, limit: number): Promise<TriggeredTask[]> =>
  db
    .selectFrom("tasks")
    .select(["id", "thread", "started_at as startedAt", "ended_at as endedAt", "outcome"])
    .where("source", "=", source)
    .where("parent", "is", null)
    .orderBy("started_at", "desc")
    .limit(limit)
    .execute();
