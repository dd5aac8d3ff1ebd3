// The plug-in's rows: one for each document, one for each passage, the vectors, and the state of the indexing.
import { idFrom } from "../../lib/ids.ts";
import type { Collection, Host, TextIndex } from "../../port/index.ts";
import type { Listed } from "./folder.ts";
import { type Passage, searchText } from "./passages.ts";

/** Passages in one write, in one request for vectors, and in one row of them. */
const BATCH = 32;
const PAGE = 500;

export interface Document {
  /** `Source.id`. */
  source: string;
  path: string;
  /** The hash of the file's bytes. Absent while passages are being written, so that a crash causes a reindex. */
  hash?: string;
  /** `Listed.stamp` at the time of reading. While it is unchanged, the file need not be hashed. */
  stamp?: string;
  /** The number of passages or, during a rewrite, an upper bound. */
  passages: number;
  problem?: string;
  /** The `Embeddings.id` under which all its passages have vectors. */
  embedded?: string;
}

export type StoredPassage = Passage & Pick<Document, "source" | "path">;

/** Counts of a source's documents that are not fully searchable. */
export interface Gaps {
  pending: number;
  unreadable: number;
  unembedded: number;
}

export interface State {
  /** When the indexing lease expires. */
  heldUntil: number;
  /** By `Source.id`. A source that is absent has not been listed yet. */
  gaps: Record<string, Gaps>;
  /** Why the last request for vectors failed. */
  embeddingProblem?: string;
}

/** A document with its new passages. */
export interface Update {
  id: string;
  document: Omit<Document, "passages">;
  passages: Passage[];
}

export const documentId = ({ source, path }: Listed): string => idFrom(source.id, path).slice(0, 12);
export const passageId = (document: string, n: number): string => `${document}-${n}`;

export const batchesOf = <Item>(items: Item[], size = BATCH): Item[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));

export const passageIds = (document: string, from: number, to: number): string[] =>
  Array.from({ length: Math.max(0, to - from) }, (_, n) => passageId(document, from + n));

/**
 * Writes concurrently, to share commits. Waits for every write even after a failure, so that none outlasts the lease.
 */
export async function forAll<Item>(items: Item[], write: (item: Item) => Promise<unknown>): Promise<void> {
  const failed = (await Promise.allSettled(items.map(write))).find((one) => one.status === "rejected");
  if (failed) throw failed.reason;
}

export class Store {
  readonly documents: Collection<Document>;
  readonly passages: TextIndex<StoredPassage>;
  /** One row for each batch of passages, keyed by the first passage's id. `model` is an `Embeddings.id`. */
  readonly vectors: Collection<{ model: string; base64: string }>;
  readonly state: Collection<State>;

  constructor(host: Host) {
    this.documents = host.collection("knowledge");
    this.passages = host.index("knowledge");
    this.vectors = host.collection("knowledge-vectors");
    this.state = host.collection("knowledge-state");
  }

  async listDocuments(): Promise<Map<string, Document>> {
    const all = new Map<string, Document>();
    for (let after: string | undefined; ; ) {
      const page = await this.documents.list({ after, limit: PAGE });
      for (const { key, value } of page) all.set(key, value);
      if (page.length < PAGE) return all;
      after = page.at(-1)?.key;
    }
  }

  /** Also brings `known` up to date. Passages are replaced in place, so a search meanwhile still finds the document. */
  async write(updates: Update[], known: Map<string, Document>, signal: AbortSignal): Promise<void> {
    const countBefore = (id: string): number => known.get(id)?.passages ?? 0;
    await forAll(updates, ({ id, document: { source, path }, passages }) =>
      this.documents.put(id, { source, path, passages: Math.max(countBefore(id), passages.length) }),
    );
    const numbered = updates.flatMap((update) => update.passages.map((passage, n) => ({ update, passage, n })));
    for (const batch of batchesOf(numbered)) {
      signal.throwIfAborted();
      // Built batch by batch, since all the entries of a large document at once would stall the event loop.
      const entries = batch.map(({ update: { id, document }, passage, n }) => ({
        key: passageId(id, n),
        value: { ...passage, source: document.source, path: document.path },
        group: document.source,
        text: searchText(document.path, passage),
      }));
      await this.passages.put(entries);
    }
    await forAll(updates, async ({ id, document, passages: { length: passages } }) => {
      await this.#clear(id, passages, countBefore(id), signal);
      await this.documents.put(id, { ...document, passages });
      known.set(id, { ...document, passages });
    });
  }

  async remove(id: string, { source, path, passages }: Document, signal: AbortSignal): Promise<void> {
    // Clear the hash first. After a crash, a file that returns must not look current with half of its passages gone.
    await this.documents.put(id, { source, path, passages });
    await this.#clear(id, 0, passages, signal);
    await this.documents.delete(id);
  }

  /** Deletes a document's passages from a number on, and all its vectors. */
  async #clear(id: string, from: number, count: number, signal: AbortSignal): Promise<void> {
    for (const ids of batchesOf(passageIds(id, from, count))) {
      signal.throwIfAborted();
      await this.passages.delete(ids);
    }
    for (const [first = ""] of batchesOf(passageIds(id, 0, count))) await this.vectors.delete(first);
  }
}
