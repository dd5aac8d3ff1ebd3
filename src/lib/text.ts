/** The first `length` UTF-16 units, less one where that would split a surrogate pair. */
export const head = (text: string, length: number): string => text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

/** At most `length` units, ending in "…" when cut. */
export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${head(text, length - 1)}…`;

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

const ticksAround = (text: string, least: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));

/** Markdown inline code that no content can break out of. */
export function code(text: string): string {
  const ticks = ticksAround(text, 1);
  const pad = ticks.length > 1 ? " " : "";
  return `${ticks}${pad}${oneLine(text)}${pad}${ticks}`;
}

/** A Markdown code block that no content can break out of. */
export function fenced(text: string, language = ""): string {
  const ticks = ticksAround(text, 3);
  return `${ticks}${language}\n${text}\n${ticks}`;
}

/** Escapes text, such as a person's name, so that Markdown shows it literally on one line. */
export const literal = (text: string): string => oneLine(text).replace(/[\\`*_~[\]|#]/g, "\\$&");

export const shownName = (name: string | undefined): string => literal(clip(name || "someone", 40));

/** Spells whatever matches as `\uXXXX`, which JSON reads as the same text. */
export const spellOut = (text: string, pattern: RegExp): string =>
  text.replace(pattern, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );

/** A regular expression's source that matches just this text. */
export const asPattern = (text: string): string => spellOut(text, /\W/g);

/** Each secret, also as JSON and URLs spell it, longest first. Values under 8 characters would match ordinary words. */
export function spellingsOf(secrets: readonly string[]): string[] {
  const spellings = secrets
    .filter((secret) => secret.length >= 8)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())]);
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

export const mask = (text: string, secrets: readonly string[]): string =>
  spellingsOf(secrets).reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);

/** Someone else's words as a Markdown quote, shown as they are. */
export const quote = (text: string): string =>
  text
    .split(/\r?\n/)
    .map((line) => `> ${literal(line)}`)
    .join("\n");

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const lengthOf = (pieces: readonly { length: number }[]): number =>
  pieces.reduce((sum, { length }) => sum + length, 0);

/** One line of JSON, for the prompt, in which no text can open a tag or start a new line. */
export const asData = (value: unknown): string => spellOut(JSON.stringify(value), /[<\x85\u2028\u2029]/g);

/** In lower case and standard width, without the punctuation and formatting around it. */
export const bare = (text: string): string =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/^[\s/!¡¿`*_"'“„«「]+|[\s.,!?。、~〜`*_"'“”»」]+$/g, "");
