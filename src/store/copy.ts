import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { ThreadlingError } from "../lib/errors.ts";
import { SECOND } from "../lib/limits.ts";
import { MIGRATIONS } from "./migrations.ts";
import { openAsItIs, openStore, type Store, using } from "./open.ts";
import { keysIn, pagesOf, type Table } from "./pages.ts";
import type { Db } from "./schema.ts";

type Counts = Partial<Record<Table, number>>;

/** The reading and the writing transaction wait for each other, for longer than the bot's idle timeout allows. */
const NO_IDLE_TIMEOUT = sql`set local idle_in_transaction_session_timeout = 0`;
const CLOSING_MS = 2 * SECOND;

/**
 * Copies one moment of a store into an empty one of the same format. The source may be in use meanwhile.
 * `beforeCommit` is called once nothing is left that could refuse the copy.
 */
export async function copyStore(from: Store, to: Store, beforeCommit?: () => Promise<void>): Promise<Counts> {
  const keys = keysIn(to.format);
  const tables = keys.map(([table]) => table);
  if (to.engine === "postgres") await assertUnused(to.db);
  return inSnapshot(from, (source) =>
    to.db.transaction().execute(async (target) => {
      if (to.engine === "postgres") {
        await NO_IDLE_TIMEOUT.execute(target);
        await sql`lock table ${sql.join(tables.map((table) => sql.table(table)))}`.execute(target);
      }
      await assertEmpty({ ...to, db: target });
      await target.deleteFrom("cursors").execute();
      const counts: Counts = {};
      for (const [table, key] of keys) counts[table] = await copyTable(source, target, table, key);
      if (to.engine === "postgres") await setSequences(target, tables);
      await beforeCommit?.();
      return counts;
    }),
  );
}

/** Refuses a database that is in use or not empty. It writes nothing, so call it before any migration. */
export const assertVacant = (url: string): Promise<void> =>
  using(openAsItIs({ url }), (store) => assertUnused(store.db).then(() => assertEmpty(store)));

export async function copyToPostgres(file: string, url: string, beforeCommit?: () => Promise<void>): Promise<Counts> {
  await assertVacant(url);
  return using(openAsItIs({ file }), (from) => using(openStore({ url }), (to) => copyStore(from, to, beforeCommit)));
}

/** Begins the transaction by hand, since ours on SQLite would take the write lock and block a running bot. */
function inSnapshot<T>({ db, engine }: Store, read: (db: Db) => Promise<T>): Promise<T> {
  return db.connection().execute(async (connection) => {
    const begin = engine === "sqlite" ? sql`begin deferred` : sql`begin isolation level repeatable read read only`;
    await begin.execute(connection);
    if (engine === "postgres") await NO_IDLE_TIMEOUT.execute(connection);
    return read(connection).finally(() => sql`rollback`.execute(connection));
  });
}

async function countOf(db: Db, table: Table): Promise<number> {
  return (await db.selectFrom(table).select(db.fn.countAll<number>().as("rows")).executeTakeFirstOrThrow()).rows;
}

async function copyTable(source: Db, target: Db, table: Table, key: string[]): Promise<number> {
  for await (const page of pagesOf(source, table, undefined, key))
    await target.insertInto(table).values(page).execute();
  const [wanted, copied] = [await countOf(source, table), await countOf(target, table)];
  if (copied === wanted) return copied;
  const message = `Only ${copied} of the ${wanted} rows of ${table} could be read, so nothing was copied.`;
  throw new ThreadlingError("copy", message, "The store may be damaged: restore a backup.");
}

async function assertEmpty({ db, engine, format }: Store): Promise<void> {
  const refuse = (has: string): never => {
    const remedy = "Create a new database, and name it in DATABASE_URL. Nothing was changed.";
    throw new ThreadlingError("not-empty", `The database is not empty: it has ${has}.`, remedy);
  };
  const own = keysIn(format).map(([table]) => table);
  // A bot that has started but received no message leaves only cursors, which do not count.
  for (const table of own) if (table !== "cursors" && (await countOf(db, table))) refuse(`rows in ${table}`);
  if (engine === "sqlite") return;
  // A foreign table with one of our names would fail a migration, after the earlier migrations were committed.
  const later = MIGRATIONS.flatMap((_, n) => (n >= format ? keysIn(n + 1) : []));
  for (const [table] of later.filter(([table]) => !own.includes(table))) {
    const named = sql`select 1 from pg_tables where schemaname = current_schema() and tablename = ${table}`;
    if ((await named.execute(db)).rows.length) refuse(`another program's table ${table}`);
  }
}

/** Refuses a database on which a bot runs, as its open connections show. A closed connection may be listed briefly. */
export async function assertUnused(db: Db): Promise<void> {
  const others = sql`select 1 from pg_stat_activity where datname = current_database()
    and usename = current_user and backend_type = 'client backend' and pid <> pg_backend_pid()`;
  for (const deadline = Date.now() + CLOSING_MS; (await others.execute(db)).rows.length; await sleep(100)) {
    if (Date.now() < deadline) continue;
    const remedy = "Stop every replica, and close other sessions of its user. Nothing was changed.";
    throw new ThreadlingError("store-held", "Something is running on the database at DATABASE_URL.", remedy);
  }
}

/** Copied rows keep their ids, and PostgreSQL's sequences must be moved past them. */
async function setSequences(db: Db, tables: Table[]): Promise<void> {
  const { rows } = await sql<{ name: string; id: string }>`
    select table_name as name, column_name as id from information_schema.columns
    where table_schema = current_schema() and table_name in (${sql.join(tables)}) and column_default like 'nextval%'
  `.execute(db);
  for (const { name, id } of rows) {
    const counter = sql`pg_get_serial_sequence(${name}, ${id})`;
    await sql`select setval(${counter}, max(${sql.ref(id)})) from ${sql.table(name)}`.execute(db);
  }
}
