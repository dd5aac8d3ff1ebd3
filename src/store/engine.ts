import { PostgresAdapter } from "kysely";
import type { Db } from "./schema.ts";

export const isPostgres = (db: Db): boolean => db.getExecutor().adapter instanceof PostgresAdapter;
