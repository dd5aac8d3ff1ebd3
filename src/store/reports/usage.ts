// Sums from the table `usage`, which runs by the UTC day as budgets do. It has about a row for each task, too many to
// group for a report, so past days are summed ahead into `usage_totals`.
import { type RawBuilder, sql } from "kysely";
import { DAY } from "../../lib/limits.ts";
import { dayOf } from "../../lib/time.ts";
import type { UsageDimension, UsageShare } from "../../port/admin.ts";
import type { Db } from "../schema.ts";
import { today } from "../usage.ts";

const DIMENSIONS: UsageDimension[] = ["channel", "person", "agent", "model", "day"];

const SUMS = sql`sum(tokens) as tokens, sum(cached) as cached, sum(unpriced) as unpriced, sum(cost) as cost`;
/** Days are summed in order, so every day up to this one is in `usage_totals`, and no later one. */
const LAST_SUMMED = sql`coalesce((select max(day) from usage_totals where dimension = 'day'), '')`;

/** Sums the days before yesterday, which no replica still adds to. Each takes one statement, and is safe to repeat. */
export async function sumPastDays(db: Db, now = Date.now()): Promise<void> {
  const yesterday = dayOf(now - DAY);
  // A clock that was ahead has summed days that were not over.
  await db.deleteFrom("usage_totals").where("dimension", "in", DIMENSIONS).where("day", ">=", yesterday).execute();
  const next = sql<{ day: string | null }>`select min(day) as day from usage where day > ${LAST_SUMMED}`;
  while (true) {
    const day = (await next.execute(db)).rows[0]?.day;
    if (!day || day >= yesterday) return;
    const sums = DIMENSIONS.map(
      (by) => sql`select ${sql.lit(by)}, day, ${sql.ref(by)}, ${SUMS} from usage where day = ${day} group by 2, 3`,
    );
    await sql`insert into usage_totals ${sql.join(sums, sql` union all `)} on conflict do nothing`.execute(db);
  }
}

const sumByKey = async (db: Db, rows: RawBuilder<unknown>): Promise<UsageShare[]> =>
  (await sql<UsageShare>`select key, ${SUMS} from (${rows}) as spent group by key`.execute(db)).rows;

export function sumUsage(db: Db, by: UsageDimension, since: string, until = "9999-12-31"): Promise<UsageShare[]> {
  // The two lower bounds are merged, since SQLite would seek by only one of them.
  const after = sql`case when ${LAST_SUMMED} >= ${since} then ${LAST_SUMMED} else ${dayOf(Date.parse(since) - DAY)} end`;
  return sumByKey(
    db,
    sql`select key, tokens, cached, unpriced, cost from usage_totals where dimension = ${by} and day between ${since} and ${until}
      union all select ${sql.ref(by)}, tokens, cached, unpriced, cost from usage where day > ${after} and day <= ${until}`,
  );
}

/** Today's usage by person, in one channel or in all. */
export const sumTodayByPerson = (db: Db, channel?: string): Promise<UsageShare[]> =>
  sumByKey(
    db,
    sql`select person as key, tokens, cached, unpriced, cost from usage
      where day = ${today()} and channel = ${channel ?? sql`channel`}`,
  );
