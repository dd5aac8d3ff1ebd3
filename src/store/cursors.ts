import type { Cursors } from "../core/platform.ts";
import type { Db } from "./schema.ts";
import { markSeen } from "./seen.ts";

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
