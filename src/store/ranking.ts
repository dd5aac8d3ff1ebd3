// BM25 over the text index. PostgreSQL has none, and SQLite's scores every row that has any word of the question. So the
// stores only say which passages have the rarer words, and the scores are made here, the same for both.
import { sql } from "kysely";
import { idFrom } from "../lib/ids.ts";
import type { Db } from "./schema.ts";
import { findIds, type Match, queryWords, tagOf } from "./text-index.ts";
import { isParticle } from "./words.ts";

/** One passage in this many has the sample's tag. Counting among those tells how common a word is at little cost. */
const SAMPLE = { every: 128, tag: tagOf("sample") };
/** How many ids a search reads for its rarest words together. */
const ID_BUDGET = 8000;
/** How many passages are read and scored in full. */
const CANDIDATES = 150;
const [K1, B] = [1.2, 0.75];

interface Term {
  word: string;
  /** How many passages have the word: exact if their ids were read, and otherwise estimated from the sample. */
  count: number;
}

/** The tags of a passage that can be ranked. Its key decides the sample, so that it is the same in every store. */
export const tagsFor = (key: string, groupTag: string): string[] =>
  Number.parseInt(idFrom(key).slice(0, 4), 16) % SAMPLE.every ? [groupTag] : [groupTag, SAMPLE.tag];

/** The keys of the passages with one of these tags that have words of the question, best first. */
export async function rank(db: Db, question: string, tags: string[]): Promise<{ key: string; score: number }[]> {
  const words = queryWords(question);
  if (!words.length || !tags.length) return [];
  const find = (lists: string[][], limit: number): Promise<number[][]> =>
    findIds(
      db,
      lists.map((all): Match => [...all.map((word) => [word]), tags]),
      limit,
    );

  const sampled = await find([[SAMPLE.tag], ...words.map((word) => [SAMPLE.tag, word])], ID_BUDGET);
  const [estimate = 0, ...counts] = sampled.map(({ length }) => length * SAMPLE.every);
  const terms = words.map((word, n): Term => ({ word, count: counts[n] ?? 0 })).sort((a, b) => a.count - b.count);
  let budget = ID_BUDGET;
  const rare = terms.filter(({ count }) => {
    budget -= count;
    return budget >= 0;
  });
  // If there are rare words, a word that most passages have is skipped: it adds little, and its ids cost the most.
  const hasRare = rare.some(({ count }) => count > 0);
  const common = terms.slice(rare.length).filter(({ count }) => !hasRare || count < estimate / 4);
  const together = selectiveSet(common, estimate);
  // In a small index the estimate is poor and counting is cheap, so a query without words counts all passages.
  const counted = estimate < ID_BUDGET / 4 ? [[]] : [];
  const sets = [...rare.map((term) => [term]), ...(together.length ? [together] : [])];
  const found = await find([...sets.map((set) => set.map(({ word }) => word)), ...counted], 2 * ID_BUDGET);
  for (const [n, term] of rare.entries()) term.count = found[n]?.length ?? 0;

  const total = Math.max(found[sets.length]?.length ?? estimate, ...terms.map(({ count }) => count));
  const idf = ({ word, count }: Term): number =>
    (isParticle(word) ? 0.5 : 1) * Math.log(1 + (total - count + 0.5) / (count + 0.5));
  const weights = sets.map((set) => set.reduce((sum, term) => sum + idf(term), 0));
  return score(await read(db, likeliest(found, weights)), new Map(terms.map((term) => [term.word, idf(term)])));
}

/** Picks common words, rarest first, until few passages should have them all. That finds passages with no rare word. */
function selectiveSet(common: Term[], total: number): Term[] {
  const set: Term[] = [];
  let expected = total;
  for (const term of common) {
    const fewer = (expected * term.count) / total;
    if (set.length && (expected < CANDIDATES || fewer < CANDIDATES / 10)) break;
    set.push(term);
    expected = fewer;
  }
  return set;
}

function likeliest(found: number[][], weights: number[]): number[] {
  const sums = new Map<number, number>();
  for (const [n, weight] of weights.entries()) {
    for (const id of found[n] ?? []) sums.set(id, (sums.get(id) ?? 0) + weight);
  }
  const best = [...sums].sort(([a, ofA], [b, ofB]) => ofB - ofA || a - b);
  return best.slice(0, CANDIDATES).map(([id]) => id);
}

type Candidate = { key: string; words: string };

async function read(db: Db, ids: number[]): Promise<Candidate[]> {
  if (!ids.length) return [];
  return (await sql<Candidate>`select key, words from passages where id in (${sql.join(ids)})`.execute(db)).rows;
}

function score(candidates: Candidate[], idfs: Map<string, number>): { key: string; score: number }[] {
  const split = candidates.map(({ key, words }) => ({ key, words: words.split(" ") }));
  const usualLength = split.reduce((sum, { words }) => sum + words.length, 0) / split.length;
  const scored = split.map(({ key, words }) => {
    const repeats = new Map<string, number>();
    for (const word of words) if (idfs.has(word)) repeats.set(word, (repeats.get(word) ?? 0) + 1);
    const damping = K1 * (1 - B + (B * words.length) / usualLength);
    let score = 0;
    for (const [word, times] of repeats) score += ((idfs.get(word) ?? 0) * times * (K1 + 1)) / (times + damping);
    return { key, score };
  });
  return scored.sort((a, b) => b.score - a.score || (a.key < b.key ? -1 : 1));
}
