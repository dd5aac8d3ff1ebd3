// The index of sources: which entries, inputs, collection rows and files hold a chat message or a person's words. An
// entry's or input's own message and author are its columns, so that a plain message costs no further statement.
import { type Insertable, type Selectable, sql } from "kysely";
import { z } from "zod";
import type { MessageEntry, Origin } from "../agent/history.ts";
import type { Source } from "../agent/sources.ts";
import { batchesOf } from "./pages.ts";
import type { Db, Tables } from "./schema.ts";

export type SourceRow = Selectable<Tables["sources"]>;
type HolderColumn = "platform" | "thread" | "seq" | "input" | "collection" | "key" | "workspace" | "path" | "claim";
export type Holder = Pick<Insertable<Tables["sources"]>, HolderColumn>;

const id = z.string().min(1).optional();
const mark = z.literal(true).optional();

/** Checks the sources that a plug-in gives. */
export const sourcesSchema: z.ZodType<Source[]> = z.array(
  z.strictObject({
    author: id,
    message: id,
    channel: id,
    thread: id,
    line: z.int().min(0).optional(),
    file: id,
    private: mark,
    outside: mark,
    seen: z.strictObject({ thread: z.string(), seq: z.int() }).optional(),
  }),
);

export const fromOrigin = ({ id, author }: Origin): Source => ({ message: id, author });

/** The messages that a message's quotes and files copy, and the people whom it tags. */
export function sourcesIn(message: Pick<MessageEntry, "quotes" | "tagged">, files: { of?: Origin }[] = []): Source[] {
  const copied = [...(message.quotes ?? []), ...files].flatMap(({ of }) => (of ? fromOrigin(of) : []));
  return [...copied, ...(message.tagged ?? []).map(({ id }) => ({ author: id }))];
}

/** Gives each holder all of the sources. Without a `platform`, a holder has its thread's. */
export async function addSources(db: Db, holders: Holder | Holder[], sources: readonly Source[]): Promise<void> {
  const rows = [holders].flat().flatMap((holder) => {
    const platform = holder.platform ?? sql<string>`(select platform from threads where id = ${holder.thread})`;
    // A source with no author or message needs a row only for its `seen`, or to mark a file as private.
    const indexed = sources.filter(
      ({ author, message, seen, private: isPrivate }) => author || message || (isPrivate ? holder.workspace : seen),
    );
    return indexed.map(({ author, message, channel, thread, file, seen, private: isPrivate }) => ({
      ...holder,
      platform,
      message: message ?? null,
      channel: channel ?? null,
      in_thread: thread ?? null,
      file: file ?? null,
      person: author ?? null,
      private: isPrivate ? 1 : 0,
      seen_thread: seen?.thread ?? null,
      seen_seq: seen?.seq ?? null,
    }));
  });
  for (const batch of batchesOf(rows)) await db.insertInto("sources").values(batch).execute();
}

export const sourceOfRow = (row: SourceRow): Source => ({
  ...(row.person && { author: row.person }),
  ...(row.message && { message: row.message }),
  ...(row.channel && { channel: row.channel }),
  ...(row.in_thread && { thread: row.in_thread }),
  ...(row.file && { file: row.file }),
  ...(row.private && { private: true }),
  ...(row.seen_thread !== null && { seen: { thread: row.seen_thread, seq: row.seen_seq ?? 0 } }),
});

/** The `seq` of a thread's prompt, which comes before all of its entries. */
export const PROMPT_SEQ = -1;

export async function addPromptSource(db: Db, thread: string, seen: NonNullable<Source["seen"]>): Promise<void> {
  await db
    .insertInto("sources")
    .values({ thread, seq: PROMPT_SEQ, seen_thread: seen.thread, seen_seq: seen.seq })
    .execute();
}
