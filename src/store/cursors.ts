import type { Db } from "./schema.ts";
import { markSeen } from "./seen.ts";

/** Small values that a platform keeps across restarts, shared by all replicas. */
export interface Cursors {
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string): Promise<void>;
  /** True for the first caller with this key, on any replica. Keys are remembered for days. */
  claim(key: string): Promise<boolean>;
}

/** The key of the cursor that holds the time up to which all of a platform's events were received. */
export const heardKey = (platform: string): string => `heard:${platform}`;

/** The cursor that holds the time of the last `restore`. */
export const RESTORED_AT = "restored-at";

/** Forgets where each platform's events ended, so that the next start does not catch up on missed messages. */
export async function forgetHeard(db: Db): Promise<void> {
  await db.deleteFrom("cursors").where("key", "like", heardKey("%")).execute();
}

export const storedCursors = (db: Db): Cursors => ({
  async get(key) {
    return (await db.selectFrom("cursors").select("value").where("key", "=", key).executeTakeFirst())?.value;
  },
  async set(key, value) {
    await db
      .insertInto("cursors")
      .values({ key, value })
      .onConflict((conflict) => conflict.column("key").doUpdateSet({ value }))
      .execute();
  },
  claim: (key) => markSeen(db, [`claim:${key}`], Date.now()),
});

/** Writes only while the value is still `expected`, and resolves with whether it did. */
export async function swapCursor(db: Db, key: string, expected: string | undefined, value: string): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("cursors")
    .values({ key, value })
    .onConflict((conflict) =>
      conflict
        .column("key")
        .doUpdateSet({ value })
        .where("cursors.value", "=", expected ?? ""),
    )
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}
