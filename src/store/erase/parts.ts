// The texts, files and blobs that a history entry is made of.
import type { Entry, MessageEntry } from "../../agent/history.ts";
import { blobIds, readText, removeBlob } from "../blobs.ts";
import { historyRows } from "../pages.ts";
import type { Db } from "../schema.ts";

/** `kept` is the id of the whole text, if `text` is an excerpt. */
export interface Part {
  text: string;
  kept?: string;
}

export function partsIn(entry: Entry): Part[] {
  if (entry.kind === "result") return [entry];
  if (entry.kind === "inner") return entry.text ? [{ text: entry.text }] : [];
  if (entry.kind === "reply") return [entry, ...entry.calls.map(({ args }) => ({ text: stringsIn(args).join("\n") }))];
  if (entry.kind !== "message") return [];
  const { text, edited, kept, quotes = [], files = [] } = entry;
  return [...(edited === undefined ? [] : [{ text }]), { text: edited ?? text, kept }, ...quotes, ...files];
}

export const readWhole = async (db: Db, thread: string, { text, kept }: Part): Promise<string> =>
  (kept && (await readText(db, thread, kept))?.text) || text;

export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

export const pathsIn = (entry: Entry): string[] =>
  entry.kind === "message" ? (entry.files ?? []).flatMap(({ path, inner = [] }) => (path ? [path, ...inner] : [])) : [];

/** The whole texts and pictures that an entry refers to. */
export const blobsIn = (entry: Entry): string[] => [
  ...partsIn(entry).flatMap(({ kept }) => kept ?? []),
  ...((entry as MessageEntry).images ?? []).map(({ id }) => id),
];

/** Deletes the blobs that no entry names. A large blob is stored before its entry, and a crash may come in between. */
export async function removeOrphanBlobs(db: Db, thread: string): Promise<void> {
  const orphans = new Set((await blobIds(db, thread)).filter((id) => !id.startsWith("file-")));
  if (!orphans.size) return;
  for await (const { data } of historyRows(db, thread)) {
    // An old entry, or a summary, may have the id only in its text.
    for (const id of orphans) if (data.includes(id)) orphans.delete(id);
  }
  for (const id of orphans) await removeBlob(db, thread, id);
}
