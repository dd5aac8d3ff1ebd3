import type { Db } from "./schema.ts";

export interface Backlog {
  waits: { kind: string; count: number }[];
  oldestPending: number | null;
  undeliverable: number;
}

/** Counts the open waits and the unsent messages, for the metrics. */
export async function backlogOf(db: Db): Promise<Backlog> {
  const count = db.fn.countAll<number>().as("count");
  const outbox = db.selectFrom("outbox");
  const [waits, pending, undeliverable] = await Promise.all([
    db.selectFrom("waits").select(["kind", count]).where("answer", "is", null).groupBy("kind").execute(),
    outbox.select(db.fn.min("at").as("at")).where("state", "=", "pending").executeTakeFirstOrThrow(),
    outbox.select(count).where("state", "=", "undeliverable").executeTakeFirstOrThrow(),
  ]);
  return { waits, oldestPending: pending.at, undeliverable: undeliverable.count };
}
