import { distance } from "fastest-levenshtein";
import { ThreadlingError } from "../util/errors.ts";
import { clip, mask } from "../util/text.ts";

export type Path = readonly PropertyKey[];

/** Notes a problem with a key of one file. `what` continues a sentence that starts with the key. */
export type Report = (key: Path, what: string, remedy: string) => void;

/** The words that differ between agent.json and the library's options, which pass the same checks. */
export interface Wording {
  /** What is being checked, and the error's code. */
  subject: "settings" | "options";
  manual: string;
  unknownKey: string;
  /** What to call the place where a model's server, and its key, are given. */
  endpointUrl: string;
  apiKey: string;
  /** What to call each of zod's types. */
  types: Record<string, string>;
  howToSet(variable: string): string;
}

const SETTINGS: Wording = {
  subject: "settings",
  manual: "docs/settings.md describes every setting.",
  unknownKey: "is not a setting",
  endpointUrl: "ENDPOINT_URL",
  apiKey: "API_KEY",
  types: {
    string: "text in double quotes",
    number: "a number, without quotes",
    int: "a whole number",
    boolean: "true or false, without quotes",
    array: "a list in [ ]",
    object: "an object in { }",
    record: "an object in { }",
  },
  howToSet: (variable) => `Add ${variable}=… to .env.`,
};

const MOST_SHOWN = 50;

/** Collects what is wrong, so that one start names everything. */
export class Problems {
  readonly wording: Wording;
  readonly #lines = new Map<string, string>();

  constructor(wording = SETTINGS) {
    this.wording = wording;
  }

  /** Of several problems with one key only the first is kept, since the others tend to follow from it. */
  in(file: string): Report {
    return (key, what, remedy) => {
      const subject = [file, spell(key)].filter(Boolean).join(": ");
      if (!this.#lines.has(subject)) this.#lines.set(subject, `- ${subject} ${what}. ${remedy}`);
    };
  }

  throwIfAny(secrets: readonly string[]): void {
    const { size } = this.#lines;
    if (!size) return;
    const more = size > MOST_SHOWN ? [`- and ${size - MOST_SHOWN} more.`] : [];
    const lines = [...this.#lines.values()].slice(0, MOST_SHOWN).concat(more);
    const { subject, manual } = this.wording;
    const message = `The ${subject} have ${size === 1 ? "a problem" : `${size} problems`}:\n${lines.join("\n")}`;
    throw new ThreadlingError(subject, mask(message, secrets), manual);
  }
}

const spell = (path: Path): string =>
  path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${clip(String(key), 80)}`))
    .join("")
    .replace(/^\./, "");

/** A `Report` whose paths start below `base`. */
export const below =
  (report: Report, base: Path): Report =>
  (key, what, remedy) =>
    report([...base, ...key], what, remedy);

export function reportRepeatedNames(entries: ({ name: string } | undefined)[], report: Report): void {
  const seen = new Set<string>();
  for (const [index, entry] of entries.entries()) {
    if (!entry) continue;
    if (seen.has(entry.name)) report([index, "name"], `is "${entry.name}" a second time`, "Give each its own name.");
    seen.add(entry.name);
  }
}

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

/** A remedy for a word that is not among those allowed. `ifNone` is the one for an empty list. */
export function suggest(word: string, allowed: readonly string[], ifNone?: string): string {
  if (ifNone && !allowed.length) return ifNone;
  const near = nearest(word, allowed, Math.max(2, word.length / 3));
  return near ? `Did you mean "${near}"?` : `Use one of: ${allowed.join(", ")}.`;
}
