import { setImmediate as yieldTurn } from "node:timers/promises";

/** Deeper JSON would overflow the stack of whatever stores or sends it. */
export const MAX_JSON_DEPTH = 100;
/** `JSON.parse` cannot pause, and its time goes by the number of values far more than by their length. */
const MAX_VALUES = 50_000;
const MAX_OBJECTS = 1000;
const CHARS_PER_TURN = 2 ** 21;

/** Where each outermost object ends in text that may be JSON. Undefined if it is too deep or too big to parse. */
export async function objectEnds(json: string): Promise<number[] | undefined> {
  const ends: number[] = [];
  let [at, depth, values, inString] = [0, 0, 0, false];
  function scanTo(end: number): boolean {
    for (; at < end; at++) {
      const char = json[at];
      if (char === "\\") at++;
      else if (char === '"') inString = !inString;
      else if (inString) continue;
      else if (char === ",") values++;
      else if (char === "{" || char === "[") {
        values++;
        if (++depth > MAX_JSON_DEPTH) return false;
      } else if ((char === "}" || char === "]") && depth && --depth === 0) ends.push(at + 1);
    }
    return values <= MAX_VALUES && ends.length <= MAX_OBJECTS;
  }
  while (at < json.length) {
    if (!scanTo(Math.min(json.length, at + CHARS_PER_TURN))) return undefined;
    if (json.length > CHARS_PER_TURN) await yieldTurn();
  }
  return ends;
}
