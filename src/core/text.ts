/** At most `length` UTF-16 units, ending in "…" when cut, and never inside a surrogate pair. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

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

/** Text that Markdown shows as it is, such as a person's name. */
export const literal = (text: string): string => oneLine(text).replace(/[\\`*_~[\]|#]/g, "\\$&");

/** Hides each secret, also as JSON and URLs spell it. Values under 8 characters would match ordinary words. */
export function mask(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= 8)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())])
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}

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
