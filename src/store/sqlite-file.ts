// What commands do to a SQLite file as a whole.
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { MINUTE } from "../lib/limits.ts";
import type { Db } from "./schema.ts";

/** SQLite keeps deleted text in its free pages and its log. This writes the file anew, and empties the log. */
export async function purgeSqlite(db: Db): Promise<void> {
  try {
    // By default the new file would be built in memory.
    await sql`pragma temp_store = file`.execute(db);
    await sql`vacuum`.execute(db);
    // While a checkpoint waits for a reader, the bot cannot write.
    await sql`pragma busy_timeout = 100`.execute(db);
    const truncate = sql<{ busy: number }>`pragma wal_checkpoint(truncate)`;
    for (const deadline = Date.now() + MINUTE; (await truncate.execute(db)).rows[0]?.busy; await sleep(200)) {
      if (Date.now() > deadline) throw new Error("another program keeps reading it");
    }
  } catch (error) {
    throw new ThreadlingError(
      "purge",
      `The rows are deleted, but their text is still in the SQLite file: ${explain(error)}.`,
      "Run `threadling erase --purge` when no backup is running and the disk has room for two copies of the file.",
    );
  }
}

/** Merges the write-ahead log into the file and turns the log off, so that the file can be moved alone. */
export async function sealSqlite(db: Db): Promise<void> {
  await sql`pragma journal_mode = delete`.execute(db);
}

/**
 * Merges the write-ahead log into the file. libsql's `close` does not, as prepared statements keep the connection open.
 */
export async function checkpoint(db: Db): Promise<void> {
  await sql`pragma busy_timeout = 1000`.execute(db);
  await sql`pragma wal_checkpoint(truncate)`.execute(db);
}
