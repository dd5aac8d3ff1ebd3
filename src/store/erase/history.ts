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
  /** The person whose tasks' entries lose their `person` column. */
  person?: string;
}

const ERASED = "(erased)";

export const withoutQuotesOf = (quotes: Quote[] | undefined, isGone: IsGone): Quote[] | undefined =>
  quotes?.map((quote) => (quote.of && isGone(quote.of) ? { kind: quote.kind, text: ERASED } : quote));

const pathsIn = ({ files = [] }: MessageEntry): string[] =>
  files.flatMap(({ path, inner = [] }) => (path ? [path, ...inner] : []));

/** The whole texts and pictures that an entry refers to. */
function blobsIn(entry: Entry): string[] {
  if (entry.kind !== "message" && entry.kind !== "result") return [];
  const parts = entry.kind === "message" ? [entry, ...(entry.quotes ?? []), ...(entry.files ?? [])] : [entry];
  return [...parts.flatMap(({ kept }) => kept ?? []), ...(entry.images ?? []).map(({ id }) => id)];
}

/** Where a summary is lost, `rewindTo` lets the model read what it stood for, so that others lose nothing. */
export async function scrubHistory(
  trx: Db,
  thread: string,
  folder: string,
  { isGone, scrub, person: erased }: Erasure,
): Promise<{ found: boolean; rewindTo: number }> {
  let [found, foundSinceReset, start, rewindTo] = [false, false, 0, Number.POSITIVE_INFINITY];
  const blobs = (await blobIds(trx, thread)).filter((id) => !id.startsWith("file-"));
  const used = new Set<string>();
  /** The erased files and long texts, and the calls that named one of them. */
  const [names, calls] = [new Set<string>(), new Set<string>()];

  async function without(entry: Entry): Promise<Entry> {
    if (entry.kind === "reset") foundSinceReset = false;
    if (entry.kind === "message") {
      const gone = isGone({ id: entry.id, author: entry.author.id });
      if (gone || entry.quotes?.some(({ of }) => of && isGone(of))) [found, foundSinceReset] = [true, true];
      for (const name of gone ? pathsIn(entry).map((path) => basename(path)) : []) {
        names.add(name);
        await removeFiles(join(folder, name));
      }
      return { ...entry, quotes: withoutQuotesOf(entry.quotes, isGone) };
    }
    if (entry.kind === "result" && calls.has(entry.callId))
      return { ...entry, text: ERASED, kept: undefined, images: undefined };
    if (!foundSinceReset) return entry;
    // What the model wrote for itself may repeat them.
    if (entry.kind === "summary") return { ...entry, text: ERASED, requests: [], erased: true };
    if (entry.kind !== "reply") return entry;
    // The model spells a file's name as it likes, as in a script, so the whole of a call's arguments is searched.
    for (const { id, args } of entry.calls) {
      const text = JSON.stringify(args);
      if ([...names].some((name) => text.includes(name))) calls.add(id);
    }
    return { ...entry, replay: undefined };
  }

  for await (const row of historyRows(trx, thread)) {
    const entry = parse<Entry>(row.data);
    const scrubbed = scrub(await without(entry));
    if (entry.kind === "reset") [start, rewindTo] = [row.seq + 1, Number.POSITIVE_INFINITY];
    if (entry.kind === "summary" && foundSinceReset) rewindTo = start;
    const left = blobsIn(scrubbed);
    for (const id of blobsIn(entry)) (left.includes(id) ? used : names).add(id);
    if (JSON.stringify(scrubbed) !== row.data) await replaceEntry(trx, thread, row.seq, scrubbed);
  }
  const entries = trx.updateTable("history").where("thread", "=", thread);
  if (erased) await entries.set({ person: NOBODY.id }).where("person", "=", erased).execute();
  // A blob that no entry refers to was left by a crash, and may be theirs too.
  for (const id of blobs) if (names.has(id) || !used.has(id)) await removeBlob(trx, thread, id);
  return { found, rewindTo };
}
