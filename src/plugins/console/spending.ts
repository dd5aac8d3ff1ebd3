// Sums from the table `usage`, which runs by the UTC day as budgets do.
import { sql } from "kysely";
import type { Db } from "../../store/schema.ts";
import type { Spend } from "../../store/usage.ts";
import { DAY } from "../../util/limits.ts";
import { dayOf } from "../common.ts";

export type Dimension = "channel" | "person" | "agent" | "model" | "day";
export type Share = Spend & { key: string; cached: number };

/** The last days, oldest first, with today. */
export const lastDays = (count: number): string[] =>
  Array.from({ length: count }, (_, n) => dayOf(Date.now() - (count - 1 - n) * DAY));

export const spendingBy = (db: Db, by: Dimension, since = "", channel?: string): Promise<Share[]> =>
  db
    .selectFrom("usage")
    .select(sql.ref<string>(by).as("key"))
    .select(({ fn }) => [
      fn.sum<number>("tokens").as("tokens"),
      fn.sum<number>("cached").as("cached"),
      fn.sum<number>("unpriced").as("unpriced"),
      fn.sum<number | null>("cost").as("cost"),
    ])
    .where("day", ">=", since)
    .$if(channel !== undefined, (query) => query.where("channel", "=", channel ?? ""))
    .groupBy(by)
    .execute();

export function totalOf(shares: Share[]): Share {
  const sum = (key: keyof Spend | "cached"): number => shares.reduce((total, share) => total + (share[key] ?? 0), 0);
  return { key: "", tokens: sum("tokens"), cached: sum("cached"), unpriced: sum("unpriced"), cost: sum("cost") };
}
