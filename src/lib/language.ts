// The bot's own words. A `Phrase` gets its language only in `Language.say`, so code that knows no channel can still
// make one.
import { createRequire } from "node:module";
import type { IntlMessageFormat } from "intl-messageformat";

/** The languages in which every built-in phrase is written. */
export const LANGUAGES = ["en", "de", "fr", "es", "pt", "ja", "zh"];

/** One phrase in ICU MessageFormat, by language tag. */
export type Translations = { en: string } & Record<string, string>;

/** A team's own phrases: by language tag, and then by the phrase's id. */
export type OwnPhrases = Record<string, Record<string, string>>;

/** A string is said as it is, in any language. */
export type Text = string | Phrase;

export class Phrase {
  readonly in: (language: Language) => string;

  /** The catalogue id and the values, unless the phrase was put together from others. */
  readonly source?: { id: string; values?: Values };

  constructor(render: (language: Language) => string, source?: Phrase["source"]) {
    this.in = render;
    this.source = source;
  }

  /** The catalogue id of a phrase that takes no values. Storing the id is enough to restore the phrase. */
  get id(): string | undefined {
    return this.source?.values ? undefined : this.source?.id;
  }

  /** English, for the log and the model. */
  toString(): string {
    return this.in(ENGLISH);
  }
}

export class Language {
  /** A BCP 47 tag, such as `de` or `pt-BR`, which `Intl` takes too. */
  readonly tag: string;
  readonly #own: OwnPhrases;

  constructor(tag: string, own: OwnPhrases = {}) {
    this.tag = tag;
    this.#own = own;
  }

  say(text: Text): string;
  say(text: Text | undefined): string | undefined;
  say(text: Text | undefined): string | undefined {
    return typeof text === "object" ? text.in(this) : text;
  }

  /** The closest wording, such as `pt-BR`, then `pt`, then English. For each tag, the team's own wording wins. */
  wordingOf(id: string, translations: Translations): { message: string; locale: string } {
    for (const tag of fallbacksOf(this.tag)) {
      const message = this.#own[tag]?.[id] ?? translations[tag];
      if (message !== undefined) return { message, locale: this.tag };
    }
    return { message: this.#own.en?.[id] ?? translations.en, locale: "en" };
  }
}

/** The language in a channel or, without one, in general. */
export type LanguageAt = (place?: { channel: string }) => Language;

export const ENGLISH = new Language("en");

/** A tag and its shorter forms, longest first. */
export const fallbacksOf = (tag: string): string[] =>
  tag.split("-").map((_, n, parts) => parts.slice(0, parts.length - n).join("-"));

/** The parts that are not empty, as one phrase. */
export const joined = (parts: readonly (Text | false | undefined)[], separator: Text = " "): Phrase =>
  new Phrase((language) => parts.flatMap((part) => (part && language.say(part)) || []).join(language.say(separator)));

/** Sentences with a space between them, but none after the full stop of Japanese and Chinese. */
export const sentences = (...parts: (Text | false | undefined)[]): Phrase =>
  new Phrase((language) =>
    parts
      .flatMap((part) => (part && language.say(part)) || [])
      .reduce((text, next) => (text && !text.endsWith("。") ? `${text} ${next}` : text + next), ""),
  );

/** Changes a text once it has its language, for example to escape it. */
export const mapText = (text: Text, change: (said: string) => string): Phrase =>
  new Phrase((language) => change(language.say(text)));

/** Loaded at the first phrase that has a placeholder, so that neither a start nor a plain answer pays for it. */
export function compileMessage(message: string, locale: string): IntlMessageFormat {
  const library: typeof import("intl-messageformat") = createRequire(import.meta.url)("intl-messageformat");
  return new library.IntlMessageFormat(message, locale, undefined, { ignoreTag: true });
}

const compiled = new Map<string, IntlMessageFormat>();

type Values = Record<string, Text | number>;

function render(language: Language, id: string, translations: Translations, values: Values = {}): string {
  const { message, locale } = language.wordingOf(id, translations);
  if (!/\{|'['}]/.test(message)) return message;
  const key = `${locale} ${message}`;
  const format = compiled.get(key) ?? compileMessage(message, locale);
  compiled.set(key, format);
  const said = Object.entries(values).map(([name, value]) => [
    name,
    typeof value === "number" ? value : language.say(value),
  ]);
  return String(format.format(Object.fromEntries(said)));
}

type NameAt<Rest extends string> = Rest extends `${infer Inside}}${string}`
  ? Exclude<Inside extends `${infer Name},${string}` ? Name : Inside, "" | `${string}${" " | "#" | "{"}${string}`>
  : never;

/** The placeholders of a message. A brace after `one` or `other` opens a plural's branch. */
type NamesIn<Message extends string> = Message extends `${infer Before}{${infer Rest}`
  ? (Before extends `${string}${"plural, one " | "} other "}` ? never : NameAt<Rest>) | NamesIn<Rest>
  : never;

export type Phrases<Table extends Record<string, Translations>> = {
  [Key in keyof Table]: [NamesIn<Table[Key]["en"]>] extends [never]
    ? () => Phrase
    : (values: Record<NamesIn<Table[Key]["en"]>, Text | number>) => Phrase;
};

/** Every phrase that has been defined, by its id. */
export const catalogue = new Map<string, Translations>();

/**
 * Adds phrases to the catalogue, each with the id `AREA.KEY`, and returns a function for each that takes its values.
 * A value is inserted as it is, so escape whatever Markdown must not read.
 */
export function definePhrases<const Table extends Record<string, Translations>>(
  area: string,
  table: Table,
): Phrases<Table> {
  const makers = Object.entries(table).map(([key, translations]) => {
    const id = `${area}.${key}`;
    catalogue.set(id, translations);
    return [
      key,
      (values?: Values) => new Phrase((language) => render(language, id, translations, values), { id, values }),
    ];
  });
  return Object.fromEntries(makers);
}

/** Looks up a phrase by an id that is known only at run time. Undefined if the catalogue lacks the id. */
export function phraseById(id: string, values?: Values): Phrase | undefined {
  const translations = catalogue.get(id);
  return translations && new Phrase((language) => render(language, id, translations, values));
}

/** A text as plain data, which can go to another process. */
export type Packed = string | { id: string; values: [name: string, value: Packed | number][] };

/** A phrase that is not from the catalogue, such as one from `joined`, becomes its English. */
export function pack(text: Text): Packed {
  if (typeof text === "string" || !text.source) return String(text);
  const { id, values = {} } = text.source;
  return { id, values: Object.entries(values).map(([name, one]) => [name, typeof one === "number" ? one : pack(one)]) };
}

/** Reverses `pack`. This process must have defined the same phrases. */
export function unpack(packed: Packed): Text {
  if (typeof packed === "string") return packed;
  const values = packed.values.map(([name, one]) => [name, typeof one === "number" ? one : unpack(one)]);
  return phraseById(packed.id, Object.fromEntries(values)) ?? packed.id;
}
