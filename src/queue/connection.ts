import { assertSchemaCompatibility, LATEST_SCHEMA_VERSION, runMigrations, SchemaMigrationRequiredError } from "bullmq";
import pg from "pg";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { SECOND } from "../lib/limits.ts";

/** A pool of BullMQ's own would send its search path in the startup parameter `options`, which PgBouncer refuses. */
export function queuePool(connectionString: string): pg.Pool {
  return new pg.Pool({
    connectionString,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10 * SECOND,
    // Without a listener, the error event of a connection that is in use would end the process.
    onConnect: (client) => client.on("error", () => {}).query("set search_path = bullmq"),
  });
}

/**
 * Migrates only if the schema is behind. BullMQ's own `migrate` takes a lock at each start, which waits for any
 * `pg_dump`.
 */
export async function migrateQueue(url: string): Promise<void> {
  const client = new pg.Client(url).on("error", () => {});
  try {
    await client.connect();
    const version = await assertSchemaCompatibility(client).catch((error: unknown) =>
      error instanceof SchemaMigrationRequiredError ? 0 : Promise.reject(error),
    );
    if (version < LATEST_SCHEMA_VERSION) await runMigrations(client);
  } catch (error) {
    const remedy = "It needs PostgreSQL 13 or newer, and a role that may create a schema: GRANT CREATE ON DATABASE.";
    throw new ThreadlingError("queue", `Could not set up the queue in PostgreSQL: ${explain(error)}.`, remedy);
  } finally {
    await client.end();
  }
}
