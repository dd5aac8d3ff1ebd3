import { expect, test } from "vitest";
import { wordOf } from "../../src/bot/inbox/input.ts";
import { isNo, isStop, isYes, mayBeStop } from "../../src/bot/inbox/words.ts";
import { ENGLISH } from "../../src/lib/language.ts";

const those = (is, texts) => texts.filter((text) => is(wordOf({ text, files: [] }), ENGLISH));

test("stop is understood as people type it", () => {
  const texts = [
    ...["STOP!!!", "/stop", "*stop*", "stoooop", "stop stop stop", "Stop 🛑", "stop :octagonal_sign:", "ｓｔｏｐ！"],
    ...[
      "Stopp.",
      "Hör auf!",
      "Arrête\u00a0!",
      "arrete",
      "arre\u0302te",
      "« arrêtez »",
      "arrête toi",
      "¡Detente!",
      "Pare…",
    ],
    ...["停止。", "停止！", "「ストップ」", "ｽﾄｯﾌﾟ", "やめて～", "やめてー", "止めてください", "停下來"],
  ];
  expect(those(isStop, texts)).toEqual(texts);
});

test("a word with a second meaning only may be a stop, and other text is none", () => {
  const unclear = ["¡Alto!", "para", "Basta", "Halt!", "chega", "停停停", "中止"];
  expect([those(mayBeStop, unclear), those(isStop, unclear)]).toEqual([unclear, []]);
  expect(
    those(mayBeStop, ["", "stop the deploy", "don't stop", "stoop", "no", "nein", "Paris", "不要停", "🛑"]),
  ).toEqual([]);
});

test("yes is understood as people type it, and a refusal or a condition is none", () => {
  const texts = [
    ...["Yes, please", "y", "OK 👍", "👍🏽", ":+1::skin-tone-3:", "+1", "Ja!", "jaaa", "ja, bitte", "Oui.", "d’accord"],
    ...["¡Sí!", "si", "sí, sí", "Sim", "はい。", "はい、お願いします", "好的！", "是"],
  ];
  expect(those(isYes, texts)).toEqual(texts);
  expect(those(isYes, ["", "no", "não", "いいえ", "不行", "yes, but staging", "👎", "-1"])).toEqual([]);
});

test("a message that brings a file or another's words is no command, unless it is a stop", () => {
  const word = (text, kind) => wordOf({ text, files: [], quotes: [{ kind, text: "earlier" }] });
  expect([word("help", "reply"), word("help", "reply-to-you"), word("Stopp", "reply")]).toEqual(["", "help", "stopp"]);
  expect(wordOf({ text: "help", files: [{ name: "log.txt" }] })).toBe("");
});

test("no is understood, and a sentence that begins with it is not one", () => {
  const texts = ["No.", "NEIN!", "Non merci", "Não", "nao", "いいえ。", "不行", "👎", "-1"];
  expect(those(isNo, [...texts, "", "1", "no, use staging", "not now", "ja", "好", "👍"])).toEqual(texts);
});
