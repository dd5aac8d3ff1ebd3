import { type Expression, type SqlBool, sql } from "kysely";
import type { Credentials } from "../mcp/sign-in/vault.ts";
import type { Db } from "./schema.ts";

const live = (): Expression<SqlBool> => sql`(credentials.expires_at is null or credentials.expires_at > ${Date.now()})`;

export function storedCredentials(db: Db): Credentials {
  /**
   * Inserts the value. An existing row is replaced only if it meets `when`. Resolves with whether a row was written.
   */
  async function put(
    owner: string,
    key: string,
    value: string,
    until: number | undefined,
    when: Expression<SqlBool>,
  ): Promise<boolean> {
    const fresh = { value, expires_at: until ?? null };
    const { numInsertedOrUpdatedRows } = await db
      .insertInto("credentials")
      .values({ owner, key, ...fresh })
      .onConflict((conflict) => conflict.columns(["owner", "key"]).doUpdateSet(fresh).where(when))
      .executeTakeFirstOrThrow();
    return Boolean(numInsertedOrUpdatedRows);
  }
  const at = (owner: string, key: string): Expression<SqlBool> => sql`owner = ${owner} and key = ${key} and ${live()}`;

  return {
    async get(owner, key) {
      return (await db.selectFrom("credentials").select("value").where(at(owner, key)).executeTakeFirst())?.value;
    },
    async set(owner, key, value, expiresAt) {
      await put(owner, key, value, expiresAt, sql`1 = 1`);
    },
    async swap(owner, key, expected, value, expiresAt) {
      if (expected === undefined) return put(owner, key, value, expiresAt, sql`not ${live()}`);
      const { numUpdatedRows } = await db
        .updateTable("credentials")
        .set({ value, expires_at: expiresAt ?? null })
        .where(at(owner, key))
        .where("value", "=", expected)
        .executeTakeFirstOrThrow();
      return numUpdatedRows > 0;
    },
    async take(owner, key) {
      return (await db.deleteFrom("credentials").where(at(owner, key)).returning("value").executeTakeFirst())?.value;
    },
  };
}

export async function forgetExpiredCredentials(db: Db, now: number): Promise<void> {
  await db.deleteFrom("credentials").where("expires_at", "<=", now).execute();
}
