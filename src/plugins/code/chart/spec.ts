// Helpers that walk an unvalidated Vega-Lite spec.
import type { JsonObject } from "../../../port/index.ts";

/** These hold the user's data, whose keys mean nothing to Vega-Lite. */
const OPAQUE = ["values", "datasets", "usermeta"];

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Every object in a spec, with its parent's key for it. Items of a list get the list's key. */
export function partsOf(value: unknown, key = ""): [string, JsonObject][] {
  if (Array.isArray(value)) return value.flatMap((item) => partsOf(item, key));
  if (!isObject(value)) return [];
  const inner = Object.entries(value).flatMap(([key, part]) => (OPAQUE.includes(key) ? [] : partsOf(part, key)));
  return [[key, value], ...inner];
}

export const partsUnder = (spec: JsonObject, key: string): JsonObject[] =>
  partsOf(spec).flatMap(([under, part]) => (under === key ? [part] : []));

/** Each channel of each encoding, such as `x`, with its definition. */
export const channelsOf = (spec: JsonObject): [string, JsonObject][] =>
  partsUnder(spec, "encoding").flatMap((encoding) =>
    Object.entries(encoding).filter((entry): entry is [string, JsonObject] => isObject(entry[1])),
  );

export const marksOf = (spec: JsonObject): unknown[] =>
  partsOf(spec).flatMap(([key, { mark }]) => {
    if (mark === undefined || key === "config" || key === "params") return [];
    return [isObject(mark) ? mark.type : mark];
  });

/** The file that a `data.url` names, and its sheet, as in `sales.xlsx#March`. */
export function addressOf(url: string): { path: string; sheet?: string } {
  const [, path = url, sheet] = /^(.*\.(?:xls[xmb]?|ods))#(.+)$/i.exec(url) ?? [];
  return { path, sheet };
}
