// How OpenAPI's `style` and `explode` spell a value in a path, a query, a header, a cookie or a form.
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { textOf } from "./document.ts";

export interface Style {
  style: string;
  explode: boolean;
}

type Escape = (text: string) => string;
/** A raw key and an escaped value. Items are escaped before joining, so a comma in an item is no delimiter. */
export type Pair = [key: string, value: string];

const DELIMITERS: Record<string, string> = { spaceDelimited: "%20", pipeDelimited: "%7C" };

export const percentEncode: Escape = (text) => encodeURIComponent(text.toWellFormed());
export const spell = (value: unknown): string => (typeof value === "object" ? JSON.stringify(value) : String(value));
export const joinPairs = (pairs: Pair[]): string[] => pairs.map(([key, value]) => `${percentEncode(key)}=${value}`);

export function styleOf({ style: given, explode }: JsonObject, usual: string): Style {
  const style = textOf(given) || usual;
  return { style, explode: typeof explode === "boolean" ? explode : style === "form" };
}

const entriesOf = (value: object): [string, unknown][] => Object.entries(value).filter(([, item]) => item !== null);

/** A list's items, or an object's keys and values in turn. */
const itemsOf = (value: unknown): string[] =>
  (isObject(value) ? entriesOf(value).flat() : [value].flat()).filter((item) => item !== null).map(spell);

/** For a query, a cookie or a form. */
export function pairsOf(name: string, value: unknown, { style, explode }: Style): Pair[] {
  if (style === "deepObject") return nestedPairs(name, value);
  if (explode && isObject(value)) {
    return entriesOf(value).flatMap(([key, item]) =>
      [item].flat().map((one): Pair => [key, percentEncode(spell(one))]),
    );
  }
  const items = itemsOf(value).map(percentEncode);
  return explode || !items.length ? items.map((item) => [name, item]) : [[name, items.join(DELIMITERS[style] ?? ",")]];
}

/** OpenAPI defines only one level. Deeper ones are spelt as Stripe, Rails and PHP read them. */
function nestedPairs(name: string, value: unknown): Pair[] {
  if (typeof value !== "object" || value === null) return [[name, percentEncode(spell(value))]];
  return entriesOf(value).flatMap(([key, item]) =>
    nestedPairs(`${name}[${Array.isArray(value) && typeof item !== "object" ? "" : key}]`, item),
  );
}

/** For a path or a header. */
export function textFor(name: string, value: unknown, { style, explode }: Style, encode: Escape): string {
  if (style === "matrix") return `;${joinPairs(pairsOf(name, value, { style, explode })).join(";")}`;
  const items =
    explode && isObject(value)
      ? entriesOf(value).map(([key, item]) => `${encode(key)}=${encode(spell(item))}`)
      : itemsOf(value).map(encode);
  return style === "label" ? `.${items.join(explode ? "." : ",")}` : items.join(",");
}
