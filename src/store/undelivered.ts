// The messages of tasks that have not reached their thread.
import { type RawBuilder, sql } from "kysely";
import type { Part } from "./shapes/message.ts";

export interface UndeliveredRow {
  id: number;
  thread: string;
  task: string;
  part: Part;
  /** 0 while it is still being tried, as is each message that queues behind one that fails. */
  given_up: number;
  at: number;
  problem: string | null;
}

/** A subquery. Both halves read only an index of the few rows that have met trouble. */
export const UNDELIVERED: RawBuilder<UndeliveredRow> = sql`(
  select id, thread, task, part, 1 as given_up, lost_at as at, problem from outbox
    where lost_at is not null and task is not null
  union all select id, outbox.thread, task, part, 0, at, failing.problem from outbox
    join (select thread, max(problem) as problem from outbox where state = 'pending' and failures > 0 group by thread)
      as failing on failing.thread = outbox.thread
    where state = 'pending' and lost_at is null and task is not null)`;
