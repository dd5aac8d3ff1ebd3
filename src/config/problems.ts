import { ThreadlingError } from "../lib/errors.ts";
import type { Path, Report } from "../lib/report.ts";
import { clip, mask } from "../lib/text.ts";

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
  manual: "docs/reference/settings.md describes every setting.",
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

interface ProblemsOptions {
  wording?: Wording;
  concerns?: (key: Path) => boolean;
}

/** Collects the problems in the settings, so that one failed start reports them all. */
export class Problems {
  readonly wording: Wording;
  readonly #lines = new Map<string, string>();
  readonly #concerns: (key: Path) => boolean;

  /** Problems under a key that fails `concerns` are ignored. Problems with a whole file are always kept. */
  constructor({ wording = SETTINGS, concerns = () => true }: ProblemsOptions = {}) {
    this.wording = wording;
    this.#concerns = concerns;
  }

  /** The reporter for one file. It keeps only a key's first problem, since later ones tend to follow from the first. */
  in(file: string): Report {
    return (key, what, remedy) => {
      if (key.length && !this.#concerns(key)) return;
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
