import type { Change } from "../../store/changes.ts";
import { assertLease, commitLeased } from "../../store/lease.ts";
import type { Db } from "../../store/schema.ts";
import type { Lease, Progress } from "../../store/threads.ts";
import type { IsWaking } from "../freeze.ts";

/** A lease lasts for seconds, so `assertHeld` needs no query this soon after a commit. */
const CONFIRMED_MS = 50;

/** A turn's right to write to its thread. Each method rejects with `LeaseLost` once another turn has claimed it. */
export class ThreadLease {
  readonly #lease: Lease;
  readonly #db: Db;
  readonly #isWaking?: IsWaking;
  #confirmedAt = performance.now();

  constructor({ id, epoch }: Lease, { db, isWaking }: { db: Db; isWaking?: IsWaking }) {
    this.#lease = { id, epoch };
    this.#db = db;
    this.#isWaking = isWaking;
  }

  /** Commits these changes in one transaction, ahead of whatever the unit of work has staged. */
  async commit(changes: readonly Change[], progress?: Progress): Promise<void> {
    const startedAt = performance.now();
    await commitLeased(this.#db, this.#lease, changes, progress);
    this.#confirmedAt = startedAt;
  }

  async assertHeld(): Promise<void> {
    if (performance.now() - this.#confirmedAt > CONFIRMED_MS) await assertLease(this.#db, this.#lease);
  }

  /** While this process was frozen, even just after a commit, another replica may have claimed the thread. */
  async assertHeldAfterFreeze(): Promise<void> {
    if (this.#isWaking?.()) await assertLease(this.#db, this.#lease);
  }
}
