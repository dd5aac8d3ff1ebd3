// Writes into a .docx, as plain text, what the converter would drop or flatten.
import { aside, by, CLOSE, equationOf, lineOf, OPEN, type Shift, shiftText } from "./marks.ts";
import type { Package } from "./package.ts";
import {
  append,
  attribute,
  child,
  descendants,
  type Element,
  escaped,
  isInside,
  local,
  type Parent,
  parentOf,
  prepend,
  replace,
} from "./xml.ts";

const NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"';
const SHIFTS: Record<string, Shift> = { superscript: "^", subscript: "_" };
const CHANGES: Record<string, string> = {
  ins: "inserted",
  del: "deleted",
  moveTo: "moved here",
  moveFrom: "moved away",
};
const NOT_SHOWN: Record<string, string> = {
  pic: "picture",
  imagedata: "picture",
  object: "embedded object",
  altChunk: "embedded document",
};

const text = (words: string): string => `<t ${NAMESPACE} xml:space="preserve">${escaped(words)}</t>`;
const run = (words: string): string => `<r ${NAMESPACE}>${text(words)}</r>`;
const paragraph = (words: string): string => `<p ${NAMESPACE}>${run(words)}</p>`;
const isOn = (flag: Element | undefined): boolean => !!flag && !/^(0|false|off)$/.test(attribute(flag, "val") ?? "");

/** Returns a noun for each thing that cannot be shown. */
export function markWord(file: Package): string[] {
  const { main } = file;
  const trees = (...types: string[]): Parent[] => file.related(main, ...types).map((path) => file.tree(path));
  const byId = (type: string, name: string, id: string): Map<string | undefined, Element> =>
    new Map(trees(type).flatMap((tree) => descendants(tree, name).map((one) => [attribute(one, id), one])));
  const [styles, comments] = [byId("styles", "style", "styleId"), byId("comments", "comment", "id")];
  const parts = [...trees("comments", "header", "footer", "footnotes", "endnotes"), file.tree(main)];

  for (const part of parts) {
    markRuns(part, styles);
    markChanges(part);
    for (const reference of descendants(part, "commentReference")) {
      const comment = comments.get(attribute(reference, "id"));
      replace(reference, text(` ${aside(by("comment", attribute(comment, "author")), lineOf(comment))}`));
    }
  }
  const body = descendants(file.tree(main), "body")[0];
  const hasEvenPages = trees("settings").some((tree) => isOn(descendants(tree, "evenAndOddHeaders")[0]));
  if (body) prepend(body, marginsOf(file, body, hasEvenPages).map(paragraph).join(""));
  const unseen = parts
    .flatMap((part) => descendants(part, ...Object.keys(NOT_SHOWN)))
    .filter((element) => !isInside(element, "Fallback", "object"))
    .flatMap((element) => NOT_SHOWN[local(element.name)] ?? []);
  // The converter gives the figures of other charts as a table.
  return [...unseen, ...file.related(main, "chartEx").map(() => "chart")];
}

function markRuns(part: Parent, styles: Map<string | undefined, Element>): void {
  for (const name of ["oMathPara", "oMath"]) {
    for (const math of descendants(part, name)) replace(math, run(aside("equation", equationOf(math))));
  }
  for (const one of descendants(part, "r")) {
    const own = child(one, "rPr");
    const styled = child(styles.get(attribute(child(own, "rStyle"), "val")), "rPr");
    const property = (name: string): Element | undefined => child(own, name) ?? child(styled, name);
    const shift = SHIFTS[attribute(property("vertAlign"), "val") ?? ""];
    const words = child(one, "t") ?? child(one, "delText");
    if (words && shift) shiftText(words, shift);
    if (words && isOn(property("vanish"))) replace(one, run(aside("hidden text", lineOf(one))));
  }
  // The state of a form's older fields is a property, with no text.
  for (const field of descendants(part, "ffData")) {
    const [box, list, start] = [child(field, "checkBox"), child(field, "ddList"), parentOf(field)];
    const chosen = descendants(list, "listEntry")[Number(attribute(child(list, "result"), "val") ?? 0)];
    const state = box ? (isOn(child(box, "checked") ?? child(box, "default")) ? "☒" : "☐") : attribute(chosen, "val");
    const holder = start && parentOf(start);
    if (state && holder) prepend(holder, text(state));
  }
  for (const art of descendants(part, "textpath")) {
    if (art.attribs.string) replace(art, text(aside("watermark", art.attribs.string)));
  }
}

function markChanges(part: Parent): void {
  for (const gone of descendants(part, "delText")) gone.name = gone.name.replace("delText", "t");
  for (const gone of descendants(part, "delInstrText")) gone.name = gone.name.replace("delI", "i");
  for (const change of descendants(part, ...Object.keys(CHANGES))) {
    // An empty change marks a paragraph's end or a row, whose text is marked separately.
    if (lineOf(change)) {
      prepend(change, run(`${OPEN}${by(CHANGES[local(change.name)] ?? "", attribute(change, "author"))}: `));
      append(change, run(CLOSE));
    }
    replace(change);
  }
}

/** Each different header and footer that some page shows. Word also keeps those that are switched off. */
function marginsOf(file: Package, body: Element, hasEvenPages: boolean): string[] {
  const paths = new Map(file.relations(file.main).map(({ id, path }) => [id, path]));
  const hasFirstPages = descendants(body, "titlePg").some(isOn);
  const pages: Record<string, string | false> = {
    default: "page",
    first: hasFirstPages && "first page",
    even: hasEvenPages && "even page",
  };
  const lines = descendants(body, "headerReference", "footerReference").flatMap((reference) => {
    const page = pages[attribute(reference, "type") ?? "default"];
    const words = lineOf(file.tree(paths.get(attribute(reference, "id") ?? "") ?? ""));
    return page && words ? aside(`${page} ${local(reference.name).replace("Reference", "")}`, words) : [];
  });
  return [...new Set(lines)];
}
