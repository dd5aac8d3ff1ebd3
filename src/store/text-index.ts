// The one text index, of history entries and of collections' rows. `ranking.ts` orders what it finds.
import { type Insertable, type RawBuilder, type SqlBool, sql } from "kysely";
import { isPostgres } from "./engine.ts";
import { prepared } from "./prepared.ts";
import type { Db, Tables } from "./schema.ts";
import { wordsOf } from "./words.ts";

/** The entry or row whose text a passage indexes. Deleting the holder deletes the passage. */
type Holder = { thread: string; seq: number } | { collection: string; key: string };

/** Matches a passage that has one word of each inner list. */
export type Match = string[][];

/** PostgreSQL refuses a row whose distinct words exceed a megabyte. */
const INDEXED_CHARS = 100_000;
const QUERY_WORDS = 128;
/** Must be spelled like the expression of `passage_index`, or PostgreSQL does not use that index. */
const LEXEMES = sql`array_to_tsvector(string_to_array(passages.words, ' '))`;

/** A tag is indexed like a word, but occurs in no text. It lets the index narrow a search without reading any row. */
export const tagOf = (name: string): string => `§${name}`;

export const queryWords = (text: string): string[] =>
  [...new Set(wordsOf(text.slice(0, INDEXED_CHARS)))].slice(0, QUERY_WORDS);

const insert = prepared((db, rows: Insertable<Tables["passages"]>[]) => db.insertInto("passages").values(rows));

/** Indexes the texts in one statement. Call it in the transaction that stores their holders. */
export async function addPassages(db: Db, passages: (Holder & { text: string; tags?: string[] })[]): Promise<void> {
  const rows = passages
    .map(({ text, tags = [], ...holder }) => ({
      ...holder,
      words: [...wordsOf(text.slice(0, INDEXED_CHARS)), ...tags].join(" "),
    }))
    .filter(({ words }) => words);
  if (rows.length) await db.executeQuery(insert(db, rows));
}

/** Writes a match in the database's query syntax. Words contain no quotation marks, so they need no escaping. */
function spell(db: Db, match: Match): string {
  const [quote, and, or] = isPostgres(db) ? ["'", " & ", " | "] : ['"', " AND ", " OR "];
  return match.map((words) => `(${words.map((word) => quote + word + quote).join(or)})`).join(and);
}

/** A condition on `passages`: the passage has every word of the text, in any order. A text without words matches none. */
export function hasAllWords(db: Db, text: string): RawBuilder<SqlBool> {
  const query = spell(
    db,
    queryWords(text).map((word) => [word]),
  );
  if (!query) return sql`1 = 0`;
  if (isPostgres(db)) return sql`${LEXEMES} @@ ${query}::tsquery`;
  return sql`passages.id in (select rowid from passage_index where passage_index match ${query})`;
}

/** For each match, the lowest ids of the passages that it finds. */
export async function findIds(db: Db, matches: Match[], limit: number): Promise<number[][]> {
  const queries = matches.map((match) => spell(db, match));
  const { rows } = await (isPostgres(db) ? findOnPostgres : findOnSqlite)(db, queries, limit);
  return rows.map(({ ids }) => JSON.parse(`[${ids ?? ""}]`));
}

/** Each list of ids comes as one text, since the drivers are far slower with one row for each id. */
type Find = (db: Db, queries: string[], limit: number) => Promise<{ rows: { ids: string | null }[] }>;

const findOnSqlite: Find = (db, queries, limit) =>
  sql<{ ids: string | null }>`select (select group_concat(id) from
      (select rowid as id from passage_index where passage_index match query.value order by rowid limit ${limit})) as ids
    from json_each(${JSON.stringify(queries)}) as query order by query.key`.execute(db);

/**
 * The planner underrates the cost of `LEXEMES`. The settings and `offset 0` keep it from computing them for every row.
 */
const findOnPostgres: Find = (db, queries, limit) =>
  db.transaction().execute(async (trx) => {
    await sql`select set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`.execute(trx);
    return sql<{ ids: string | null }>`select (select string_agg(id::text, ',') from
        (select id from (select id from passages where ${LEXEMES} @@ query.value offset 0) as found
         order by id limit ${limit}) as lowest) as ids
      from unnest(${queries}::tsquery[]) with ordinality as query (value, n) order by query.n`.execute(trx);
  });
