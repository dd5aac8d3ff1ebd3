// Takes messages out of a thread's history, with every copy that the bot made of them.
import { basename, join } from "node:path";
import type { Entry, MessageEntry, Origin, Quote } from "../../agent/history.ts";
import { removeFiles } from "../../lib/files.ts";
import { blobIds, removeBlob } from "../blobs.ts";
import { replaceEntry } from "../history.ts";
import { historyRows } from "../pages.ts";
import { type Db, parse } from "../schema.ts";
import { NOBODY } from "./scrub.ts";

export type IsGone = (message: Origin) => boolean;

interface Erasure {
  isGone: IsGone;
  /** What else an entry loses. It must empty a message that is gone. */
  scrub(entry: Entry): Entry;
  /** Whose entries are put down to nobody. */
  person?: string;
}

const ERASED = "(erased)";

export const withoutQuotesOf = (quotes: Quote[] | undefined, isGone: IsGone): Quote[] | undefined =>
  quotes?.map((quote) => (quote.of && isGone(quote.of) ? { kind: quote.kind, text: ERASED } : quote));

const pathsIn = ({ files = [] }: MessageEntry): string[] =>
  files.flatMap(({ path, inner = [] }) => (path ? [path, ...inner] : []));

/** Where a summary is lost, `rewindTo` lets the model read what it stood for, so that others lose nothing. */
export async function scrubHistory(
  trx: Db,
  thread: string,
  folder: string,
  { isGone, scrub, person: erased }: Erasure,
): Promise<{ heard: boolean; rewindTo: number }> {
  let [heard, heardSinceReset, start, rewindTo] = [false, false, 0, Number.POSITIVE_INFINITY];
  const blobs = (await blobIds(trx, thread)).filter((id) => !id.startsWith("file-"));
  const used = new Set<string>();
  /** The erased files and long texts, and the calls that named one of them. */
  const [names, calls] = [new Set<string>(), new Set<string>()];

  async function without(entry: Entry): Promise<Entry> {
    if (entry.kind === "reset") heardSinceReset = false;
    if (entry.kind === "message") {
      const gone = isGone({ id: entry.id, author: entry.author.id });
      if (gone || entry.quotes?.some(({ of }) => of && isGone(of))) [heard, heardSinceReset] = [true, true];
      for (const name of gone ? pathsIn(entry).map((path) => basename(path)) : []) {
        names.add(name);
        await removeFiles(join(folder, name));
      }
      return { ...entry, quotes: withoutQuotesOf(entry.quotes, isGone) };
    }
    if (entry.kind === "result" && calls.has(entry.callId)) return { ...entry, text: ERASED, images: undefined };
    if (!heardSinceReset) return entry;
    // What the model wrote for itself may repeat them.
    if (entry.kind === "summary") return { ...entry, text: ERASED, requests: [] };
    if (entry.kind !== "reply") return entry;
    for (const { id, args } of entry.calls) {
      const text = JSON.stringify(args);
      if ([...names].some((name) => text.includes(name))) calls.add(id);
    }
    return { ...entry, replay: undefined };
  }

  for await (const row of historyRows(trx, thread)) {
    const entry = parse<Entry>(row.data);
    const data = JSON.stringify(scrub(await without(entry)));
    if (entry.kind === "reset") [start, rewindTo] = [row.seq + 1, Number.POSITIVE_INFINITY];
    if (entry.kind === "summary" && heardSinceReset) rewindTo = start;
    const named =
      entry.kind === "message" || entry.kind === "result" ? blobs.filter((id) => row.data.includes(id)) : [];
    for (const id of named) (data.includes(id) ? used : names).add(id);
    if (data !== row.data) await replaceEntry(trx, thread, row.seq, parse(data));
  }
  if (erased)
    await trx
      .updateTable("history")
      .set({ person: NOBODY.id })
      .where("thread", "=", thread)
      .where("person", "=", erased)
      .execute();
  // One that no entry names was left by a crash, and may be theirs too.
  for (const id of blobs) if (names.has(id) || !used.has(id)) await removeBlob(trx, thread, id);
  return { heard, rewindTo };
}
