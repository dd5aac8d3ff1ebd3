// Records which tasks of format 2 have failed, and which of their messages were given up.
import { sql } from "kysely";
import type { Db } from "../schema.ts";

export async function fillOutcomes(trx: Db): Promise<void> {
  // A quote inside a string is escaped, so the pattern can match only a key.
  await sql`update tasks set failed_at = failures.at from
    (select task, max(at) as at from history where kind = 'ended' and data like '%"error":{%' group by task) as failures
    where id = failures.task`.execute(trx);
  await sql`update tasks set failed_at = coalesce(ended_at, started_at)
    where outcome = 'error' and failed_at is null`.execute(trx);
  // Format 2 recorded neither a message's task, nor whether it was the answer.
  await sql`update outbox set lost_at = at, part = 'message', task =
    (select id from tasks where thread = outbox.thread and started_at <= outbox.at order by started_at desc limit 1)
    where state = 'undeliverable' and content is not null`.execute(trx);
}
