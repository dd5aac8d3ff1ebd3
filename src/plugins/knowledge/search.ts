// Finds the passages for a question: by words and, with `embeddings`, by meaning too.
import { explain } from "../../lib/errors.ts";
import { LIMITS } from "../../lib/limits.ts";
import { head } from "../../lib/text.ts";
import { withTimeout } from "../../lib/time.ts";
import type { Embeddings, Host, Indexed } from "../../port/index.ts";
import { counted } from "./health.ts";
import { STATE } from "./lease.ts";
import type { Source } from "./settings.ts";
import type { State, Store, StoredPassage } from "./store.ts";
import type { Hit, Vectors } from "./vectors.ts";

const HITS = 12;
/** A hit with less than this share of the best score has only common words of the question. */
const WEAK = 0.2;
/** The number of hits taken from each ranking before the two are merged. */
const DEPTH = 30;
const QUESTION_CHARS = 500;

export interface Found {
  passages: Indexed<StoredPassage>[];
  /** What the search could not cover, in sentences. */
  notes: string[];
}

/** Each ranking's scores are scaled from 0 to 1 and added, so that a clear winner in either stays ahead. */
function merge(...rankings: Hit[][]): string[] {
  const sums = new Map<string, number>();
  for (const hits of rankings) {
    const [best, worst] = [hits[0]?.score ?? 0, hits[DEPTH - 1]?.score ?? Math.min(0, hits.at(-1)?.score ?? 0)];
    for (const { key, score } of hits) sums.set(key, (sums.get(key) ?? 0) + (score - worst) / (best - worst || 1));
  }
  return [...sums].sort(([, a], [, b]) => b - a).map(([key]) => key);
}

function gapsIn({ id, name }: Source, state: State | undefined, hasHits: boolean): string[] {
  const gaps = state?.gaps[id];
  if (!gaps) return [`The indexing of ${name} has only begun, so documents are missing. Search again later.`];
  const { pending, unreadable, unembedded } = gaps;
  return [
    pending
      ? `Still being indexed in ${name}, and so missing: ${counted(pending, "document")}. Search again later.`
      : "",
    unembedded ? `Searched by words only in ${name}, and not yet by meaning: ${counted(unembedded, "document")}.` : "",
    unreadable && !hasHits ? `Some of ${name} could not be read. An admin can run \`threadling doctor\`.` : "",
  ].filter(Boolean);
}

export async function search(
  { host, store, vectors }: { host: Host; store: Store; vectors: Vectors },
  question: string,
  sources: Source[],
  signal: AbortSignal,
): Promise<Found> {
  const groups = sources.map(({ id }) => id);

  async function byMeaning(embeddings: Embeddings): Promise<Hit[] | undefined> {
    try {
      const asked = embeddings.embed([head(question, QUESTION_CHARS)], withTimeout(LIMITS.embedQuestionMs, signal));
      const [[vector = []]] = await Promise.all([asked, vectors.refresh(embeddings.id)]);
      return await vectors.nearest(vector, groups, DEPTH);
    } catch (error) {
      signal.throwIfAborted();
      host.log.warn({ problem: host.mask(explain(error)) }, "The documents were searched by words only");
      return undefined;
    }
  }

  const [meant, worded, state] = await Promise.all([
    host.embeddings ? byMeaning(host.embeddings) : [],
    store.passages.search(question, { groups, limit: DEPTH }),
    store.state.get(STATE),
  ]);
  const strong = worded.filter(({ score }) => score >= WEAK * (worded[0]?.score ?? 0));
  const passages = meant?.length
    ? await store.passages.get(merge(worded, meant).slice(0, HITS))
    : strong.slice(0, HITS);
  const notes = sources.flatMap((source) => gapsIn(source, state?.value, passages.length > 0));
  if (!meant) notes.unshift("Search by meaning is unavailable now, so this search was by words only.");
  return { passages, notes };
}
