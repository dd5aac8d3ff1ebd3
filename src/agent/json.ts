// JSON from a model or a server, which may be too deep or too large to handle.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { JsonObject } from "./model.ts";

/** Deeper JSON would overflow the stack of whatever stores or sends it. */
export const MAX_JSON_DEPTH = 100;
/** `JSON.parse` blocks the event loop, for a time that depends mostly on the number of values. */
const MAX_VALUES = 50_000;
const MAX_OBJECTS = 1000;
const CHARS_PER_TURN = 2 ** 21;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Measures the depth and size of text that may be JSON, one chunk at a time. */
class Scanner {
  /** Where each outermost object ends. */
  readonly ends: number[] = [];
  at = 0;
  #depth = 0;
  #values = 0;
  #inString = false;

  /** False once the text is too deep or too big to parse. */
  advance(json: string): boolean {
    for (const end = Math.min(json.length, this.at + CHARS_PER_TURN); this.at < end; this.at++) {
      const char = json[this.at];
      if (char === "\\") this.at++;
      else if (char === '"') this.#inString = !this.#inString;
      else if (this.#inString) continue;
      else if (char === ",") this.#values++;
      else if (char === "{" || char === "[") {
        this.#values++;
        if (++this.#depth > MAX_JSON_DEPTH) return false;
      } else if ((char === "}" || char === "]") && this.#depth && --this.#depth === 0) this.ends.push(this.at + 1);
    }
    return this.#values <= MAX_VALUES && this.ends.length <= MAX_OBJECTS;
  }
}

/** Where each outermost object ends in text that may be JSON. Undefined if it is too deep or too big to parse. */
export async function objectEnds(json: string): Promise<number[] | undefined> {
  const scanner = new Scanner();
  while (scanner.at < json.length) {
    if (!scanner.advance(json)) return undefined;
    if (json.length > CHARS_PER_TURN) await yieldTurn();
  }
  return scanner.ends;
}

/** The synchronous check. It cannot yield to the event loop, so it refuses any long text. */
export const isParseable = (json: string): boolean => json.length <= CHARS_PER_TURN && new Scanner().advance(json);

/** What a schema's local reference points to, if that is among its definitions or properties. */
export function resolveRef(ref: unknown, root: JsonObject): JsonObject | undefined {
  if (typeof ref !== "string" || !/^#\/(\$defs|definitions|properties)\//.test(ref)) return undefined;
  const step = (node: unknown, key: string): unknown => (Object.hasOwn(Object(node), key) ? Object(node)[key] : null);
  const target = ref.split("/").slice(1).reduce(step, root);
  return isObject(target) ? target : undefined;
}
