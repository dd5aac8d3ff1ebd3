import type { Updateable } from "kysely";
import { runGuarded, statementsOf } from "./batch.ts";
import { isPostgres } from "./engine.ts";
import { prepared } from "./prepared.ts";
import type { Change, Db, Tables } from "./schema.ts";
import { type Lease, LeaseLost, type Progress } from "./threads.ts";

const updateLeased = prepared((db, { id, epoch, set }: Lease & { set: Updateable<Tables["threads"]> }) =>
  db
    .updateTable("threads")
    .set(set)
    .where("id", "=", id)
    .where("epoch", "=", epoch)
    .returning("outside_writes as revision"),
);

/**
 * Commits only while the lease holds, and resolves with the thread's revision. With `progress`, the turn has come
 * further. `write` may be called twice, and must not go by how many rows it changed.
 */
export async function withLease(db: Db, lease: Lease, write: Change, progress?: Progress): Promise<number> {
  const { id, epoch } = lease;
  const guard = updateLeased(db, { id, epoch, set: progress ? { ...progress, stalled_turns: 1 } : { epoch } });
  const statements = isPostgres(db) && (await statementsOf(write, "threads"));
  const row = statements
    ? await runGuarded(db, guard, statements)
    : await db.transaction().execute(async (trx) => {
        const [held] = (await trx.executeQuery(guard)).rows;
        if (held) await write(trx);
        return held;
      });
  if (!row) throw new LeaseLost();
  return row.revision;
}

export async function assertLease(db: Db, lease: Lease): Promise<void> {
  const row = await db.selectFrom("threads").select("epoch").where("id", "=", lease.id).executeTakeFirst();
  if (row?.epoch !== lease.epoch) throw new LeaseLost();
}
