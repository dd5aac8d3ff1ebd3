// Large values of a thread: whole texts, pictures and files to upload. Each is kept in parts, so that no statement
// holds up the process, and a page of a text is read without the rest.
import { head, lengthOf } from "../lib/text.ts";
import type { Db, Tables } from "./schema.ts";

/** In characters for a text, and in bytes for a file. */
const PART = 2 ** 20;

export type BlobPart = Omit<Tables["blobs"], "thread">;

export function* partsOf(id: string, ...pieces: (string | Uint8Array)[]): Generator<BlobPart> {
  const total = lengthOf(pieces);
  let start = 0;
  for (let rest of pieces) {
    while (rest.length) {
      // A part of a text never ends inside a character.
      const part = typeof rest === "string" ? head(rest.slice(0, PART), PART) || "\ufffd" : rest.subarray(0, PART);
      yield { id, start, total, data: Buffer.from(part) };
      start += part.length;
      rest = typeof rest === "string" ? rest.slice(part.length) : rest.subarray(part.length);
    }
  }
}

export async function addPart(db: Db, thread: string, part: BlobPart): Promise<void> {
  await db
    .insertInto("blobs")
    .values({ thread, ...part })
    .execute();
}

/** Reads the parts that overlap the range, one query each, and lets other work run in between. */
async function* partsIn(db: Db, thread: string, id: string, from = 0, to = Infinity): AsyncGenerator<BlobPart> {
  const parts = db.selectFrom("blobs").where("thread", "=", thread).where("id", "=", id);
  const starts = (await parts.select("start").orderBy("start").execute()).map(({ start }) => start);
  for (const [n, start] of starts.entries()) {
    if (start >= to || (starts[n + 1] ?? Infinity) <= from) continue;
    const part = await parts.selectAll().where("start", "=", start).executeTakeFirstOrThrow();
    // SQLite's driver gives an ArrayBuffer.
    yield { ...part, data: Buffer.from(part.data) };
    await new Promise(setImmediate);
  }
}

/** The characters in a range of a text, and the length of the whole. */
export async function readText(
  db: Db,
  thread: string,
  id: string,
  from = 0,
  to = Infinity,
): Promise<{ text: string; length: number } | undefined> {
  let found: { text: string; length: number } | undefined;
  for await (const { start, total, data } of partsIn(db, thread, id, from, to)) {
    const text = data.toString().slice(Math.max(0, from - start), to - start);
    found = { text: (found?.text ?? "") + text, length: total };
  }
  return found;
}

export async function readBytes(db: Db, thread: string, id: string): Promise<Uint8Array> {
  let bytes: Buffer | undefined;
  for await (const { start, total, data } of partsIn(db, thread, id)) {
    bytes ??= Buffer.alloc(total);
    bytes.set(data, start);
  }
  return bytes ?? Buffer.alloc(0);
}

export async function blobIds(db: Db, thread: string): Promise<string[]> {
  const firsts = db.selectFrom("blobs").select("id").where("thread", "=", thread).where("start", "=", 0);
  return (await firsts.orderBy("id").execute()).map(({ id }) => id);
}

export async function removeBlob(db: Db, thread: string, id: string): Promise<void> {
  await db.deleteFrom("blobs").where("thread", "=", thread).where("id", "=", id).execute();
}
