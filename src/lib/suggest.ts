import { distance } from "fastest-levenshtein";
import { clip } from "./text.ts";

/** The candidate that the word is most likely a typo for. Case, "-" and "_" make no difference. */
export function nearest(word: string, candidates: readonly string[], edits = word.length / 3): string | undefined {
  const plain = (text: string): string =>
    clip(text, 80)
      .toLowerCase()
      .replace(/[-_\s]/g, "");
  return candidates
    .map((candidate) => ({ candidate, away: distance(plain(word), plain(candidate)) }))
    .filter(({ away }) => away <= Math.min(edits, 4))
    .sort((a, b) => a.away - b.away)[0]?.candidate;
}

/** A remedy for a word that is not among those allowed. `ifNone` is returned if `allowed` is empty. */
export function suggest(word: string, allowed: readonly string[], ifNone?: string): string {
  if (ifNone && !allowed.length) return ifNone;
  const near = nearest(word, allowed, Math.max(2, word.length / 3));
  return near ? `Did you mean "${near}"?` : `Use one of: ${allowed.join(", ")}.`;
}
