import { existsSync } from "node:fs";
import { join } from "node:path";
import { Kysely, sql } from "kysely";
import { explain, ThreadlingError } from "../util/errors.ts";
import { type Engine, formatOf, MIGRATIONS, migrate } from "./migrations.ts";
import type { Db, Tables } from "./schema.ts";

export type StoreLocation = { file: string } | { url: string };

export interface Store {
  db: Db;
  engine: Engine;
  close(): Promise<void>;
}

export const SQLITE_FILE = "threadling.db";

export const sqliteIn = (folder: string): { file: string } => ({ file: join(folder, SQLITE_FILE) });

/** Where `run` keeps its threads. */
export const locationOf = (settings: { dataDir: string; databaseUrl?: string }): StoreLocation =>
  settings.databaseUrl ? { url: settings.databaseUrl } : sqliteIn(settings.dataDir);

export const nameOf = (location: StoreLocation): string => ("file" in location ? location.file : "PostgreSQL");

export const mayExist = (location: StoreLocation): boolean => "url" in location || existsSync(location.file);

/** Opens the store and brings it to today's format. With `hold`, a SQLite file is closed to any other holder. */
export function openStore(location: StoreLocation, { hold = false } = {}): Promise<Store> {
  return connect(location, hold, async (store) => {
    if (store.engine === "sqlite") {
      // Changing the journal writes to the file, so a newer format must be refused before it.
      await formatOf(store.db, store.engine);
      await sql`pragma journal_mode = wal`.execute(store.db);
    }
    await migrate(store.db, store.engine);
    return store;
  });
}

/** Opens a store as it is. Since a bot may be running on it, nothing is migrated. */
export const openAsItIs = (location: StoreLocation): Promise<Store & { format: number }> =>
  connect(location, false, async (store) => ({ ...store, format: await formatOf(store.db, store.engine) }));

/** The same, for a command that needs a store in today's format. */
export async function openExisting(location: StoreLocation): Promise<Store> {
  const store = mayExist(location) ? await openAsItIs(location) : undefined;
  if (store?.format === MIGRATIONS.length) return store;
  await store?.close();
  if (store?.format) {
    const remedy = "Use that version for this command, or start this one once to upgrade the store.";
    throw new ThreadlingError("store-older", `The store has format ${store.format}, from an older Threadling.`, remedy);
  }
  const remedy = "Run this in the folder where the bot runs, or with its DATA_DIR or DATABASE_URL.";
  throw new ThreadlingError("no-store", `There is no Threadling store in ${nameOf(location)}.`, remedy);
}

export async function using<S extends Store, T>(opening: Promise<S>, work: (store: S) => Promise<T>): Promise<T> {
  const store = await opening;
  return work(store).finally(store.close);
}

async function connect<T>(location: StoreLocation, hold: boolean, prepare: (store: Store) => Promise<T>): Promise<T> {
  let store: Store | undefined;
  try {
    store = "url" in location ? await connectPostgres(location.url) : await connectSqlite(location.file, hold);
    return await prepare(store);
  } catch (error) {
    await store?.close();
    if (error instanceof ThreadlingError) throw error;
    const remedy =
      "url" in location
        ? "Check DATABASE_URL, that the server runs, and that its user may create tables."
        : "Check that DATA_DIR is writable and its disk not full. If the file is damaged, restore a backup.";
    throw new ThreadlingError("store", `Could not open ${nameOf(location)}: ${explain(error)}.`, remedy, {
      cause: error,
    });
  }
}

async function connectPostgres(url: string): Promise<Store> {
  const { postgresDialect } = await import("./postgres.ts");
  const db = new Kysely<Tables>({ dialect: postgresDialect(url) });
  return { db, engine: "postgres", close: () => db.destroy() };
}

async function connectSqlite(file: string, hold: boolean): Promise<Store> {
  const { holdSqlite, sqliteDialect } = await import("./sqlite.ts");
  const remedy = "Stop it first, give this one its own DATA_DIR, or set DATABASE_URL to run replicas on PostgreSQL.";
  const release = hold ? holdSqlite(file, remedy) : undefined;
  const db = new Kysely<Tables>({ dialect: sqliteDialect(file) });
  return { db, engine: "sqlite", close: () => db.destroy().finally(release) };
}
