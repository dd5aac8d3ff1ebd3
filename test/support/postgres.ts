import { randomBytes } from "node:crypto";
import pg from "pg";

/** The URL of a superuser on a scratch server. `.ci/run` starts a server and sets it. */
export const POSTGRES_URL = process.env.TEST_POSTGRES_URL;

/** Skips a test, with its reason, where there is no PostgreSQL. CI skips none. */
export function needPostgres(context) {
  if (!POSTGRES_URL && process.env.CI) throw new Error("TEST_POSTGRES_URL is not set, and CI skips no test");
  if (!POSTGRES_URL) context.skip("TEST_POSTGRES_URL is not set");
}

async function asAdmin(server, statement) {
  const client = new pg.Client(server);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

/** An empty database of its own. */
export async function freshDatabase(server = POSTGRES_URL) {
  const name = `threadling_${randomBytes(6).toString("hex")}`;
  await asAdmin(server, `create database ${name}`);
  const url = Object.assign(new URL(server), { pathname: name }).href;
  return { url, drop: () => asAdmin(server, `drop database if exists ${name} with (force)`) };
}
