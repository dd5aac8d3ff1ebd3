// A plug-in's text index: rows of `collections`, each with its words in `passages`.
import { z } from "zod";
import { idFrom } from "../lib/ids.ts";
import type { Indexed, TextIndex } from "../port/text-index.ts";
import { checked, contentOf, decodeKey, key } from "./collections.ts";
import { isPostgres } from "./engine.ts";
import { batchesOf } from "./pages.ts";
import { rank, tagsFor } from "./ranking.ts";
import { type Db, parse } from "./schema.ts";
import { addPassages, tagOf } from "./text-index.ts";
import { withJoinedForms } from "./words.ts";

/** The most keys or entries in a call. Each call is one statement, and the databases limit its parameters. */
const MOST = 500;
/** SQLite wipes each word of a deleted passage from its index, and holds up the process for the whole statement. */
const SQLITE_DELETES = 4;

const keysSchema = z.array(key).max(MOST);
const entriesSchema = z
  .array(z.strictObject({ key, value: z.unknown(), text: z.string(), group: z.string() }))
  .max(MOST);
const searchSchema = z.strictObject({
  question: z.string(),
  groups: z.array(z.string()),
  limit: z.int().min(0).max(100),
});

export function openIndex<Value>(db: Db, namespace: string, name: string): TextIndex<Value> {
  const collection = `${namespace}-index/${checked("name", key, name)}`;
  const groupTag = (group: string): string => tagOf(idFrom(collection, group));

  async function read(keys: string[]): Promise<Indexed<Value>[]> {
    if (!keys.length) return [];
    const rows = db.selectFrom("collections").select(["key", "data"]).where("collection", "=", collection);
    const found = new Map((await rows.where("key", "in", keys).execute()).map((row) => [row.key, row.data]));
    return keys.flatMap((key) => {
      const data = found.get(key);
      return data === undefined ? [] : { key: decodeKey(key), value: parse<Value>(data) };
    });
  }

  async function remove(from: Db, keys: string[]): Promise<void> {
    const step = isPostgres(db) ? MOST : SQLITE_DELETES;
    const rows = from.deleteFrom("collections").where("collection", "=", collection);
    for (const batch of batchesOf(keys, step)) await rows.where("key", "in", batch).execute();
  }

  return {
    async put(given) {
      const entries = new Map(checked("entry", entriesSchema, given).map((entry) => [entry.key, entry]));
      if (!entries.size) return;
      const all = [...entries.values()];
      const rows = all.map(({ key, value }) => ({ collection, key, version: 1, ...contentOf(value, {}) }));
      const passages = all.map(({ key, text, group }) => {
        return { collection, key, text: withJoinedForms(text), tags: tagsFor(key, groupTag(group)) };
      });
      await db.transaction().execute(async (trx) => {
        await remove(trx, [...entries.keys()]);
        await trx.insertInto("collections").values(rows).execute();
        await addPassages(trx, passages);
      });
    },
    get: async (keys) => read(checked("key", keysSchema, keys)),
    delete: async (keys) => remove(db, checked("key", keysSchema, keys)),
    async search(question, options) {
      const { groups, limit } = checked("query", searchSchema, { question, ...options });
      const best = (await rank(db, withJoinedForms(question), groups.map(groupTag))).slice(0, limit);
      const scores = new Map(best.map(({ key, score }) => [decodeKey(key), score]));
      const entries = await read(best.map(({ key }) => key));
      return entries.map((entry) => ({ ...entry, score: scores.get(entry.key) ?? 0 }));
    },
  };
}
