// How comments, raised digits, equations and the like are written as text for the model, in every office format.

import { DomUtils } from "htmlparser2";
import { oneLine } from "../../text.ts";
import { children, type Element, local, type Parent } from "./xml.ts";

/** Placeholders for brackets, which the Markdown converter would escape. Unicode reserves them for such uses. */
export const OPEN = "\ufdd0";
export const CLOSE = "\ufdd1";

export const withBrackets = (text: string): string => text.replaceAll(OPEN, "[").replaceAll(CLOSE, "]");

export const by = (what: string, author: string | undefined): string => (author ? `${what} by ${author}` : what);

export const aside = (label: string, text?: string): string =>
  `${OPEN}${label}${text === undefined ? "" : `: ${text}`}${CLOSE}`;

const PLAIN = "0123456789+-−()";
const SHIFTED = { "^": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾", _: "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎" };

export type Shift = keyof typeof SHIFTED;

/** Raised or lowered text. Left plain, 10⁵ would read as 105. */
function shifted(text: string, shift: Shift): string {
  return text.replace(/\S(.*\S)?/s, (word) => {
    if (/^(st|nd|rd|th|[^\p{L}\d+\-−()]+)$/u.test(word)) return word;
    const letters = [...word].map((letter) => SHIFTED[shift][PLAIN.indexOf(letter)]);
    return letters.every(Boolean) ? letters.join("") : `${shift}(${word})`;
  });
}

export function shiftText(element: Element, shift: Shift): void {
  for (const node of DomUtils.filter(DomUtils.isText, element).filter(DomUtils.isText))
    node.data = shifted(node.data, shift);
}

/** Skipped elements: copies for older programs, field codes, positions, and a comment's author and date. */
const UNREAD = ["Fallback", "instrText", "posOffset", "align", "pctWidth", "pctHeight", "rPh", "creator", "date"];
const SPACED = ["p", "h", "tab", "br", "s", "line-break"];

/** The text of a short part, such as a comment, on one line. */
export function lineOf(parent: Parent | undefined): string {
  const textOf = (parent: Parent): string =>
    parent.children
      .map((node) => {
        if (!DomUtils.isTag(node)) return DomUtils.isText(node) ? node.data : "";
        if (UNREAD.includes(local(node.name)) || /initials/.test(node.name)) return "";
        return SPACED.includes(local(node.name)) ? `${textOf(node)} ` : textOf(node);
      })
      .join("");
  return parent ? oneLine(textOf(parent)) : "";
}

/** An Office equation as one line, such as `(a+b)/(2)`. */
export function equationOf(element: Element | undefined): string {
  if (!element) return "";
  const parts = children(element);
  const named = (name: string): Element[] => parts.filter((part) => local(part.name) === name);
  const of = (name: string): string => equationOf(named(name)[0]);
  const script = (mark: string, name: string): string => (of(name) ? `${mark}(${of(name)})` : "");
  const kind = local(element.name);
  const sign = (name: string, usual: string): string =>
    Object.values(children(named(`${kind}Pr`)[0]).find((one) => local(one.name) === name)?.attribs ?? [usual]).join("");
  const scripts = (): string => script("_", "sub") + script("^", "sup");
  switch (kind) {
    case "t":
      return DomUtils.textContent(element);
    case "del":
      return "";
    case "f":
      return `(${of("num")})${sign("type", "") === "noBar" ? " over " : "/"}(${of("den")})`;
    case "sSup":
    case "sSub":
    case "sSubSup":
      return of("e") + scripts();
    case "sPre":
      return scripts() + of("e");
    case "rad":
      return of("deg") ? `(${of("e")})^(1/${of("deg")})` : `√(${of("e")})`;
    case "nary":
      return `${sign("chr", "∫")}${scripts()} ${of("e")}`;
    case "d":
      return sign("begChr", "(") + named("e").map(equationOf).join(sign("sepChr", "|")) + sign("endChr", ")");
    case "func":
      return `${of("fName")} ${of("e")}`;
    case "limLow":
      return of("e") + script("_", "lim");
    case "limUpp":
      return of("e") + script("^", "lim");
    case "acc":
      return of("e") + sign("chr", "\u0302");
    case "bar":
      return `bar(${of("e")})`;
    case "mr":
      return named("e").map(equationOf).join(", ");
    case "m":
    case "eqArr":
    case "oMathPara":
      return parts.map(equationOf).filter(Boolean).join("; ");
    default:
      return parts.map(equationOf).join("");
  }
}

/** One line that counts what the model cannot see. `things` has a noun, such as "picture", for each item. */
export function notShown(things: string[]): string[] {
  const counted = [...new Set(things)].map((thing) => {
    const count = things.filter((other) => other === thing).length;
    return `${count} ${thing}${count > 1 ? "s" : ""}`;
  });
  return counted.length ? [`Not shown: ${counted.join(", ")}.`] : [];
}
