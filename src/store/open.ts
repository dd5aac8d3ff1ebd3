import { existsSync } from "node:fs";
import { join } from "node:path";
import { Kysely, sql } from "kysely";
import { explain, ThreadlingError } from "../util/errors.ts";
import { type Engine, FORMAT, formatOf, MIGRATIONS, migrate } from "./migrations.ts";
import type { Db, Tables } from "./schema.ts";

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

/** Where `run` keeps its threads. */
export const locationOf = (settings: { dataDir: string; databaseUrl?: string }): StoreLocation =>
  settings.databaseUrl ? { url: settings.databaseUrl } : sqliteIn(settings.dataDir);

export const nameOf = (location: StoreLocation): string => ("file" in location ? location.file : "PostgreSQL");

export const mayExist = (location: StoreLocation): boolean => "url" in location || existsSync(location.file);

/** Opens the store and brings it to a format, by default today's. With `hold`, a SQLite file is closed to any other holder. */
export function openStore(location: StoreLocation, { hold = false, format = FORMAT } = {}): Promise<Store> {
  return connect(location, hold, async (store) => {
    if (store.engine === "sqlite") await sql`pragma journal_mode = wal`.execute(store.db);
    await migrate(store.db, store.engine, MIGRATIONS.slice(0, format));
    return { ...store, format };
  });
}

/** Opens a store as it is. Since a bot may be running on it, nothing is migrated. */
export const openAsItIs = (location: StoreLocation): Promise<Store> => connect(location, false, async (store) => store);

/** The same, for a command that needs a store to be there. */
export async function openExisting(location: StoreLocation): Promise<Store> {
  const store = mayExist(location) ? await openAsItIs(location) : undefined;
  if (store?.format) return store;
  await store?.close();
  const remedy = "Run this in the folder where the bot runs, or with its DATA_DIR or DATABASE_URL.";
  throw new ThreadlingError("no-store", `There is no Threadling store in ${nameOf(location)}.`, remedy);
}

export async function using<T>(opening: Promise<Store>, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await opening;
  return work(store).finally(store.close);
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
        ? "Check DATABASE_URL, that the server runs, and that its user may create tables."
        : "Check that DATA_DIR is writable and its disk not full. If the file is damaged, restore a backup.";
    throw new ThreadlingError("store", `Could not open ${nameOf(location)}: ${explain(error)}.`, remedy, {
      cause: error,
    });
  }
}

async function connectPostgres(url: string): Promise<Connection> {
  const { postgresDialect } = await import("./postgres.ts");
  const db = new Kysely<Tables>({ dialect: postgresDialect(url) });
  return { db, engine: "postgres", close: () => db.destroy() };
}

async function connectSqlite(file: string, hold: boolean): Promise<Connection> {
  const { holdSqlite, sqliteDialect } = await import("./sqlite.ts");
  const remedy = "Stop it first, give this one its own DATA_DIR, or set DATABASE_URL to run replicas on PostgreSQL.";
  const release = hold ? holdSqlite(file, remedy) : undefined;
  const db = new Kysely<Tables>({ dialect: sqliteDialect(file) });
  return { db, engine: "sqlite", close: () => db.destroy().finally(release) };
}
