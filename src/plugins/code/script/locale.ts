// Formats numbers and dates, and compares texts, for a script, since QuickJS has no locales. globals.ts is the other end.

type Method = "NumberFormat" | "DateTimeFormat" | "toLocaleString" | "toLocaleDateString" | "toLocaleTimeString";

/** `value` is a number or a date's milliseconds, as text so that NaN and a BigInt survive JSON. */
export function format(method: Method, value: string, locale: string | null, options: object | null): string {
  const args = [locale ?? "en-US", options ?? {}] as const;
  if (method === "NumberFormat") return (/^-?\d+$/.test(value) ? BigInt(value) : Number(value)).toLocaleString(...args);
  if (method === "DateTimeFormat") return new Intl.DateTimeFormat(...args).format(Number(value));
  return new Date(Number(value))[method](...args);
}

const collators = new Map<string, Intl.Collator>();

/** `how` is the JSON of a locale and its options. A sort calls this for every pair, so each collator is made once. */
export function compare(how: string, a: string, b: string): number {
  let collator = collators.get(how);
  if (!collator) {
    const [locale, options] = JSON.parse(how);
    collator = new Intl.Collator(locale ?? "en-US", options ?? {});
    collators.set(how, collator);
  }
  return collator.compare(a, b);
}
