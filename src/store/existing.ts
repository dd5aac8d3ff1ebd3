import { existsSync } from "node:fs";
import { Kysely } from "kysely";
import { BotError, explain } from "../core/errors.ts";
import { formatOf, MIGRATIONS } from "./migrations.ts";
import type { Store, StoreLocation } from "./open.ts";
import type { Tables } from "./schema.ts";

export const nameOf = (location: StoreLocation): string =>
  "file" in location ? location.file : "the database at DATABASE_URL";

/** Opens a store as it is. Since a bot may be running on it, nothing is created and nothing migrated. */
export async function openExisting(location: StoreLocation): Promise<Store> {
  const name = nameOf(location);
  const remedy = "Run this in the folder where the bot runs, or with its DATA_DIR or DATABASE_URL.";
  const missing = new BotError("no-store", `There is no Threadling store in ${name}.`, remedy);
  if ("file" in location && !existsSync(location.file)) throw missing;

  let db: Kysely<Tables> | undefined;
  try {
    const engine = "file" in location ? "sqlite" : "postgres";
    const dialect =
      "file" in location
        ? (await import("./sqlite.ts")).sqliteDialect(location.file)
        : (await import("./postgres.ts")).postgresDialect(location.url);
    db = new Kysely<Tables>({ dialect });
    const format = await formatOf(db, engine);
    if (format === MIGRATIONS.length) return { db, engine, close: db.destroy.bind(db) };
    if (!format) throw missing;
    throw new BotError(
      "store-older",
      `The store has format ${format}, from an older Threadling.`,
      "Use that version for this command, or start this one once to upgrade the store.",
    );
  } catch (error) {
    await db?.destroy();
    if (error instanceof BotError) throw error;
    throw new BotError("store", `Could not read ${name}: ${explain(error)}.`, remedy, { cause: error });
  }
}

export async function using<T>(opening: Promise<Store>, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await opening;
  return work(store).finally(store.close);
}
