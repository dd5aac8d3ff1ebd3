import { distance } from "fastest-levenshtein";
import { ThreadlingError } from "../util/errors.ts";
import { clip, mask } from "../util/text.ts";

export type Path = readonly PropertyKey[];

/** Notes a problem with a key of one file. `what` continues a sentence that starts with the key. */
export type Report = (key: Path, what: string, remedy: string) => void;

const MOST_SHOWN = 50;

/** Collects what is wrong, so that one start names everything. */
export class Problems {
  readonly #lines = new Map<string, string>();

  /** Of several problems with one key only the first is kept, since the others tend to follow from it. */
  in(file: string): Report {
    return (key, what, remedy) => {
      const subject = key.length ? `${file}: ${spell(key)}` : file;
      if (!this.#lines.has(subject)) this.#lines.set(subject, `- ${subject} ${what}. ${remedy}`);
    };
  }

  throwIfAny(secrets: readonly string[]): void {
    const { size } = this.#lines;
    if (!size) return;
    const more = size > MOST_SHOWN ? [`- and ${size - MOST_SHOWN} more.`] : [];
    const lines = [...this.#lines.values()].slice(0, MOST_SHOWN).concat(more);
    const message = `The settings have ${size === 1 ? "a problem" : `${size} problems`}:\n${lines.join("\n")}`;
    throw new ThreadlingError("settings", mask(message, secrets), "docs/settings.md describes every setting.");
  }
}

const spell = (path: Path): string =>
  path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${clip(String(key), 80)}`))
    .join("")
    .replace(/^\./, "");

/** The candidate that the word is most likely a slip for. Case, "-" and "_" make no difference. */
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

/** A remedy for a word that is not among those allowed. */
export function suggest(word: string, allowed: readonly string[]): string {
  const near = nearest(word, allowed, Math.max(2, word.length / 3));
  return near ? `Did you mean "${near}"?` : `Use one of: ${allowed.join(", ")}.`;
}
