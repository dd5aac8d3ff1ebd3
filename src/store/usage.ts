import { sql } from "kysely";
import type { Db } from "./schema.ts";
import type { Sender } from "./seen.ts";

export type Spent = Record<"bot" | "channel" | "person" | "personInChannel", number>;

/** Budgets run by the UTC day. */
const today = (): string => new Date().toISOString().slice(0, 10);

export async function addUsage(db: Db, sender: Sender, tokens: number): Promise<void> {
  await db
    .insertInto("usage")
    .values({ day: today(), ...sender, tokens: Math.round(tokens) })
    .onConflict((conflict) =>
      conflict.columns(["day", "channel", "person"]).doUpdateSet({ tokens: sql`usage.tokens + excluded.tokens` }),
    )
    .execute();
}

export function spentToday(db: Db, { person, channel }: Sender): Promise<Spent> {
  return db
    .selectFrom("usage")
    .select(({ fn, lit }) => {
      const all = fn.sum<number>("tokens");
      const inChannel = all.filterWhere("channel", "=", channel);
      return [
        fn.coalesce(all, lit(0)).as("bot"),
        fn.coalesce(inChannel, lit(0)).as("channel"),
        fn.coalesce(all.filterWhere("person", "=", person), lit(0)).as("person"),
        fn.coalesce(inChannel.filterWhere("person", "=", person), lit(0)).as("personInChannel"),
      ];
    })
    .where("day", "=", today())
    .executeTakeFirstOrThrow();
}
