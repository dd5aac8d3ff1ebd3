// Building a query costs more than SQLite takes to run it, so those that every task makes are built once.
import type { Compilable, CompiledQuery } from "kysely";
import { isPostgres } from "./engine.ts";
import type { Db } from "./schema.ts";

/** Stands for a value while a query is built. */
class Slot {
  readonly index: number;

  constructor(index: number) {
    this.index = index;
  }
}

const isLeaf = (value: unknown): boolean => value === null || (value !== undefined && typeof value !== "object");

/**
 * Caches a compiled query for each shape of `values`. `build` gets placeholders for the values, so it can pass them to
 * the query builder and test for `undefined`, but must not compute with them.
 */
export function prepared<Values, Row>(
  build: (db: Db, values: Values) => Compilable<Row>,
): (db: Db, values: Values) => CompiledQuery<Row> {
  const queries = new Map<string, CompiledQuery<Row>>();
  return (db, values) => {
    // Kysely's plug-ins, such as one that refuses writes, see a query only as it is built.
    if (db.getExecutor().plugins.length) return build(db, values).compile();
    const leaves: unknown[] = [];
    const shape = JSON.stringify(values, (_, value) => (isLeaf(value) ? leaves.push(value) - 1 : value));
    const key = `${isPostgres(db)}${shape}`;
    const slots = (): Values => JSON.parse(shape, (_, value) => (isLeaf(value) ? new Slot(value) : value));
    const query = queries.get(key) ?? build(db, slots()).compile();
    queries.set(key, query);
    return { ...query, parameters: query.parameters.map((one) => (one instanceof Slot ? leaves[one.index] : one)) };
  };
}
