// Turns text into the words of the text index. The stores' own tokenizers differ, and neither splits Chinese.
// Stored passages hold this file's output, so a change here needs a migration that indexes them again.
import { stemmer } from "stemmer";

/** Scripts without spaces between words, and Korean, which joins endings to them. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{sc=${script}}`)
  .join("")
  .concat("ー");
const UNSPACED_LETTER = `(?=[\\p{L}\\p{Nl}])[${UNSPACED}]\\p{M}{0,4}`;
const RUNS = new RegExp(`((?:${UNSPACED_LETTER})+)|(?:\\p{Nd}|(?![${UNSPACED}])[\\p{L}\\p{N}]\\p{M}*)+`, "gu");
const LETTERS = /\P{M}\p{M}*/gu;
/** Accents, the optional vowels of Hebrew and Arabic, and invisible characters. Other scripts' marks are part of the spelling. */
const IGNORED =
  /[\u0300-\u036f]|(?=\p{M})[\u0591-\u05c7\u064b-\u065f\u0670]|\u0640|(?!\u200b)\p{Default_Ignorable_Code_Point}/gu;
const SPELLINGS: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  ς: "σ",
  ى: "ي",
  ی: "ي",
  ک: "ك",
  ة: "ه",
};
const RESPELT = new RegExp(`[${Object.keys(SPELLINGS).join("")}]`, "g");
/** Arabic and Hebrew join "the", "and", "in" and "to" to the next word. */
const JOINED_PARTICLES = /^(?:(?:[وفبك]?ال|لل)(?=..)|[והבל]+(?=...))/;
const WORD = /^.{1,48}/u;
/** The first letters of a longer word, which its other forms share in most languages. */
const BEGINNING = /^(?:[a-z]{5}|(?![a-z])[\p{L}\p{M}]{4})(?=.)/u;

const fold = (text: string): string =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(RESPELT, (letter) => SPELLINGS[letter] ?? letter)
    .normalize("NFC");

/** Pairs need no dictionary, so they are the same in a question and its answer, and on every version of Node. */
function pairsIn(run: string): string[] {
  const letters = run.match(LETTERS) ?? [];
  const pairs = letters.slice(1).map((letter, n) => letters[n] + letter);
  return [...pairs, ...letters.filter((letter) => !pairs.length || /[\p{sc=Han}\p{sc=Hangul}]/u.test(letter))];
}

function formsOf(run: string): string[] {
  const word = WORD.exec(run)?.[0] ?? run;
  const stem = /^[a-z]+$/.test(word) ? stemmer(word) : word.replace(JOINED_PARTICLES, "");
  const beginning = BEGINNING.exec(stem)?.[0];
  return beginning ? [stem, beginning] : [stem];
}

const PARTICLE = new RegExp(`^(?![${UNSPACED}])[\\p{L}\\p{M}]{1,2}$`, "u");

/** Most words this short only join others. In a few documents, their counts do not show that. */
export const isParticle = (word: string): boolean => PARTICLE.test(word);

const HYPHENATED = /(?<![\p{L}\p{N}])(\p{L}{1,16})[-\u2010\u2011]([\p{L}\p{N}]{1,16})(?![\p{L}\p{N}])/gu;

/** Adds each hyphenated word without its hyphen, since people write both `Wi-Fi` and `wifi`. */
export const withJoinedForms = (text: string): string => text.replace(HYPHENATED, "$& $1$2");

/** With repeats. A word holds only letters, marks and digits. */
export function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const [run, unspaced] of fold(text).matchAll(RUNS)) {
    for (const word of unspaced ? pairsIn(run) : formsOf(run)) words.push(word);
  }
  return words;
}
