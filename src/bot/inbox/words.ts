// The words for "stop", "yes" and "no" in several languages, as people type them.

import type { Language } from "../../lib/language.ts";
import { COMMON } from "../../lib/phrases.ts";
import { bare } from "../../lib/text.ts";
import type { Message } from "../../port/platform.ts";

/** One spelling for the ways in which a word is typed: without accents or a closing emoji, drawn out, or repeated. */
const fold = (word: string): string =>
  word
    .normalize("NFD")
    .replace(/[\u0300-\u036f]|\ufe0f|\p{Emoji_Modifier}|:skin-tone-\d:/gu, "")
    .replace(/(?<=\p{L})(?:[\s.!ー]|\p{Extended_Pictographic}|:\w+:)+$/u, "")
    .replaceAll("’", "'")
    .replace(/[\s,.!¡、。-]+/g, " ")
    .replace(/(.)\1{2,}/gu, "$1")
    .replace(/^(.+?)(?: ?\1)+$/u, "$1");

function oneOf(byLanguage: Record<string, string>): (word: string) => boolean {
  const words = new Set(Object.values(byLanguage).flatMap((list) => list.split(", ").map(fold)));
  return (word) => words.has(fold(word));
}

/** Means "stop" wherever it is said. */
export const isStop = oneOf({
  en: "stop",
  de: "stopp, stoppe, hör auf, hoer auf, aufhören, aufhoeren",
  fr: "arrête, arrêtez, arrête-toi, arrêtez-vous, stoppez",
  es: "detente, deténgase, párate",
  pt: "pare",
  ja: "ストップ, すとっぷ, 止めて, やめて, 止まって, 止まれ, やめろ, 止めろ, 停止して, 止めてください, やめてください, 停止してください",
  zh: "停止, 停下, 停下来, 停下來, 停一下",
});

/** Also true of words that may be an ordinary answer, as "alto" is to a question about priority, and of the Stop button's label. */
export const mayBeStop = (word: string, language: Language): boolean =>
  isStop(word) || isStopOrAnswer(word) || fold(word) === fold(bare(language.say(COMMON.stop())));

const isStopOrAnswer = oneOf({
  de: "halt, stoppen, anhalten",
  fr: "arrêter, arrêt, stopper",
  es: "para, parar, paren, alto, basta, detener, detén",
  pt: "parem, chega",
  ja: "中止, 止める, やめる",
  zh: "停, 停吧, 停止吧",
});

export const isYes = oneOf({
  en: "y, yes, yep, yeah, yes please, ok, okay, sure, approve, approved, go, go ahead, do it, lgtm",
  de: "ja, ja bitte, jawohl, jep, jo, klar, gerne, einverstanden, genehmigt, passt, mach das",
  fr: "oui, ouais, oui merci, d'accord, bien sûr, vas-y, allez-y, approuvé",
  es: "sí, sí por favor, vale, dale, claro, de acuerdo, adelante, aprobado",
  pt: "sim, sim por favor, pode, pode ser, tá bom, aprovado",
  ja: "はい, うん, ええ, いいよ, いいです, どうぞ, 了解, 了解です, 承認, お願いします, はい お願いします, オッケー",
  zh: "是, 是的, 好, 好的, 好啊, 好吧, 对, 對, 对的, 對的, 行, 嗯, 可以, 同意, 批准, 确认, 確認, 没问题, 沒問題",
  emoji: "+1, 👍, :+1:, :thumbsup:",
});

export const isNo = oneOf({
  en: "n, no, nope, no thanks, no thank you, deny, denied, don't, do not",
  de: "nein, nee, nö, nein danke, lieber nicht, ablehnen, abgelehnt",
  fr: "non, non merci, refuser, refusé",
  es: "no gracias, mejor no, rechazar, rechazado",
  pt: "não, não obrigado, não obrigada, recusar, recusado",
  ja: "いいえ, いや, だめ, ダメ, だめです, ダメです, 却下",
  zh: "不, 否, 不要, 不行, 不用, 不用了, 不可以, 不同意, 拒绝, 拒絕",
  emoji: "-1, 👎, :-1:, :thumbsdown:",
});

const isAnd = oneOf({ en: "and", de: "und", fr: "et", es: "y, e", pt: "e", ja: "と", zh: "和, 与, 與, 跟" });

/** Whether a message holds nothing but tags of people, as the answer to "Whom shall I invite?" does. */
export function onlyTags({ text, tagged = [] }: Message): boolean {
  const names = tagged.map(({ name }) => name).sort((a, b) => b.length - a.length);
  const rest = names.reduce((left, name) => left.replaceAll(`@${name}`, " "), text);
  return rest !== text && (rest.match(/[\p{L}\p{N}?？]+/gu) ?? []).every((word) => isAnd(word.toLowerCase()));
}
