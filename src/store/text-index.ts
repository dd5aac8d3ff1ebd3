// The one text index, of history entries and of collections' rows. `ranking.ts` orders what it finds.
import { type Insertable, type RawBuilder, type SqlBool, sql } from "kysely";
import { wordsOf } from "../lib/words.ts";
import { isPostgres } from "./engine.ts";
import { prepared } from "./prepared.ts";
import type { Db, Tables } from "./schema.ts";

/** What a passage is the text of. The passage is deleted with it. */
type Holder = { thread: string; seq: number } | { collection: string; key: string };

/** PostgreSQL refuses a row whose distinct words exceed a megabyte. */
const INDEXED_CHARS = 100_000;
const QUERY_WORDS = 64;

const insert = prepared((db, rows: Insertable<Tables["passages"]>[]) => db.insertInto("passages").values(rows));

/** Indexes the texts in one statement. Call it in the transaction that stores their holders. */
export async function addPassages(db: Db, passages: (Holder & { text: string })[]): Promise<void> {
  const rows = passages
    .map(({ text, ...holder }) => ({ ...holder, words: wordsOf(text.slice(0, INDEXED_CHARS)).join(" ") }))
    .filter(({ words }) => words);
  if (rows.length) await db.executeQuery(insert(db, rows));
}

/** A condition on `passages`: the passage has every word of the text, in any order. A text without words matches none. */
export function hasAllWords(db: Db, text: string): RawBuilder<SqlBool> {
  const words = [...new Set(wordsOf(text))].slice(0, QUERY_WORDS);
  if (!words.length) return sql`1 = 0`;
  if (isPostgres(db)) {
    const query = words.map((word) => `'${word}'`).join(" & ");
    return sql`array_to_tsvector(string_to_array(passages.words, ' ')) @@ ${query}::tsquery`;
  }
  const query = words.map((word) => `"${word}"`).join(" AND ");
  return sql`passages.id in (select rowid from passage_index where passage_index match ${query})`;
}
