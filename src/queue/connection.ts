import {
  assertSchemaCompatibility,
  LATEST_SCHEMA_VERSION,
  type PostgresPoolConfig,
  runMigrations,
  SchemaMigrationRequiredError,
} from "bullmq";
import pg from "pg";
import { explain, ThreadlingError } from "../util/errors.ts";

/** BullMQ adds its search path to `options`, which the address's own would replace. */
export function queueConnection(url: string): PostgresPoolConfig {
  const [address, query] = url.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  const options = parameters.get("options") ?? undefined;
  parameters.delete("options");
  return { connectionString: `${address}?${parameters}`, options, max: 5 };
}

/** Only when the queue's schema is behind: BullMQ's own `migrate` takes a lock at each start, and waits for any dump. */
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
