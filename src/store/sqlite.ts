import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type Dialect, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from "kysely";
import Database from "libsql";
import { ThreadlingError } from "../lib/errors.ts";
import { BUSY_MS, GroupCommitDriver, isBusy } from "./sqlite-driver.ts";

function open(file: string): Database.Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  return new Database(file);
}

export function sqliteDialect(file: string): Dialect {
  const database = open(file);
  database.exec(`pragma busy_timeout = ${BUSY_MS}; pragma foreign_keys = on; pragma synchronous = full`);
  return {
    createDriver: () => new GroupCommitDriver(database),
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
}

/** Keeps other bots off the file, with a lock that the system frees when the process dies. Returns the release. */
export function holdSqlite(file: string, remedy = "Stop it first."): () => void {
  const lock = open(`${file}.lock`);
  try {
    lock.exec("pragma journal_mode = memory; begin exclusive");
  } catch (error) {
    lock.close();
    if (!isBusy(error)) throw error;
    throw new ThreadlingError("store-held", `Another Threadling is already running on ${file}.`, remedy);
  }
  return () => lock.close();
}
