// Search by meaning. Vectors are stored at a byte a dimension, and each replica compares them in its own memory,
// since PostgreSQL has no vector type of its own.
import { inOrder } from "../../lib/in-order.ts";
import { letOthersRun } from "../../lib/time.ts";
import type { Embeddings } from "../../port/index.ts";
import { STATE } from "./lease.ts";
import { searchText } from "./passages.ts";
import { batchesOf, type Document, passageId, passageIds, type Store } from "./store.ts";

/** Yield to the event loop after this many multiplications. */
const AT_A_TIME = 10_000_000;
const LOADED_AT_ONCE = 8;

export interface Hit {
  key: string;
  score: number;
}

/** Cosine similarity ignores length, so each vector is scaled to the full range of a byte. */
function toBytes(vector: number[]): Int8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return Int8Array.from(vector, (value) => Math.round((value * 127) / largest));
}

export async function embedDocument(
  store: Store,
  embeddings: Embeddings,
  id: string,
  document: Document,
  signal: AbortSignal,
): Promise<void> {
  // Another model's vectors are about to be overwritten.
  if (document.embedded) await store.documents.put(id, { ...document, embedded: undefined });
  for (const ids of batchesOf(passageIds(id, 0, document.passages))) {
    // Skip batches that an earlier pass embedded, or a rate limit could stop a long document at every pass.
    if ((await store.vectors.get(ids[0] ?? ""))?.value.model === embeddings.id) continue;
    const texts = (await store.passages.get(ids)).map(({ value }) => searchText(value.path, value));
    const vectors = await embeddings.embed(texts, signal).catch(() => {
      // Some servers refuse an overlong text and do not truncate it, so retry with shorter texts.
      const halves = texts.map((text) => text.slice(0, Math.max(200, text.length / 2)));
      return embeddings.embed(halves, signal);
    });
    const bytes = Buffer.concat(vectors.map((vector) => new Uint8Array(toBytes(vector).buffer)));
    await store.vectors.put(ids[0] ?? "", { model: embeddings.id, base64: bytes.toString("base64") });
  }
  await store.documents.put(id, { ...document, embedded: embeddings.id });
}

function dot(a: Int8Array, aFrom: number, b: Int8Array, bFrom: number, length: number): number {
  let sum = 0;
  for (let n = 0; n < length; n++) sum = (sum + (a[aFrom + n] as number) * (b[bFrom + n] as number)) | 0;
  return sum;
}

/** One document's vectors, end to end. */
interface Loaded extends Pick<Document, "source" | "hash" | "embedded"> {
  bytes: Int8Array;
  norms: number[];
}

export class Vectors {
  readonly #store: Store;
  readonly #loaded = new Map<string, Loaded>();
  readonly #queue = inOrder();
  /** The model and the state's version that `#loaded` is up to date with. */
  #seen = "";

  constructor(store: Store) {
    this.#store = store;
  }

  /** Loads what any replica has embedded since the last time. */
  refresh(model: string | undefined): Promise<void> {
    return this.#queue("", async () => {
      const now = model ? `${model}:${(await this.#store.state.get(STATE))?.version}` : "";
      if (now === this.#seen) return;
      const documents = model ? await this.#store.listDocuments() : new Map<string, Document>();
      for (const [id, { hash, embedded }] of this.#loaded) {
        const stored = documents.get(id);
        if (embedded !== model || stored?.embedded !== model || stored?.hash !== hash) this.#loaded.delete(id);
      }
      const missing = [...documents].filter(([id, { embedded }]) => embedded === model && !this.#loaded.has(id));
      for (const batch of batchesOf(missing, LOADED_AT_ONCE)) {
        await Promise.all(batch.map(([id, document]) => this.#load(id, document)));
      }
      this.#seen = now;
    });
  }

  async #load(id: string, { source, hash, embedded, passages }: Document): Promise<void> {
    const [parts, norms]: [Buffer[], number[]] = [[], []];
    for (const ids of batchesOf(passageIds(id, 0, passages))) {
      const row = await this.#store.vectors.get(ids[0] ?? "");
      // The document has just changed, and the next refresh finds that.
      if (!row) return;
      const part = Buffer.from(row.value.base64, "base64");
      const [bytes, size] = [new Int8Array(part), part.length / ids.length];
      for (let at = 0; at < bytes.length; at += size) norms.push(Math.sqrt(dot(bytes, at, bytes, at, size)) || 1);
      parts.push(part);
    }
    this.#loaded.set(id, { source, hash, embedded, bytes: new Int8Array(Buffer.concat(parts)), norms });
  }

  /** The passages of these sources that are nearest to a vector, by cosine, best first. */
  async nearest(vector: number[], sources: string[], limit: number): Promise<Hit[]> {
    const wanted = toBytes(vector);
    const size = wanted.length;
    const norm = Math.sqrt(dot(wanted, 0, wanted, 0, size)) || 1;
    let [best, least, work]: [Hit[], number, number] = [[], Number.NEGATIVE_INFINITY, 0];
    const top = (): Hit[] => best.sort((a, b) => b.score - a.score || (a.key < b.key ? -1 : 1)).slice(0, limit);
    for (const [id, { source, bytes, norms }] of [...this.#loaded]) {
      if (!sources.includes(source)) continue;
      if (bytes.length !== size * norms.length) {
        throw new Error("The server's vectors have changed their size. Give its model another `id` in `models`.");
      }
      for (let n = 0; n < norms.length; n++) {
        const score = dot(wanted, 0, bytes, n * size, size) / (norm * (norms[n] as number));
        if (score >= least && best.push({ key: passageId(id, n), score }) > 2 * limit) {
          best = top();
          least = best.at(-1)?.score ?? least;
        }
        work += size;
        if (work < AT_A_TIME) continue;
        work = 0;
        await letOthersRun();
      }
    }
    return top();
  }
}
