import { type Expression, type Selectable, type SqlBool, sql } from "kysely";
import { MB } from "../lib/limits.ts";
import { FORMER_TABLES } from "./former-tables.ts";
import type { Db, Tables } from "./schema.ts";

export type Table = keyof Tables;
export type Row<T extends Table> = Selectable<Tables[T]>;
type Column<T extends Table> = keyof Tables[T] & string;
type Size = { bytes: number | null };

const PAGE = { rows: 500, bytes: 8 * MB };

/**
 * Every table, listed after the tables that it refers to. `key` is its primary key, `bulk` the column that may be
 * large, and `since` the first format that has the table with this key.
 */
const LAYOUT: { [T in Table]: { key: Column<T>[]; bulk: Column<T>; since: number } } = {
  threads: { key: ["id"], bulk: "state", since: 1 },
  inbox: { key: ["id"], bulk: "data", since: 1 },
  seen: { key: ["id"], bulk: "id", since: 1 },
  history: { key: ["thread", "seq"], bulk: "data", since: 1 },
  tasks: { key: ["id"], bulk: "id", since: 2 },
  blobs: { key: ["thread", "id", "start"], bulk: "data", since: 2 },
  waits: { key: ["id"], bulk: "data", since: 1 },
  outbox: { key: ["id"], bulk: "content", since: 1 },
  usage: { key: ["day", "channel", "person", "agent", "model"], bulk: "person", since: 2 },
  usage_totals: { key: ["dimension", "day", "key"], bulk: "key", since: 2 },
  cursors: { key: ["key"], bulk: "value", since: 1 },
  credentials: { key: ["owner", "key"], bulk: "value", since: 1 },
  collections: { key: ["collection", "key"], bulk: "data", since: 3 },
  sources: { key: ["id"], bulk: "path", since: 3 },
  remains: { key: ["id"], bulk: "thread", since: 3 },
  passages: { key: ["id"], bulk: "words", since: 3 },
};

export const TABLES = Object.keys(LAYOUT) as Table[];

/** The tables of a format, each with its primary key. `backup` copies an older store as it is. */
export const keysIn = (format: number): [Table, string[]][] => [
  ...TABLES.filter((table) => LAYOUT[table].since <= format).map((table): [Table, string[]] => [
    table,
    LAYOUT[table].key,
  ]),
  ...(Object.entries(FORMER_TABLES[format] ?? {}) as [Table, string[]][]),
];

/** A table's rows, in pages of bounded size. `order` must be unique. In a former table, `data` is the large column. */
export const pagesOf = <T extends Table>(
  db: Db,
  table: T,
  where?: Expression<SqlBool>,
  order: string[] = LAYOUT[table].key,
): AsyncGenerator<Row<T>[]> => readPages(db, { table, key: order, bulk: LAYOUT[table]?.bulk ?? "data" }, where);

/** Like `pagesOf`, for a table of any format, as a migration needs. Rows may change between pages. */
export async function* readPages<R extends object>(
  db: Db,
  { table, key: order, bulk }: { table: string; key: string[]; bulk: string },
  where: Expression<SqlBool> = sql`1 = 1`,
): AsyncGenerator<R[]> {
  const key = sql.join(order.map((column) => sql.ref(column)));
  for (let after = sql`1 = 1`; ; ) {
    // `after` comes first, since SQLite seeks by the first condition that fits the index.
    const rest = sql`from ${sql.table(table)} where ${after} and (${where}) order by ${key}`;
    const sizes = sql<Size>`select octet_length(${sql.ref(bulk)}) as bytes ${rest} limit ${PAGE.rows}`;
    const limit = pageLimit((await sizes.execute(db)).rows);
    if (!limit) return;
    const { rows } = await sql<R>`select * ${rest} limit ${limit}`.execute(db);
    if (rows.length) yield rows.map((row) => withBuffer(row, bulk));
    if (rows.length < limit) return;
    const last = rows.at(-1) as Record<string, unknown>;
    after = sql`(${key}) > (${sql.join(order.map((column) => last[column]))})`;
  }
}

export async function* rowsOf<T extends Table>(...query: Parameters<typeof pagesOf<T>>): AsyncGenerator<Row<T>> {
  for await (const page of pagesOf(...query)) yield* page;
}

/** SQLite's driver reads binary data as an ArrayBuffer, which it cannot write. */
function withBuffer<R extends object>(row: R, column: string): R {
  const value = (row as Record<string, unknown>)[column];
  return value instanceof ArrayBuffer ? { ...row, [column]: Buffer.from(value) } : row;
}

/** How many rows to ask for: 0 if none is left, and else at least 1, however large that row is. */
function pageLimit(sizes: Size[]): number {
  let total = 0;
  for (const [n, { bytes }] of sizes.entries()) {
    total += bytes ?? 0;
    if (n > 0 && total > PAGE.bytes) return n;
  }
  return sizes.length ? PAGE.rows : 0;
}

/** Splits the rows or ids of a statement, so that it stays within both databases' limits on parameters. */
export function* batchesOf<T>(items: readonly T[], size = PAGE.rows): Generator<T[]> {
  for (let from = 0; from < items.length; from += size) yield items.slice(from, from + size);
}

export const historyRows = (db: Db, thread: string): AsyncGenerator<Row<"history">> =>
  rowsOf(db, "history", sql`thread = ${thread}`);
