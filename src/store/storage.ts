import { ThreadlingError } from "../lib/errors.ts";
import { LIMITS, MB } from "../lib/limits.ts";
import type { Storage } from "../port/collection.ts";
import { type Db, parse } from "./schema.ts";

const KEY_CHARS = 200;

/** One plug-in's values. */
export function storageOf(db: Db, name: string): Storage {
  function idOf(key: string): string {
    if (typeof key === "string" && key.length <= KEY_CHARS) return JSON.stringify([name, key]);
    throw new ThreadlingError("options", "That is no key for the storage.", `Give up to ${KEY_CHARS} characters.`);
  }

  return {
    async get(key) {
      const row = await db.selectFrom("storage").select("data").where("id", "=", idOf(key)).executeTakeFirst();
      return row && parse(row.data);
    },
    async set(key, value, about) {
      const data = JSON.stringify(value);
      if (data === undefined || data.length > LIMITS.storedValueChars) {
        const remedy = `Give a JSON value of up to ${LIMITS.storedValueChars / MB} MB.`;
        throw new ThreadlingError("options", "That value cannot be stored.", remedy);
      }
      const row = { data, person: about ? `${about.place.platform}:${about.person.id}` : null };
      await db
        .insertInto("storage")
        .values({ id: idOf(key), ...row })
        .onConflict((conflict) => conflict.column("id").doUpdateSet(row))
        .execute();
    },
    async delete(key) {
      await db.deleteFrom("storage").where("id", "=", idOf(key)).execute();
    },
  };
}
