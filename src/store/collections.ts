// The rows of plug-ins' collections, which all share one table.
import { type Expression, type Selectable, type SqlBool, sql } from "kysely";
import { z } from "zod";
import { ThreadlingError } from "../lib/errors.ts";
import { LIMITS, MB } from "../lib/limits.ts";
import type { Collection, Labels, ListQuery, Row } from "../port/collection.ts";
import { prepared } from "./prepared.ts";
import { type Db, parse, type Tables } from "./schema.ts";
import { addSources, sourcesSchema } from "./sources.ts";

type StoredRow = Selectable<Tables["collections"]>;
type Address = Pick<StoredRow, "collection" | "key">;
type Content = Omit<StoredRow, keyof Address | "version">;

const KEY_CHARS = 200;
/** A prefix followed by this text sorts after every key that has the prefix. */
const PAST_ALL_KEYS = "\u{10ffff}".repeat(KEY_CHARS / 2 + 1);

/** PostgreSQL refuses NUL, and neither store keeps half a surrogate pair. Each is stored as U+0001 and its code. */
export const encodeKey = (key: string): string =>
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to escape
  key.replace(/[\0\x01\p{Surrogate}]/gu, (char) => `\x01${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
export const decodeKey = (key: string): string =>
  // biome-ignore lint/suspicious/noControlCharactersInRegex: this is the escape character
  key.replace(/\x01(.{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

export const key = z.string().max(KEY_CHARS).transform(encodeKey);
const id = key.refine(Boolean, "Give text that is not empty");
const time = z.number().min(0).max(Number.MAX_SAFE_INTEGER).transform(Math.floor);
const person = { platform: z.string().regex(/^[a-z\d-]+$/), id };
const labelsSchema = z.strictObject({
  owner: z.object(person).optional(),
  author: z.object({ ...person, name: z.string() }).optional(),
  channel: id.optional(),
  madeFrom: z.strictObject({ platform: person.platform, sources: sourcesSchema }).optional(),
  expiresAt: time.optional(),
  dueAt: time.optional(),
  ifVersion: z.int().min(0).optional(),
});
const querySchema = z
  .strictObject({
    prefix: key.optional(),
    after: key.optional(),
    channel: key.optional(),
    dueBy: time.optional(),
    limit: z.int().min(0).optional(),
  })
  .refine(
    ({ after, dueBy }) => after === undefined || dueBy === undefined,
    "`after` cannot page rows that `dueBy` sorts by time",
  );

/** Validates what a plug-in passes in. A mistyped label would otherwise leave a row that `erase` does not find. */
export function checked<T>(what: string, schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const message = `A collection got a wrong ${what}:\n${z.prettifyError(error)}`;
  throw new ThreadlingError("options", message, "docs/reference/plugins.md describes collections.");
}

export function contentOf(value: unknown, { owner, author, channel, madeFrom, expiresAt, dueAt }: Labels): Content {
  const data = JSON.stringify(value);
  if (data === undefined || data.length > LIMITS.storedValueChars) {
    const remedy = `Give a JSON value of up to ${LIMITS.storedValueChars / MB} MB.`;
    throw new ThreadlingError("options", "That value cannot be stored.", remedy);
  }
  return {
    data,
    owner: owner ? `${owner.platform}:${owner.id}` : null,
    author: author ? `${author.platform}:${author.id}` : null,
    author_name: author ? JSON.stringify(author.name) : null,
    channel: channel ?? null,
    sources: madeFrom ? JSON.stringify(madeFrom) : null,
    expires_at: expiresAt ?? null,
    due_at: dueAt ?? null,
  };
}

function personIn(column: string): { platform: string; id: string } {
  const colon = column.indexOf(":");
  return { platform: column.slice(0, colon), id: decodeKey(column.slice(colon + 1)) };
}

const fromRow = <Value>(row: StoredRow): Row<Value> => ({
  key: decodeKey(row.key),
  value: parse(row.data),
  version: row.version,
  ...(row.owner && { owner: personIn(row.owner) }),
  ...(row.author && { author: { ...personIn(row.author), name: parse<string>(row.author_name ?? '""') } }),
  ...(row.channel && { channel: decodeKey(row.channel) }),
  ...(row.sources && { madeFrom: parse<Labels["madeFrom"]>(row.sources) }),
  ...(row.expires_at !== null && { expiresAt: row.expires_at }),
  ...(row.due_at !== null && { dueAt: row.due_at }),
});

const isLive = (now: number): Expression<SqlBool> =>
  sql`(collections.expires_at is null or collections.expires_at > ${now})`;
const isAt = ({ collection, key }: Address): Expression<SqlBool> => sql`collection = ${collection} and key = ${key}`;

const selectOne = prepared((db, { now, ...address }: Address & { now: number }) =>
  db.selectFrom("collections").selectAll().where(isAt(address)).where(isLive(now)),
);

const selectMany = prepared((db, query: ListQuery & { collection: string; end?: string; now: number }) => {
  const { collection, prefix, end, after, channel, dueBy, limit, now } = query;
  let rows = db.selectFrom("collections").selectAll().where("collection", "=", collection).where(isLive(now));
  if (prefix !== undefined && end !== undefined) rows = rows.where("key", ">=", prefix).where("key", "<", end);
  if (after !== undefined) rows = rows.where("key", ">", after);
  if (channel !== undefined) rows = rows.where("channel", "=", channel);
  if (dueBy !== undefined) rows = rows.where("due_at", "<=", dueBy).orderBy("due_at");
  return limit === undefined ? rows.orderBy("key") : rows.orderBy("key").limit(limit);
});

/** A row that replaces an expired one continues its versions, so that the earlier writer's `ifVersion` cannot match. */
async function write(db: Db, address: Address, content: Content, ifVersion: number | undefined): Promise<boolean> {
  const [live, version] = [isLive(Date.now()), sql<number>`collections.version + 1`];
  if (ifVersion) {
    const row = db.updateTable("collections").where(isAt(address)).where(live).where("version", "=", ifVersion);
    return (await row.set({ ...content, version }).executeTakeFirstOrThrow()).numUpdatedRows > 0;
  }
  const mayReplace = ifVersion === 0 ? sql<SqlBool>`not ${live}` : sql<SqlBool>`1 = 1`;
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("collections")
    .values({ ...address, ...content, version: 1 })
    .onConflict((conflict) =>
      conflict
        .columns(["collection", "key"])
        .doUpdateSet({ ...content, version })
        .where(mayReplace),
    )
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}

/** `namespace` is `builtin` or `local`, so that a user's plug-in cannot reach a built-in's rows by choosing a name. */
export function openCollection<Value>(db: Db, namespace: string, name: string): Collection<Value> {
  const collection = `${namespace}/${checked("name", key, name)}`;
  const addressOf = (given: string): Address => ({ collection, key: checked("key", key, given) });
  return {
    async get(key) {
      const [row] = (await db.executeQuery(selectOne(db, { ...addressOf(key), now: Date.now() }))).rows;
      return row && fromRow(row);
    },
    async put(key, value, given = {}) {
      const { ifVersion, ...labels } = checked("label", labelsSchema, given);
      const [address, content, { madeFrom }] = [addressOf(key), contentOf(value, labels), labels];
      // Without `madeFrom`, the row's former entries in `sources` may stay. They are harmless, since the label decides.
      if (!madeFrom) return write(db, address, content, ifVersion);
      return db.transaction().execute(async (trx) => {
        if (!(await write(trx, address, content, ifVersion))) return false;
        await trx.deleteFrom("sources").where(isAt(address)).execute();
        await addSources(trx, { platform: madeFrom.platform, ...address }, madeFrom.sources);
        return true;
      });
    },
    async delete(key) {
      const row = db.deleteFrom("collections").where(isAt(addressOf(key)));
      return (await row.where(isLive(Date.now())).executeTakeFirstOrThrow()).numDeletedRows > 0;
    },
    async list(given = {}) {
      const query = checked("query", querySchema, given);
      const end = query.prefix === undefined ? undefined : query.prefix + PAST_ALL_KEYS;
      const { rows } = await db.executeQuery(selectMany(db, { ...query, collection, end, now: Date.now() }));
      return rows.map(fromRow<Value>);
    },
  };
}

export async function deleteExpiredRows(db: Db, now: number): Promise<void> {
  await db.deleteFrom("collections").where("expires_at", "<=", now).execute();
}
