// Finds the words that another text took from a removed text. The removed text is split into pieces: short phrases, and
// values such as keys. Case, spacing and punctuation are ignored, so that a copy is found in Markdown, JSON or a URL
// too. A paraphrase is not found.
import { isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { idFrom } from "../../lib/ids.ts";
import { asPattern } from "../../lib/text.ts";

/** A word, or one character of a script that has no spaces. The first branch skips an escape, as in JSON or a URL. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`\\[nrt]|%20|([${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+)`, "gu");

/** A shorter run of words is in two texts by chance too often. */
const PHRASE = { words: 3, bytes: 12 };
/** A whole line of this length counts, though it is shorter than a phrase. */
const LINE_BYTES = 6;
/** The most words that a piece can have. */
const LONGEST = PHRASE.bytes;

const EAGER_CHARS = 500_000;
const SLICE_BYTES = 100_000;

/** The texts that replace what is cut. */
export const MARKS = { edited: "(edited)", deleted: "(deleted)", erased: "(erased)" };
/** No piece spans a line end, or a mark from an earlier removal. */
const LINE_END = new RegExp(["\n", ...Object.values(MARKS)].map(asPattern).join("|"));

const BETWEEN_VALUES = /\\[nrt]|[\s"'`,;=()[\]{}<>|]+/;
const YEAR = /^(19|20)\d\d$/;
const NAMED_SECRET = /\b(?:pass(?:w[oö]r[dt]|phrase|code)?|pwd|secret|token|key|pin|code)(?: is |\s*[:=]\s*)(\S{4,})/gi;

interface Word {
  text: string;
  start: number;
  end: number;
}

function* scanWords(text: string): Generator<Word> {
  for (const { 1: word, index } of text.matchAll(WORD)) {
    if (word) yield { text: word.toLowerCase(), start: index, end: index + word.length };
  }
}

const wordsIn = (text: string): string[] => Array.from(scanWords(text), (word) => word.text);
const bytesIn = (words: string[]): number => Buffer.byteLength(words.join(""));

/** Whether each word of a title is in a text. Its last word may be cut short. */
export function isMadeOf(title: string, text: string): boolean {
  const words = wordsIn(text);
  return wordsIn(title).every((word, n, all) =>
    n === all.length - 1 && title.endsWith("…") ? words.some((one) => one.startsWith(word)) : words.includes(word),
  );
}

/** Whether a text is a number, a key, a mail address or the like, which no sentence contains by chance. */
function isValue(text: string): boolean {
  const plain = wordsIn(text).join("");
  return plain.length >= 16 || (plain.length >= 4 && !YEAR.test(plain) && /\d|\w[@#$%&*!+]+\w/.test(text));
}

function* piecesIn(text: string): Generator<string[]> {
  for (const line of text.split(LINE_END)) {
    const words = wordsIn(line);
    if (words.length <= LONGEST && bytesIn(words) >= LINE_BYTES) yield words;
    for (let start = 0; start < words.length; start++) {
      let end = start + PHRASE.words;
      while (end <= words.length && bytesIn(words.slice(start, end)) < PHRASE.bytes) end++;
      if (end <= words.length) yield words.slice(start, end);
    }
    for (const value of [...line.split(BETWEEN_VALUES), ...words].filter(isValue))
      yield wordsIn(value).slice(0, LONGEST);
    for (const [, secret = ""] of line.matchAll(NAMED_SECRET)) yield wordsIn(secret).slice(0, LONGEST);
  }
}

/** A long text in parts that end with a line, or else with a word. Other work runs between two parts. */
export async function* slicesOf(data: Buffer): AsyncGenerator<Buffer> {
  for (let [start, end] = [0, 0]; start < data.length; start = end) {
    const ahead = data.subarray(start + SLICE_BYTES);
    const [line, word] = [ahead.subarray(0, SLICE_BYTES).indexOf("\n"), ahead.indexOf(" ")];
    end = line < 0 && word < 0 ? data.length : start + SLICE_BYTES + (line < 0 ? word : line) + 1;
    if (start) await setImmediate();
    yield data.subarray(start, end);
  }
}

/** A hash of a piece's first word. It is too short to reveal the word, but lets a search skip most other words. */
const hintOf = (word: string): string => (crc32(word) % 4096).toString(16);

/** Identifies a piece without storing its words. */
export const hashOf = (piece: string): string => `${hintOf(piece.split(" ", 1)[0] ?? "")}:${idFrom(piece)}`;

/** The phrases and values of a removed text. */
export class Wording {
  /** Each piece is its lowercase words, joined by spaces. */
  readonly #pieces = new Set<string>();
  readonly #found = new Set<string>();
  readonly #firstWords = new Set<string>();
  readonly #incomplete: string[] = [];
  readonly #hashes = new Set<string>();
  readonly #hints = new Set<string>();
  readonly #spared: Set<string>;
  readonly #mark: string;
  /** The words of the texts given to `keep`. */
  #kept = " ";

  /** `mark` replaces what is cut. No word of `remaining`, the new text of an edited message, is ever cut. */
  constructor(mark: string, remaining = "") {
    this.#mark = mark;
    this.#spared = new Set(wordsIn(remaining));
  }

  add(removed: string): void {
    for (const words of piecesIn(removed)) {
      if (words.some((word) => !this.#spared.has(word))) this.addPieces([words.join(" ")]);
    }
  }

  /** A long text takes seconds, so only its start is added until `complete` is called. */
  addLong(removed: string): void {
    this.add(removed.slice(0, EAGER_CHARS));
    if (removed.length > EAGER_CHARS) this.#incomplete.push(removed);
  }

  /** Adds the rest of the long texts. Call it before searching a program's output: a program can read a whole file. */
  async complete(): Promise<void> {
    for (const text of this.#incomplete.splice(0)) {
      for await (const slice of slicesOf(Buffer.from(text))) this.add(slice.toString());
    }
  }

  addHashes(hashes: string[]): void {
    for (const hash of hashes) {
      this.#hashes.add(hash);
      this.#hints.add(hash.split(":", 1)[0] ?? "");
    }
  }

  addPieces(pieces: Iterable<string>): void {
    for (const piece of pieces) {
      this.#pieces.add(piece);
      this.#firstWords.add(piece.split(" ", 1)[0] ?? "");
    }
  }

  /** Protects the pieces in a text that stays and has another source, unless they were cut somewhere already. */
  keep(text: string): void {
    this.#kept += `${wordsIn(text).join(" ")} \n `;
  }

  /** The pieces that were cut so far. No others can have been passed on. */
  get found(): string[] {
    return [...this.#found];
  }

  get isEmpty(): boolean {
    return !this.#pieces.size && !this.#hashes.size && !this.#incomplete.length;
  }

  /** The pieces that a text has, whatever their source. */
  find(text: string): Set<string> {
    return new Set(Array.from(this.#matches(text), ({ piece }) => piece));
  }

  isIn(text: string): boolean {
    return this.cut(text) !== text;
  }

  /** The cut file. Undefined if nothing was cut, or if the file is not UTF-8 text. */
  async cutFile(given: Uint8Array): Promise<Buffer | undefined> {
    if (!isUtf8(given)) return undefined;
    const [data, parts] = [Buffer.from(given.buffer, given.byteOffset, given.length), [] as Buffer[]];
    for await (const slice of slicesOf(data)) parts.push(Buffer.from(this.cut(slice.toString())));
    const cut = Buffer.concat(parts);
    return cut.equals(data) ? undefined : cut;
  }

  cut(text: string): string {
    const spans: Word[] = [];
    for (const { piece, words } of this.#matches(text)) {
      if (!this.#found.has(piece) && this.#kept.includes(` ${piece} `)) continue;
      this.#found.add(piece);
      spans.push(...words.filter((word) => !this.#spared.has(word.text)));
    }
    let [result, at] = ["", 0];
    for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
      if (end <= at) continue;
      const between = text.slice(at, start);
      // Neighbours share one mark. Line ends and JSON's quotes stay, so that the text keeps its structure.
      if (!at || /[\p{L}\p{N}\n",]/u.test(between)) result += between + this.#mark;
      at = end;
    }
    return result + text.slice(at);
  }

  /** Cuts every string in a JSON value. A number that was taken becomes the mark. */
  cutAll<T>(value: T): T {
    const cutOne = (_key: string, one: unknown): unknown => {
      if (typeof one === "number") return this.cut(String(one)) === String(one) ? one : this.#mark;
      return typeof one === "string" ? this.cut(one) : one;
    };
    return value === undefined ? value : JSON.parse(JSON.stringify(value, cutOne));
  }

  /** Holds only a few words at a time, since the text may have megabytes. */
  *#matches(text: string): Generator<{ piece: string; words: Word[] }> {
    if (this.isEmpty) return;
    const isHashed = this.#hashes.size > 0;
    let open: { piece: string; words: Word[] }[] = [];
    for (const word of scanWords(text)) {
      if (open.length) {
        const growing = open.filter(({ words }) => words.length < LONGEST);
        open = growing.map(({ piece, words }) => ({ piece: `${piece} ${word.text}`, words: [...words, word] }));
      }
      if (this.#firstWords.has(word.text) || (isHashed && this.#hints.has(hintOf(word.text))))
        open.push({ piece: word.text, words: [word] });
      for (const run of open)
        if (this.#pieces.has(run.piece) || (isHashed && this.#hashes.has(hashOf(run.piece)))) yield run;
    }
  }
}
