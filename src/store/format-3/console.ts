// Moves the console's sign-in links and sessions from `credentials` into its collection, so that nobody is signed out.
import { sql } from "kysely";
import type { Db } from "../schema.ts";

export async function moveConsoleSessions(trx: Db): Promise<void> {
  // The key of a sign-in to an MCP server is SERVER/NAME, and a server may have any name.
  const rows = sql`from credentials
    where (key like 'console-link:%' or key like 'console-session:%') and key not like '%/%'`;
  // The key loses its prefix "console-".
  await sql`insert into collections (collection, key, version, data, owner, expires_at)
    select 'builtin/console', substr(key, 9), 1, value, owner, expires_at ${rows}`.execute(trx);
  await sql`delete ${rows}`.execute(trx);
}
