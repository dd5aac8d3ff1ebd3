// Writes into an OpenDocument file, as plain text, what the converter would drop or flatten.
import { posix } from "node:path";
import { aside, by, CLOSE, lineOf, OPEN, shiftText } from "./marks.ts";
import type { Package } from "./package.ts";
import {
  append,
  attribute,
  child,
  children,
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

const CONTENT = "content.xml";
const NAMESPACES = ["text", "drawing", "presentation"]
  .map((name) => `xmlns:${name}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`)
  .join(" ");

const span = (words: string): string => `<text:span ${NAMESPACES}>${escaped(words)}</text:span>`;
const paragraph = (words: string): string => `<text:p ${NAMESPACES}>${escaped(words)}</text:p>`;
const box = (words: string, attributes = ""): string =>
  `<drawing:frame ${NAMESPACES} ${attributes}><drawing:text-box>${paragraph(words)}</drawing:text-box></drawing:frame>`;
const authorOf = (element: Element | undefined): string => lineOf(descendants(element, "creator")[0]);

/** Looks up a property of an element's style. */
function stylesOf(...trees: Parent[]): (element: Element, property: string) => string | undefined {
  const styles = new Map(
    trees.flatMap((tree) => descendants(tree, "style")).map((one) => [attribute(one, "name"), one]),
  );
  return (element, property) => {
    const own = styles.get(attribute(element, "style-name") ?? "");
    const inherited = styles.get(attribute(own, "parent-style-name") ?? "");
    return [...children(own), ...children(inherited)].map((set) => attribute(set, property)).find(Boolean);
  };
}

export function markShifts(file: Package): void {
  const styleOf = stylesOf(file.tree("styles.xml"), file.tree(CONTENT));
  for (const one of descendants(file.tree(CONTENT), "span")) {
    const position = styleOf(one, "text-position") ?? "";
    const height = Number.parseFloat(position.replace("super", "1").replace("sub", "-1"));
    if (height && !descendants(one, "note").length) shiftText(one, height > 0 ? "^" : "_");
  }
}

/** Returns a noun for each thing that cannot be shown. */
export function markOpenDocument(file: Package): string[] {
  const [content, styles] = [file.tree(CONTENT), file.tree("styles.xml")];
  const styleOf = stylesOf(styles, content);
  markShifts(file);
  markChanges(content);
  for (const one of descendants(content, "span")) {
    if (styleOf(one, "display") === "none" && lineOf(one)) replace(one, span(aside("hidden text", lineOf(one))));
  }
  for (const note of descendants(content, "annotation")) {
    const words = aside(by("comment", authorOf(note)), lineOf(note));
    replace(note, isInside(note, "p", "h") ? span(` ${words}`) : box(words));
  }
  const unseen = descendants(content, "frame").flatMap((frame) => markFrame(file, frame));

  descendants(child(descendants(content, "body")[0], "presentation"), "page").forEach((page, index) => {
    const label = aside(`slide ${index + 1}${styleOf(page, "visibility") === "hidden" ? ", hidden" : ""}`);
    // The converter moves a slide's titles to its top, so a plain label would follow them.
    prepend(page, box(label, 'presentation:class="title"'));
    if (lineOf(child(page, "notes"))) append(page, box(aside("speaker notes")));
  });
  const margins = descendants(styles, "master-page")
    .flatMap(children)
    .filter((margin) => /^(head|foot)er/.test(local(margin.name)) && attribute(margin, "display") !== "false")
    .flatMap((margin) => (lineOf(margin) ? aside(`page ${local(margin.name).slice(0, 6)}`, lineOf(margin)) : []));
  const text = child(descendants(content, "body")[0], "text");
  if (text) prepend(text, [...new Set(margins)].map(paragraph).join(""));
  return unseen;
}

/** Deleted text is kept in a list at the top, and the body has only a mark where it stood. */
function markChanges(content: Parent): void {
  const changes = new Map(
    descendants(content, "changed-region").map((one) => [attribute(one, "id"), children(one)[0]]),
  );
  for (const mark of descendants(content, "change", "change-start", "change-end")) {
    const change = changes.get(attribute(mark, "change-id"));
    if (!change || local(change.name) === "format-change") continue;
    const label = by(local(change.name) === "deletion" ? "deleted" : "inserted", authorOf(change));
    const words =
      { "change-start": `${OPEN}${label}: `, "change-end": CLOSE }[local(mark.name)] ?? aside(label, lineOf(change));
    replace(mark, isInside(mark, "p", "h") ? span(words) : paragraph(words));
  }
  for (const list of descendants(content, "tracked-changes")) replace(list, "");
}

/** An equation becomes its source text. A frame's first child is what it shows, and a later one only a preview. */
function markFrame(file: Package, frame: Element): string[] {
  const [shown] = children(frame);
  const kind = local(shown?.name ?? "");
  if (kind !== "object")
    return { image: ["picture"], "object-ole": ["embedded object"], plugin: ["recording"] }[kind] ?? [];
  const object = file.tree(posix.join(attribute(shown, "href") ?? "missing", CONTENT));
  const math = child(object, "math");
  if (!math) return [descendants(object, "chart").length ? "chart" : "embedded object"];
  const words = aside("equation", lineOf(descendants(math, "annotation")[0] ?? math));
  replace(frame, local(parentOf(frame)?.name ?? "") === "page" ? box(words) : span(words));
  return [];
}
