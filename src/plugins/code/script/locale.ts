// Formats a number or a date for a script, since QuickJS has no locales. globals.ts is the other end.

type Method = "NumberFormat" | "DateTimeFormat" | "toLocaleString" | "toLocaleDateString" | "toLocaleTimeString";

/** `value` is a number or a date's milliseconds, as text so that NaN survives JSON. */
export function format(method: Method, value: string, locale: string | null, options: object | null): string {
  const args = [locale ?? "en-US", options ?? {}] as const;
  if (method === "NumberFormat") return Number(value).toLocaleString(...args);
  if (method === "DateTimeFormat") return new Intl.DateTimeFormat(...args).format(Number(value));
  return new Date(Number(value))[method](...args);
}
