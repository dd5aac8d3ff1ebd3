import { setImmediate } from "node:timers/promises";
import type { SessionState } from "../../agent/session.ts";
import { lengthOf } from "../../lib/text.ts";
import { type BlobPart, partsOf } from "../../store/blobs.ts";
import type { Change } from "../../store/changes.ts";
import { progressColumns, type StoredThread } from "../../store/threads.ts";
import type { Charge } from "../../store/usage.ts";
import type { ThreadLease } from "./lease.ts";

/** A blob up to this length is committed together with the entry or message that refers to it. */
const SMALL_BLOB = 2 ** 16;
const COMMIT_DELAY_MS = 250;

/**
 * Collects a turn's changes, and commits them in one transaction with the thread's `state`, `session` and `reply`.
 * Once a commit has failed, every later one fails too, since memory is then ahead of the store.
 */
export class UnitOfWork {
  readonly #row: Readonly<StoredThread>;
  readonly #lease: Pick<ThreadLease, "commit">;
  readonly #changes: Change[] = [];
  readonly #largeBlobs: Iterable<BlobPart>[] = [];
  readonly #effects = new Set<() => void>();
  /** Staged, or in a commit that has not finished. */
  readonly #unsavedCharges: Charge[] = [];
  /** An earlier turn died. If a read killed it, the loop can give up on that call only by counting stored starts. */
  readonly #followsCrash: boolean;
  #savedPrompt?: SessionState["prompt"];
  #timer?: NodeJS.Timeout;
  #queue: Promise<unknown> = Promise.resolve();
  #failed = false;

  constructor(row: Readonly<StoredThread>, lease: Pick<ThreadLease, "commit">) {
    this.#row = row;
    this.#lease = lease;
    this.#followsCrash = row.stalledTurns > 1;
    this.#savedPrompt = row.session.agent.prompt;
  }

  stage(change: Change): void {
    this.#changes.push(change);
    if (change.type === "charge") this.#unsavedCharges.push(change.charge);
  }

  stageBlob(id: string, ...pieces: (string | Uint8Array)[]): void {
    const parts = partsOf(id, ...pieces);
    if (lengthOf(pieces) > SMALL_BLOB) this.#largeBlobs.push(parts);
    else for (const part of parts) this.stage({ type: "add-blob-part", part });
  }

  /** Runs `effect`, such as a delivery, once the changes that are staged now have been committed. */
  afterCommit(effect: () => void): void {
    this.#effects.add(effect);
  }

  /** Stores what is staged at the moment of the call, and then runs the effects. */
  async commit(): Promise<void> {
    this.cancelTimer();
    const [changes, effects] = [this.#changes.splice(0), [...this.#effects]];
    const charges = changes.filter(({ type }) => type === "charge").length;
    const progress = progressColumns(this.#row, this.#savedPrompt);
    this.#effects.clear();
    this.#savedPrompt = this.#row.session.agent.prompt;
    await this.#enqueue(async () => {
      await this.#lease.commit(changes, progress);
      this.#unsavedCharges.splice(0, charges);
    });
    for (const effect of effects) effect();
  }

  /**
   * Commits within a quarter of a second, so a crash may lose what is staged. Commits at once if an effect is waiting,
   * a large blob is held in memory, or the last turn crashed. Rejects if an earlier commit has failed.
   * The timer may fire during any I/O, so call `commit` before a change whose parts are staged with I/O between them.
   */
  async commitSoon(): Promise<void> {
    if (this.#effects.size || this.#largeBlobs.length || this.#followsCrash || this.#failed) return this.commit();
    this.#timer ??= setTimeout(() => this.commit().catch(() => {}), COMMIT_DELAY_MS);
  }

  cancelTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Writes only the large blobs, to free their memory. */
  writeLargeBlobs(): Promise<void> {
    return this.#enqueue(async () => {});
  }

  /** Resolves once every blob that was staged can be read from the store. */
  makeBlobsReadable(): Promise<void> {
    return this.#changes.some(({ type }) => type === "add-blob-part") ? this.commit() : this.writeLargeBlobs();
  }

  /** No commit runs during `read`, so each charge is either in the store or in `unsaved`, and never in both. */
  withUnsavedCharges<T>(read: (unsaved: readonly Charge[]) => Promise<T>): Promise<T> {
    return this.#enqueue(() => read(this.#unsavedCharges));
  }

  /** Runs `job` after all earlier ones. Large blobs go first, a part at a time, so that other threads can write too. */
  #enqueue<T>(job: () => Promise<T>): Promise<T> {
    const blobs = this.#largeBlobs.splice(0);
    const done = this.#queue.then(async () => {
      for (const parts of blobs) {
        for (const part of parts) {
          await this.#lease.commit([{ type: "add-blob-part", part }]);
          await setImmediate();
        }
      }
      return job();
    });
    this.#queue = done;
    done.catch(() => {
      this.#failed = true;
    });
    return done;
  }
}
