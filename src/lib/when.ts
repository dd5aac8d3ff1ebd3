// Matches a call's arguments, or a webhook's payload, against a `when` condition. A tool may interpret a value more
// loosely than it is written, so the result can also be "maybe".
import { posix } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { asPattern, oneLine, parseJson } from "./text.ts";

/** By dotted path: a value, a text with `*`, or a list of alternatives. */
export type When = Record<string, unknown>;

/** `maybe`: some interpretation of the value fits, such as the same text in another letter case. */
export type Fit = "yes" | "maybe" | "no";

/**
 * By argument: the names of the thing that the tool will resolve it to, such as a channel's id and `#name`. Only a
 * `certain` name can give "yes". The `possible` names, and the argument as it was written, can give "maybe".
 */
export type Aliases = Record<string, { certain: string[]; possible: string[] }>;

/** No file system takes a longer path. */
const PATH_CHARS = 4096;
const PARENT_FOLDER = /(^|[^.\w])\.\.($|[^.\w])/;
const MARKS_AND_INVISIBLES = /[\p{M}\p{Default_Ignorable_Code_Point}]|(?!\s)\p{Cc}/gu;
const AS_BOOLEAN = { true: /^(true|t|yes|y|on|-?[1-9]\d*)$/, false: /^(false|f|no|n|off|0|)$/ };

/** `*` stands for any text. */
export function glob(pattern: string, flags = ""): RegExp {
  const [first, ...rest] = pattern.split(/\*+/).map(asPattern);
  // A lookahead does not backtrack, so several stars cannot make matching slow.
  const parts = rest.map((part, n) => (n < rest.length - 1 ? `(?=(.*?${part}))\\${n + 1}` : `.*${part}`));
  return new RegExp(`^${first}${parts.join("")}$`, `s${flags}`);
}

/** Every path must fit, and a missing one does not. */
export function fitOf(when: When, data: unknown, aliases: Aliases = {}): Fit {
  const fits = Object.entries(when).map(([path, wanted]) => fitAt(data, path, wanted, aliases));
  return fits.includes("no") ? "no" : fits.includes("maybe") ? "maybe" : "yes";
}

function fitAt(data: unknown, path: string, wanted: unknown, aliases: Aliases): Fit {
  const found = valuesNear(data, path);
  const alternatives = [wanted].flat();
  // A second key that could be meant, such as `Target` beside `target`, makes the match uncertain.
  const written = found.length === 1 ? [valueAt(data, path)] : [];
  const certain: unknown[] = aliases[path]?.certain ?? written;
  if (alternatives.some((one) => certain.some((value) => isExactly(one, value)))) return "yes";
  const tests = alternatives.map(looseTest);
  const readings = readingsOf([...found, ...valuesNear(aliases, path)]);
  for (const reading of readings) if (tests.some((test) => test(reading))) return "maybe";
  return "no";
}

/** Whether whatever fits `narrow` also fits `wide`. */
export const covers = (wide: When = {}, narrow: When = {}): boolean =>
  Object.entries(wide).every(
    ([path, wanted]) =>
      Object.hasOwn(narrow, path) &&
      [narrow[path]].flat().every((value) => [wanted].flat().some((one) => isExactly(one, value))),
  );

/** `a.b[0]` and `a.b.0` are the same path. */
export const keysOf = (path: string): string[] => path.match(/[^.[\]]+/g) ?? [];

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

export const valueAt = (data: unknown, path: string): unknown =>
  keysOf(path).reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), data);

function isExactly(wanted: unknown, value: unknown): boolean {
  if (typeof wanted !== "string" || typeof value !== "string") return wanted === value;
  return glob(wanted).test(value) && !PARENT_FOLDER.test(plain(percentDecoded(value)));
}

/** One spelling for all that differs by letter case, accents, Unicode form, spacing or invisible characters. */
export function plain(text: string): string {
  // Marks are also removed before normalising, which takes quadratic time on a long run of them.
  const bare = text.replace(MARKS_AND_INVISIBLES, "").normalize("NFKD").replace(MARKS_AND_INVISIBLES, "");
  return oneLine(bare).toUpperCase().toLowerCase().replaceAll("ς", "σ");
}

/** Parses a value that a model has sent as JSON inside a string. */
const unpacked = (value: unknown): unknown =>
  typeof value === "string" && /^\s*[[{"]/.test(value) ? parseJson(value) : undefined;

const plainPath = (path: string): string => keysOf(plain(path).replace(/[-_ ]/g, "")).join(".");

/** Each value that a tool might take for the one at this path: under keys spelt otherwise, or in each item of a list. */
function valuesNear(data: unknown, path: string): unknown[] {
  const found: unknown[] = [];
  // The list grows while it is read, so that no nesting can overflow the stack.
  const open: [value: unknown, rest: string][] = [[data, plainPath(path)]];
  for (const [given, rest] of open) {
    const value = unpacked(given) ?? given;
    if (!isObject(value)) continue;
    const isList = Array.isArray(value);
    for (const [key, child] of Object.entries(value)) {
      const name = isList ? key : plainPath(key);
      if (rest === name) found.push(child);
      else if (rest.startsWith(`${name}.`)) open.push([child, rest.slice(name.length + 1)]);
      else if (key === "__proto__" || (isList && !/^\d+(\.|$)/.test(rest))) open.push([child, rest]);
    }
  }
  return found;
}

/** Each text that these values could be taken for. A null is read as left out. */
function* readingsOf(values: unknown[]): Generator<string> {
  const open = [...values];
  for (const value of open) {
    if (isObject(value)) {
      for (const part of Object.values(value)) open.push(part);
      // A command line is often sent as its words.
      if (Array.isArray(value) && value.length > 1 && !value.some(isObject)) open.push(value.join(" "));
    } else if (value != null) {
      const text = String(value);
      open.push(unpacked(text));
      const address = URL.canParse(text) ? new URL(text).href : text;
      for (const spelling of new Set([text, percentDecoded(text), address])) yield* pathsOf(plain(spelling));
    }
  }
}

const asPath = (text: string): string => posix.normalize(text.replaceAll("\\", "/"));

/** The text, and what it names if it is a path. */
function* pathsOf(text: string): Generator<string> {
  yield text;
  const path = asPath(text).replace(/\/$/, "");
  yield* [path, `${path}/`];
  if (!/^(\/|\.\.\/|~\/|[a-z]:\/)/.test(path) || path.length > PATH_CHARS) return;
  // The tool's own folder is unknown, so a path that starts outside it may come back in at any part.
  for (const { index } of `${path}/`.matchAll(/\/(?=.)/g)) yield* [path.slice(index + 1), `${path.slice(index + 1)}/`];
  yield path.replace(/^(\.\.\/)+/, "/");
}

function looseTest(wanted: unknown): (reading: string) => boolean {
  if (typeof wanted === "boolean") return (reading) => AS_BOOLEAN[`${wanted}`].test(reading);
  if (typeof wanted === "number") return (reading) => reading !== "" && Number(reading) === wanted;
  const text = plain(String(wanted));
  const patterns = [glob(text), glob(asPath(text))];
  return (reading) => patterns.some((pattern) => pattern.test(reading));
}
