import { asPattern } from "../lib/text.ts";

/** Finds fixed marks, in any letter case, in text that arrives in pieces which may end inside one. */
export class MarkSplitter {
  /** The end of the input, where it may be the start of a mark. */
  pending = "";
  readonly #marks: Marks;

  constructor(marks: Marks) {
    this.#marks = marks;
  }

  /** The text so far, as marks and the text between them. */
  split(text: string): string[] {
    const parts = (this.pending + text).split(this.#marks.whole);
    let last = parts.pop() ?? "";
    // A whole mark may also be the start of a longer one.
    if (parts.length && this.#marks.starts.has((parts.at(-1) + last).toLowerCase())) last = parts.pop() + last;
    const tail = last.slice(-this.#marks.longest);
    this.pending = this.#marks.begun.exec(tail)?.[0] ?? "";
    return [...parts, last.slice(0, last.length - this.pending.length)].filter(Boolean);
  }
}

interface Marks {
  whole: RegExp;
  begun: RegExp;
  starts: Set<string>;
  longest: number;
}

/** `marks` must be in lower case. A mark that begins with another mark must come before that mark. */
export function compileMarks(marks: string[]): Marks {
  const starts = new Set(marks.flatMap((mark) => [...mark].slice(1).map((_, n) => mark.slice(0, n + 1))));
  return {
    whole: new RegExp(`(${marks.map(asPattern).join("|")})`, "i"),
    begun: new RegExp(`(${[...starts].map(asPattern).join("|")})$`, "i"),
    starts,
    longest: Math.max(...marks.map(({ length }) => length)),
  };
}

/** A mark after an opening quote is being mentioned in the answer, and is not a real mark. */
export const OPENING_QUOTE = /(^|[\s([{=,:*])[`"']$/;
