// SQLite blocks the process, and most of a write's cost is its commit. So callers queue for the one connection and are
// served in time slices. The event loop runs between slices, and writes that wait together share one commit.
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { CompiledQuery, type DatabaseConnection, type Driver, type QueryResult, type SqliteStatement } from "kysely";
import type Database from "libsql";
import { LRUCache } from "lru-cache";

/** How long a statement waits for another connection's lock. */
export const BUSY_MS = 5000;
const BUSY_POLL_MS = 2;
const SLICE_MS = 20;
const CACHED_STATEMENTS = 200;

const SAVEPOINT = CompiledQuery.raw("savepoint one");
const RELEASE = CompiledQuery.raw("release one");
const UNDO = CompiledQuery.raw("rollback to one");
const COMMIT = CompiledQuery.raw("commit");
const WRITES = /^\s*(insert|update|delete|savepoint)\b/;

export const isBusy = (error: unknown): boolean => String((error as { code?: string }).code).startsWith("SQLITE_BUSY");

/** Resolves once the microtask queue is empty, since `nextTick` runs only then when a microtask calls it. */
const microtasksDone = (): Promise<void> => new Promise((done) => queueMicrotask(() => process.nextTick(done)));

/** The transaction that several callers' writes share. */
interface Group {
  /** The callers that wrote in it, or may have read its uncommitted writes. */
  members: { resolve(): void; reject(error: unknown): void }[];
  /** Some faults, such as a full disk, make SQLite roll all of it back. */
  lost?: unknown;
}

/**
 * Each caller's transaction is a savepoint, so that it can fail alone. A caller resumes only after the shared commit.
 */
export class GroupCommitDriver implements Driver, DatabaseConnection {
  readonly #database: Database.Database;
  /** Preparing costs more than most of our queries do. */
  readonly #statements = new LRUCache<string, SqliteStatement>({
    max: CACHED_STATEMENTS,
    memoMethod: (sql) => this.#database.prepare(sql) as SqliteStatement,
  });
  readonly #waiting: (() => void)[] = [];
  #serving = false;
  #sliceEndsAt = 0;
  #released?: () => void;
  #group?: Group;

  constructor(database: Database.Database) {
    this.#database = database;
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    await new Promise<void>((begin) => {
      this.#waiting.push(begin);
      if (!this.#serving) void this.#serve();
    });
    return this;
  }

  releaseConnection(): Promise<void> {
    this.#released?.();
    return new Promise((resolve, reject) => (this.#group ? this.#group.members.push({ resolve, reject }) : resolve()));
  }

  async #serve(): Promise<void> {
    const goesOn = (): boolean => this.#waiting.length > 0 && performance.now() < this.#sliceEndsAt;
    this.#serving = true;
    while (this.#waiting.length) {
      await this.#nextSlice();
      do {
        do await this.#lend();
        while (goesOn());
        await this.#commit();
        await microtasksDone();
      } while (goesOn());
    }
    this.#serving = false;
  }

  async #nextSlice(): Promise<void> {
    await setImmediate();
    this.#sliceEndsAt = performance.now() + SLICE_MS;
  }

  /** Gives the connection to the next caller, and resolves when that caller releases it. */
  #lend(): Promise<void> {
    return new Promise((released) => {
      this.#released = released;
      this.#waiting.shift()?.();
    });
  }

  async #commit(): Promise<void> {
    const group = this.#group;
    if (!group) return;
    try {
      await this.executeQuery(COMMIT);
      for (const { resolve } of group.members) resolve();
    } catch (error) {
      for (const { reject } of group.members) reject(error);
      if (this.#database.inTransaction) this.#database.exec("rollback");
    }
    this.#group = undefined;
  }

  async beginTransaction(): Promise<void> {
    await this.executeQuery(SAVEPOINT);
  }

  async commitTransaction(): Promise<void> {
    await this.executeQuery(RELEASE);
  }

  async rollbackTransaction(): Promise<void> {
    await this.executeQuery(UNDO);
    await this.executeQuery(RELEASE);
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    // A long transaction keeps the connection, but lets the event loop run between its statements.
    if (performance.now() > this.#sliceEndsAt + SLICE_MS) await this.#nextSlice();
    // Running a cached statement on a closed database makes libsql abort the process.
    if (!this.#database.open) throw new Error("The store is closed.");
    if (this.#group?.lost) throw this.#group.lost;
    if (!this.#group && WRITES.test(sql)) {
      // A transaction that reads first would fail at once, not wait, when a command writes beside the bot.
      await this.#takeWriteLock();
      this.#group = { members: [] };
    }
    try {
      const statement = this.#statements.memo(sql);
      if (statement.reader) return { rows: statement.all(parameters) as Row[] };
      return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
    } catch (error) {
      if (this.#group && !this.#database.inTransaction) this.#group.lost = error;
      throw error;
    }
  }

  /** Polls, since SQLite's own wait for a lock would block the process. */
  async #takeWriteLock(): Promise<void> {
    for (const deadline = performance.now() + BUSY_MS; ; await sleep(BUSY_POLL_MS)) {
      try {
        // libsql does not reset a statement that met a locked file, whereas `exec` leaves nothing behind.
        this.#database.exec("pragma busy_timeout = 0; begin immediate");
        return;
      } catch (error) {
        if (!isBusy(error) || performance.now() > deadline) throw error;
      } finally {
        this.#database.exec(`pragma busy_timeout = ${BUSY_MS}`);
      }
    }
  }

  async *streamQuery<Row>(query: CompiledQuery): AsyncIterableIterator<QueryResult<Row>> {
    yield await this.executeQuery(query);
  }

  async destroy(): Promise<void> {
    await this.acquireConnection();
    await this.#commit();
    this.#database.close();
    await this.releaseConnection();
  }
}
