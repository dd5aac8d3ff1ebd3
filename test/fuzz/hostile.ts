// Text that makes parsers backtrack, recurse or rescan. A recipe gives the same kind of text at any size.
import fc from "fast-check";

/** `lead`, then `open` over and over, `middle`, as many of `close`, and `tail`. */
export interface Recipe {
  lead: string;
  open: string;
  middle: string;
  close: string;
  tail: string;
  /** In lines that each hold one `open` fewer. */
  stairs: boolean;
}

const COMMON = [
  " ",
  "\n",
  "\n\n",
  "\r",
  "\t",
  "a",
  "1",
  "\\",
  '"',
  "-",
  ":",
  ".",
  "漢",
  "😀",
  "\ud83d",
  "\u0323\u0301",
];

export function recipes(marks: string[], leads: string[], seed: number, count: number): Recipe[] {
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...marks), weight: 3 }, fc.constantFrom(...COMMON));
  const run = (minLength: number, maxLength: number) =>
    fc.array(piece, { minLength, maxLength }).map((pieces) => pieces.join(""));
  const recipe = fc.record({
    lead: fc.oneof(fc.constantFrom("", ...leads), run(0, 3)),
    open: fc.oneof(run(1, 1), run(1, 4)),
    middle: run(0, 2),
    close: fc.oneof(fc.constant(""), run(1, 2)),
    tail: run(0, 2),
    stairs: fc.integer({ min: 0, max: 7 }).map((n) => n === 0),
  });
  return fc.sample(recipe, { seed, numRuns: count, unbiased: true });
}

export function textOf({ lead, open, middle, close, tail, stairs }: Recipe, size: number): string {
  const room = size - (lead + middle + tail).length;
  const count = Math.max(1, Math.floor(room / (open + close).length));
  const nested = (depth: number) => open.repeat(depth) + middle + close.repeat(depth);
  if (!stairs) return lead + nested(count) + tail;
  const lines = Math.floor(Math.sqrt(2 * count));
  const steps = Array.from({ length: lines }, (_, line) => nested(lines - line));
  return lead + steps.join("\n").slice(0, room) + tail;
}
