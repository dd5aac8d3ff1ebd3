import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type DatabaseConnection, type Dialect, SqliteDialect, SqliteDriver, type SqliteStatement } from "kysely";
import Database from "libsql";
import { ThreadlingError } from "../util/errors.ts";

const CACHED_STATEMENTS = 200;
/** A transaction that reads first would otherwise fail at once, not wait, when a command writes beside the bot. */
const BEGIN = "begin immediate";
const TURN_MS = 20;

/**
 * SQLite blocks, so a burst of events would keep every socket and timer waiting, and each event behind all the others
 * at each of its queries. Here one event at a time makes its queries, for up to `TURN_MS`, and then the event loop turns.
 */
class TurnTakingDriver extends SqliteDriver {
  readonly #waiting: (() => void)[] = [];
  #turnEndsAt = 0;

  override async acquireConnection(): Promise<DatabaseConnection> {
    if (performance.now() >= this.#turnEndsAt) {
      await new Promise<void>((begin) => {
        if (this.#waiting.push(begin) === 1) setImmediate(() => this.#nextTurn());
      });
    }
    return super.acquireConnection();
  }

  #nextTurn(): void {
    this.#turnEndsAt = performance.now() + TURN_MS;
    this.#waiting.shift()?.();
    if (this.#waiting.length) setImmediate(() => this.#nextTurn());
    // A tick that a microtask asks for comes once no microtask is left.
    queueMicrotask(() =>
      process.nextTick(() => {
        this.#turnEndsAt = 0;
      }),
    );
  }
}

function open(file: string): Database.Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  return new Database(file);
}

/**
 * libsql does not reset a statement that met a locked file, and the connection then keeps its old view for good. So the
 * lock is always taken by `exec`, which leaves nothing behind.
 */
function statementOf(database: Database.Database, text: string): SqliteStatement {
  const statement = database.prepare(text) as SqliteStatement;
  const { reader } = statement;
  function run(parameters: readonly unknown[]): ReturnType<SqliteStatement["run"]> {
    if (text !== "begin") return statement.run(parameters);
    database.exec(BEGIN);
    return { changes: 0, lastInsertRowid: 0 };
  }
  const writes = /^\s*(insert|update|delete)\b/.test(text);
  function locked<T>(work: () => T): T {
    if (!writes || database.inTransaction) return work();
    database.exec(BEGIN);
    try {
      const result = work();
      database.exec("commit");
      return result;
    } finally {
      if (database.inTransaction) database.exec("rollback");
    }
  }
  return {
    reader,
    all: (parameters) => locked(() => statement.all(parameters)),
    run: (parameters) => locked(() => run(parameters)),
    iterate: (parameters) => statement.iterate(parameters),
  };
}

export function sqliteDialect(file: string): Dialect {
  const database = open(file);
  database.exec("pragma busy_timeout = 5000; pragma foreign_keys = on; pragma synchronous = full");
  // Preparing costs more than most of our queries do.
  const statements = new Map<string, SqliteStatement>();
  function prepare(text: string): SqliteStatement {
    // A cached statement would go on, and libsql then aborts the process.
    if (!database.open) throw new Error("The store is closed.");
    const statement = statements.get(text) ?? statementOf(database, text);
    if (statements.size < CACHED_STATEMENTS) statements.set(text, statement);
    return statement;
  }
  const config = {
    database: {
      prepare,
      close: () => database.close(),
      get inTransaction() {
        return database.inTransaction;
      },
    },
  };
  return Object.assign(new SqliteDialect(config), { createDriver: () => new TurnTakingDriver(config) });
}

/** Keeps other bots off the file, with a lock that the system frees when the process dies. Returns the release. */
export function holdSqlite(file: string, remedy = "Stop it first."): () => void {
  const lock = open(`${file}.lock`);
  try {
    lock.exec("pragma journal_mode = memory; begin exclusive");
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
    throw new ThreadlingError("store-held", `Another Threadling is already running on ${file}.`, remedy);
  }
  return () => lock.close();
}
