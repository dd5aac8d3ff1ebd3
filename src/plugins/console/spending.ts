// Sums from the table `usage`, which runs by the UTC day as budgets do. It has about a row for each task, too many to
// group for a page, so past days are summed ahead into `usage_totals`.
import { type RawBuilder, sql } from "kysely";
import { DAY } from "../../lib/limits.ts";
import { dayOf } from "../../lib/time.ts";
import type { Db } from "../../store/schema.ts";
import { type Spend, today } from "../../store/usage.ts";

const DIMENSIONS = ["channel", "person", "agent", "model", "day"] as const;
export type Dimension = (typeof DIMENSIONS)[number];
export type Share = Spend & { key: string; cached: number };

const SUMS = sql`sum(tokens) as tokens, sum(cached) as cached, sum(unpriced) as unpriced, sum(cost) as cost`;
/** Days are summed in order, so this parts those that are from those that are not. */
const LAST_SUMMED = sql`coalesce((select max(day) from usage_totals where dimension = 'day'), '')`;

/** The last days, oldest first, with today. */
export const lastDays = (count: number): string[] =>
  Array.from({ length: count }, (_, n) => dayOf(Date.now() - (count - 1 - n) * DAY));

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

const grouped = async (db: Db, rows: RawBuilder<unknown>): Promise<Share[]> =>
  (await sql<Share>`select key, ${SUMS} from (${rows}) as spent group by key`.execute(db)).rows;

export function spendingBy(db: Db, by: Dimension, since = today()): Promise<Share[]> {
  // One bound, since SQLite seeks by only one of two.
  const after = sql`case when ${LAST_SUMMED} >= ${since} then ${LAST_SUMMED} else ${dayOf(Date.parse(since) - DAY)} end`;
  return grouped(
    db,
    sql`select key, tokens, cached, unpriced, cost from usage_totals where dimension = ${by} and day >= ${since}
      union all select ${sql.ref(by)}, tokens, cached, unpriced, cost from usage where day > ${after}`,
  );
}

/** By person, in one channel or in all. */
export const spendersToday = (db: Db, channel?: string): Promise<Share[]> =>
  grouped(
    db,
    sql`select person as key, tokens, cached, unpriced, cost from usage
      where day = ${today()} and channel = ${channel ?? sql`channel`}`,
  );

export function totalOf(shares: Share[]): Share {
  const sum = (key: keyof Spend | "cached"): number => shares.reduce((total, share) => total + (share[key] ?? 0), 0);
  return { key: "", tokens: sum("tokens"), cached: sum("cached"), unpriced: sum("unpriced"), cost: sum("cost") };
}
