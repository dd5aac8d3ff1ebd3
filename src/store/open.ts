import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Dialect, Kysely, sql } from "kysely";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { every } from "../lib/every.ts";
import { DAY, SECOND } from "../lib/limits.ts";
import { type Log, silentLog } from "../lib/log.ts";
import { assertSound, damageOf, noteDamage } from "./damage.ts";
import { type Engine, FORMAT, formatOf, MIGRATIONS, migrate } from "./migrations.ts";
import type { Db, Tables } from "./schema.ts";
import { checkpoint } from "./sqlite-file.ts";

export type StoreLocation = { file: string } | { url: string };

export interface Store {
  db: Db;
  engine: Engine;
  /** 0 for an empty store. */
  format: number;
  close(): Promise<void>;
}

export const SQLITE_FILE = "threadling.db";

export const sqliteIn = (folder: string): { file: string } => ({ file: join(folder, SQLITE_FILE) });

/** While this folder is in DATA_DIR, the store and the workspaces may not belong together. */
export const UNFINISHED_RESTORE = "restoring-unfinished";

function assertRestored(dataDir: string): void {
  if (!existsSync(join(dataDir, UNFINISHED_RESTORE))) return;
  const remedy = "Run the same `threadling restore` again, which finishes it.";
  throw new ThreadlingError("restore-unfinished", `A restore into ${dataDir} has not finished.`, remedy);
}

/** Where `run` keeps its threads. */
export function locationOf({ dataDir, databaseUrl }: { dataDir: string; databaseUrl?: string }): StoreLocation {
  assertRestored(dataDir);
  return databaseUrl ? { url: databaseUrl } : sqliteIn(dataDir);
}

export const nameOf = (location: StoreLocation): string => ("file" in location ? location.file : "PostgreSQL");

export const mayExist = (location: StoreLocation): boolean => "url" in location || existsSync(location.file);

/**
 * Opens the store and migrates it to a format, by default today's. With `hold`, a SQLite file is locked against other
 * bots, and checked for damage in the background. With `existing`, no store is created.
 */
export function openStore(
  location: StoreLocation,
  { hold = false, existing = false, format = FORMAT, log = silentLog } = {},
): Promise<Store> {
  return connect(location, hold, async (store) => {
    const { db, engine } = store;
    if (existing && !store.format) throw noStoreIn(location);
    if (engine === "sqlite") await sql`pragma journal_mode = wal`.execute(db);
    await migrate(db, engine, MIGRATIONS.slice(0, format));
    if ("url" in location) return { ...store, format };

    const stopChecking = hold ? keepChecking(db, location.file, log) : undefined;
    async function close(): Promise<void> {
      stopChecking?.();
      // If the checkpoint fails, as on a full disk, the rows are still safe in the write-ahead log.
      await checkpoint(db).catch(() => {});
      await store.close();
    }
    return { ...store, format, close };
  });
}

/** Checks the file for damage a second after the start, and then daily. Returns a function that stops the checks. */
function keepChecking(db: Db, file: string, log: Log): () => void {
  const closing = new AbortController();
  const checkForDamage = (): Promise<void> =>
    assertSound(file, closing.signal).catch((error: unknown) => {
      noteDamage(db, file, error);
      throw error;
    });
  const stop = every(DAY, log, checkForDamage, SECOND);
  return () => {
    stop();
    closing.abort();
  };
}

/** Opens a store as it is. Since a bot may be running on it, nothing is migrated. */
export const openAsItIs = (location: StoreLocation): Promise<Store> => connect(location, false, async (store) => store);

/** Like `openAsItIs`, but refuses if there is no store. */
export async function openExisting(location: StoreLocation): Promise<Store> {
  const store = mayExist(location) ? await openAsItIs(location) : undefined;
  if (store?.format) return store;
  await store?.close();
  throw noStoreIn(location);
}

function noStoreIn(location: StoreLocation): ThreadlingError {
  const remedy = "Run this in the folder where the bot runs, or with its DATA_DIR or DATABASE_URL.";
  return new ThreadlingError("no-store", `There is no Threadling store in ${nameOf(location)}.`, remedy);
}

export async function using<T>(opening: Promise<Store>, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await opening;
  return work(store)
    .catch((error: unknown) => Promise.reject(damageOf(store.db) ?? error))
    .finally(store.close);
}

type Connection = Omit<Store, "format">;

/** Refuses a newer format before `prepare` can write anything. */
async function connect(
  location: StoreLocation,
  hold: boolean,
  prepare: (store: Store) => Promise<Store>,
): Promise<Store> {
  let store: Connection | undefined;
  try {
    store = "url" in location ? await connectPostgres(location.url) : await connectSqlite(location.file, hold);
    return await prepare({ ...store, format: await formatOf(store.db, store.engine) });
  } catch (error) {
    await store?.close();
    if (error instanceof ThreadlingError) throw error;
    const remedy =
      "url" in location
        ? (await import("./postgres.ts")).remedyFor(error)
        : "Check that DATA_DIR is writable and its disk not full. If the file is damaged, restore a backup.";
    const message = `Could not open ${nameOf(location)}: ${explain(error)}.`;
    throw (store && damageOf(store.db)) ?? new ThreadlingError("store", message, remedy, { cause: error });
  }
}

function databaseOn(dialect: Dialect, name: string): Db {
  const db: Db = new Kysely<Tables>({
    dialect,
    log(event) {
      if (event.level === "error") noteDamage(db, name, event.error);
    },
  });
  return db;
}

async function connectPostgres(url: string): Promise<Connection> {
  const { postgresDialect } = await import("./postgres.ts");
  const db = databaseOn(postgresDialect(url), "PostgreSQL's database");
  return { db, engine: "postgres", close: () => db.destroy() };
}

async function connectSqlite(file: string, hold: boolean): Promise<Connection> {
  const { holdSqlite, sqliteDialect } = await import("./sqlite.ts");
  assertRestored(dirname(file));
  const remedy = "Stop it first, give this one its own DATA_DIR, or set DATABASE_URL to run replicas on PostgreSQL.";
  const release = hold ? holdSqlite(file, remedy) : undefined;
  const db = databaseOn(sqliteDialect(file), file);
  return { db, engine: "sqlite", close: () => db.destroy().finally(release) };
}
