import { type Dialect, PostgresDialect } from "kysely";
import pg from "pg";
import { explain } from "../lib/errors.ts";
import { SECOND } from "../lib/limits.ts";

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
    // Set after connecting, since PgBouncer refuses it as a startup parameter.
    onConnect: (client) => client.query("set idle_in_transaction_session_timeout = '5s'"),
  });
  // A lost connection fails its query, and the pool opens another. Without a listener, the event would end the process.
  const ignore = (): void => {};
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  return new PostgresDialect({ pool });
}

/** The remedy to show when the store cannot be opened. */
export function remedyFor(error: unknown): string {
  const cause = explain(error);
  if (/certificate/i.test(cause)) {
    return "Unlike in psql, sslmode=require checks the certificate. In DATABASE_URL, add sslrootcert=FILE with its authority's certificate, or set sslmode=no-verify to encrypt without the check.";
  }
  if (/does not support SSL/.test(cause)) return "Turn on TLS at the server, or set sslmode=disable in DATABASE_URL.";
  if (/startup parameter/.test(cause)) {
    return "A pooler such as PgBouncer refuses it. Take it out of DATABASE_URL and PGOPTIONS, and use ALTER ROLE … SET.";
  }
  return "Check DATABASE_URL, that the server runs, and that its user may create tables.";
}
