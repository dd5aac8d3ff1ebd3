import type { Updateable } from "kysely";
import { threadOfKey } from "../agent/paused.ts";
import { applyChanges, type Change } from "./changes.ts";
import { prepared } from "./prepared.ts";
import type { Db, Tables } from "./schema.ts";
import { type Lease, LeaseLost, markDue, type Progress } from "./threads.ts";

const updateLeased = prepared((db, { id, epoch, set }: Lease & { set: Updateable<Tables["threads"]> }) =>
  db.updateTable("threads").set(set).where("id", "=", id).where("epoch", "=", epoch),
);

/**
 * Commits the changes in one transaction, or rejects with `LeaseLost`. `progress` holds new values for the thread's
 * own columns.
 */
export function commitLeased(db: Db, lease: Lease, changes: readonly Change[], progress?: Progress): Promise<void> {
  const { id, epoch } = lease;
  // A commit without changes must not reset `stalled_turns`, or a turn that always dies after it would repeat for ever.
  const restart = progress && changes.length > 0 && { stalled_turns: 1 };
  // Even without progress the row is updated, which locks it against a claim until the commit.
  const guard = updateLeased(db, { id, epoch, set: { ...(progress ?? { epoch }), ...restart } });
  return db.transaction().execute(async (trx) => {
    // A parent that stops its sub-task locks its own row first, so a sub-task that ends must lock that row first too.
    for (const change of changes) if (change.type === "resume") await markDue(trx, threadOfKey(change.key) ?? id);
    if (!(await trx.executeQuery(guard)).numAffectedRows) throw new LeaseLost();
    await applyChanges(trx, id, changes);
  });
}

export async function assertLease(db: Db, lease: Lease): Promise<void> {
  const row = await db.selectFrom("threads").select("epoch").where("id", "=", lease.id).executeTakeFirst();
  if (row?.epoch !== lease.epoch) throw new LeaseLost();
}
