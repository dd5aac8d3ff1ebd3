// The store access that all reports share, and their paging helpers.
import { mask, spellingsOf } from "../../lib/text.ts";
import { type Db, parse } from "../schema.ts";

export interface Reader {
  db: Db;
  /** Parses stored JSON and masks the secrets in it, since a person may have pasted one into a message. */
  parse<T>(json: string): T;
}

export function createReader(db: Db, secrets: readonly string[]): Reader {
  const spellings = spellingsOf(secrets);
  return {
    db,
    parse(json) {
      if (!spellings.some((secret) => json.includes(secret))) return parse(json);
      return JSON.parse(json, (_key, value) => (typeof value === "string" ? mask(value, secrets) : value));
    },
  };
}

/** How many of `total` rows to skip for a page. A page past the end becomes the last page. */
export const skipWithin = (total: number, skip: number, limit: number): number =>
  skip < total ? skip : Math.floor(Math.max(total - 1, 0) / limit) * limit;

/** Pads the values of an `in` to a power of two, since each length is one more statement for SQLite to keep prepared. */
export const padded = (ids: string[]): string[] =>
  Array.from({ length: 2 ** Math.ceil(Math.log2(ids.length || 1)) }, (_, n) => ids[n] ?? "");
