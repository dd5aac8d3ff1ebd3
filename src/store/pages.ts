import { type Expression, type Selectable, type SqlBool, sql } from "kysely";
import { MB } from "../util/limits.ts";
import type { Db, Tables } from "./schema.ts";

export type Table = keyof Tables;
export type Row<T extends Table> = Selectable<Tables[T]>;
type Column<T extends Table> = keyof Tables[T] & string;
type Size = { bytes: number | null };

const PAGE = { rows: 500, bytes: 8 * MB };

/** Every table, after those it refers to, with its primary key and the column that may be large. */
const LAYOUT: { [T in Table]: { key: Column<T>[]; bulk: Column<T> } } = {
  threads: { key: ["id"], bulk: "state" },
  inbox: { key: ["id"], bulk: "data" },
  seen: { key: ["id"], bulk: "id" },
  history: { key: ["thread", "seq"], bulk: "data" },
  tasks: { key: ["id"], bulk: "id" },
  texts: { key: ["thread", "id"], bulk: "data" },
  waits: { key: ["id"], bulk: "data" },
  outbox: { key: ["id"], bulk: "content" },
  usage: { key: ["day", "channel", "person"], bulk: "person" },
  cursors: { key: ["key"], bulk: "value" },
  credentials: { key: ["owner", "key"], bulk: "value" },
  storage: { key: ["id"], bulk: "data" },
  schedules: { key: ["id"], bulk: "data" },
  playbooks: { key: ["channel", "name", "version"], bulk: "data" },
  notes: { key: ["id"], bulk: "data" },
};

export const TABLES = Object.keys(LAYOUT) as Table[];

/** The tables of a format, each with its primary key. `backup` copies an older store as it is. */
export function keysIn(format: number): [Table, string[]][] {
  const keys = TABLES.map((table): [Table, string[]] => [table, LAYOUT[table].key]);
  if (format > 1) return keys;
  return keys
    .filter(([table]) => table !== "tasks" && table !== "storage")
    .map(([table, key]) => [table, table === "playbooks" ? ["room", "name", "version"] : key]);
}

/** A table's rows, in pages of bounded size. `order` must tell any two rows apart. Rows may change between pages. */
export async function* pagesOf<T extends Table>(
  db: Db,
  table: T,
  where: Expression<SqlBool> = sql`1 = 1`,
  order: string[] = LAYOUT[table].key,
): AsyncGenerator<Row<T>[]> {
  const key = sql.join(order.map((column) => sql.ref(column)));
  for (let after = sql`1 = 1`; ; ) {
    // SQLite seeks by the first condition that fits the index.
    const rest = sql`from ${sql.table(table)} where ${after} and (${where}) order by ${key}`;
    const sizes = sql<Size>`select octet_length(${sql.ref(LAYOUT[table].bulk)}) as bytes ${rest} limit ${PAGE.rows}`;
    const count = howManyFit((await sizes.execute(db)).rows);
    const { rows } = await sql<Row<T>>`select * ${rest} limit ${count}`.execute(db);
    const last = rows.at(-1) as Record<string, unknown> | undefined;
    if (!last) return;
    yield rows;
    after = sql`(${key}) > (${sql.join(order.map((column) => last[column]))})`;
  }
}

export async function* rowsOf<T extends Table>(...query: Parameters<typeof pagesOf<T>>): AsyncGenerator<Row<T>> {
  for await (const page of pagesOf(...query)) yield* page;
}

/** One row always fits. */
function howManyFit(sizes: Size[]): number {
  let total = 0;
  for (const [n, { bytes }] of sizes.entries()) {
    total += bytes ?? 0;
    if (n > 0 && total > PAGE.bytes) return n;
  }
  return sizes.length;
}

export const rowsOfThread = <T extends "history" | "texts">(db: Db, table: T, thread: string): AsyncGenerator<Row<T>> =>
  rowsOf(db, table, sql`thread = ${thread}`);
