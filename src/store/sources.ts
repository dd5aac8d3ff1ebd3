// Which chat messages and people a row of `history` or `inbox` comes from. A row's own message and author are its
// columns, so that a plain message costs no further statement. Whatever else it copies or names is in `sources`.
import type { Insertable } from "kysely";
import type { MessageEntry, Origin } from "../agent/history.ts";
import type { Db, Tables } from "./schema.ts";

type Holder = Pick<Insertable<Tables["sources"]>, "thread" | "seq" | "input">;

/** Keeps a statement within both databases' limits on parameters. */
const ROWS_AT_ONCE = 500;

/** The messages that a message's quotes and files copy, and the people whom it tags. */
export function sourcesIn(message: Pick<MessageEntry, "quotes" | "tagged">, files: { of?: Origin }[] = []): Origin[] {
  const copied = [...(message.quotes ?? []), ...files].flatMap(({ of }) => of ?? []);
  return [...copied, ...(message.tagged ?? []).map(({ id }) => ({ author: id }))];
}

export async function addSources(db: Db, holder: Holder, sources: Origin[]): Promise<void> {
  const rows = sources.map(({ id, author }) => ({ ...holder, message: id, person: author }));
  for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
    await db
      .insertInto("sources")
      .values(rows.slice(from, from + ROWS_AT_ONCE))
      .execute();
  }
}
