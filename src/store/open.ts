import { join } from "node:path";
import { Kysely, sql } from "kysely";
import { BotError, explain } from "../core/errors.ts";
import { type Engine, formatOf, migrate } from "./migrations.ts";
import type { Db, Tables } from "./schema.ts";

export type StoreLocation = { file: string } | { url: string };

export interface Store {
  db: Db;
  engine: Engine;
  close(): Promise<void>;
}

/** Where `run` keeps its threads. */
export const locationOf = (settings: { dataDir: string; databaseUrl?: string }): StoreLocation =>
  settings.databaseUrl ? { url: settings.databaseUrl } : { file: join(settings.dataDir, "threadling.db") };

/** Opens the store and brings it to today's format. With `hold`, a SQLite file is closed to any other holder. */
export async function openStore(location: StoreLocation, { hold = false } = {}): Promise<Store> {
  let store: Store | undefined;
  try {
    store = "url" in location ? await connectPostgres(location.url) : await connectSqlite(location.file, hold);
    if (store.engine === "sqlite") {
      // Changing the journal writes to the file, so a newer format must be refused before it.
      await formatOf(store.db, store.engine);
      await sql`pragma journal_mode = wal`.execute(store.db);
    }
    await migrate(store.db, store.engine);
    return store;
  } catch (error) {
    await store?.close();
    if (error instanceof BotError) throw error;
    const [name, remedy] =
      "url" in location
        ? ["PostgreSQL", "Check DATABASE_URL, that the server runs, and that its user may create tables."]
        : [
            location.file,
            "Check that DATA_DIR is writable and its disk not full. If the file is damaged, restore a backup.",
          ];
    throw new BotError("store", `Could not open ${name}: ${explain(error)}.`, remedy, { cause: error });
  }
}

async function connectPostgres(url: string): Promise<Store> {
  const { postgresDialect } = await import("./postgres.ts");
  const db = new Kysely<Tables>({ dialect: postgresDialect(url) });
  return { db, engine: "postgres", close: () => db.destroy() };
}

async function connectSqlite(file: string, hold: boolean): Promise<Store> {
  const { holdSqlite, sqliteDialect } = await import("./sqlite.ts");
  const release = hold ? holdSqlite(file) : undefined;
  const db = new Kysely<Tables>({ dialect: sqliteDialect(file) });
  return { db, engine: "sqlite", close: () => db.destroy().finally(release) };
}
