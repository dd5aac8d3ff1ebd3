// Each statement costs a round trip to PostgreSQL, and so do `begin` and `commit`. One statement is atomic by itself,
// so the writes of a transaction go as one where they can.
import {
  CompiledQuery,
  type DatabaseConnection,
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
} from "kysely";
import type { Change, Db, Tables } from "./schema.ts";

const WRITE = /^\s*(?:insert into|update|delete from) "?(\w+)/;

/** The change's statements, unrun. Undefined if it reads, or writes a table twice: then their order matters. */
export async function statementsOf(change: Change, taken: keyof Tables): Promise<CompiledQuery[] | undefined> {
  const byTable = new Map<string, CompiledQuery>();
  const connection: DatabaseConnection = {
    async executeQuery(query) {
      const table = WRITE.exec(query.sql)?.[1];
      if (!table || table === taken || byTable.has(table) || /\breturning\b/.test(query.sql)) throw new Error("unfit");
      byTable.set(table, query);
      return { rows: [] };
    },
    async *streamQuery() {},
  };
  const recorder = new Kysely<Tables>({
    dialect: {
      createDriver: () => Object.assign(new DummyDriver(), { acquireConnection: async () => connection }),
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new PostgresIntrospector(db),
    },
  });
  return change(recorder).then(
    () => [...byTable.values()],
    () => undefined,
  );
}

/**
 * Runs `guard` and the writes together, and resolves with the guard's one row. Without a row nothing is written: the
 * statement then divides by zero, which is how plain SQL can fail on purpose.
 */
export async function runGuarded<Row>(
  db: Db,
  guard: CompiledQuery<Row>,
  writes: CompiledQuery[],
): Promise<Row | undefined> {
  const parameters: unknown[] = [];
  const parts = [guard, ...writes].map((query, n) => {
    const text = query.sql.replace(/\$(\d+)/g, (_, index) => `$${parameters.push(query.parameters[index - 1])}`);
    return `w${n} as (${text})`;
  });
  const text = `with ${parts.join(", ")} select * from (select 1 / count(*) as found from w0) as one left join w0 on true`;
  try {
    return (await db.executeQuery<Row>(CompiledQuery.raw(text, parameters))).rows[0];
  } catch (error) {
    if (Object(error).code === "22012") return undefined;
    throw error;
  }
}
