import { type Dialect, PostgresDialect } from "kysely";
import pg from "pg";
import { SECOND } from "../util/limits.ts";

const types = new pg.TypeOverrides();
// Our counts and times fit a double.
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

export function postgresDialect(connectionString: string): Dialect {
  const pool = new pg.Pool({
    connectionString,
    types,
    keepAlive: true,
    connectionTimeoutMillis: 10 * SECOND,
    // A replica that freezes inside a transaction would otherwise keep its thread locked against the takeover.
    idle_in_transaction_session_timeout: 5 * SECOND,
  });
  // A lost connection fails the query that uses it, and the pool opens another. Unheard, it would end the process.
  const ignore = (): void => {};
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  return new PostgresDialect({ pool });
}
