// The messages of tasks that have not reached their thread.
import { type RawBuilder, sql } from "kysely";
import type { Part } from "./shapes/message.ts";

export interface UndeliveredRow {
  id: number;
  thread: string;
  task: string;
  part: Part;
  /** 0 while the message is still being tried, or is queued behind a message that keeps failing. */
  given_up: number;
  at: number;
  problem: string | null;
}

/** A subquery of `UndeliveredRow`s. Both halves use an index that holds only lost or pending messages. */
export const UNDELIVERED: RawBuilder<UndeliveredRow> = sql`(
  select id, thread, task, part, 1 as given_up, lost_at as at, problem from outbox
    where lost_at is not null and task is not null
  union all select id, outbox.thread, task, part, 0, at, failing.problem from outbox
    join (select thread, max(problem) as problem from outbox where state = 'pending' and failures > 0 group by thread)
      as failing on failing.thread = outbox.thread
    where state = 'pending' and lost_at is null and task is not null)`;
