// Writes into a .pptx, as plain text, what the converter would drop or flatten.
import { aside, by, equationOf, lineOf, shiftText } from "./marks.ts";
import { Empty, type Package } from "./package.ts";
import {
  append,
  attribute,
  child,
  descendants,
  escaped,
  isInside,
  local,
  type Parent,
  parentOf,
  prepend,
  replace,
} from "./xml.ts";

const SCHEMAS = "http://schemas.openxmlformats.org";
const NAMESPACES = `xmlns:p="${SCHEMAS}/presentationml/2006/main" xmlns:a="${SCHEMAS}/drawingml/2006/main"`;

const run = (words: string): string => `<a:r ${NAMESPACES}><a:t>${escaped(words)}</a:t></a:r>`;
const box = (words: string): string =>
  `<p:sp ${NAMESPACES}><p:txBody><a:p><a:pPr><a:buNone/></a:pPr>${run(words)}</a:p></p:txBody></p:sp>`;

/** Returns a noun for each thing that cannot be shown. */
export function markSlides(file: Package): string[] {
  const { main } = file;
  const paths = new Map(file.relations(main).map(({ id, path }) => [id, path]));
  const trees = (from: string, ...types: string[]): Parent[] =>
    file.related(from, ...types).map((path) => file.tree(path));
  const people = trees(main, "commentAuthors", "authors").flatMap((tree) => descendants(tree, "cmAuthor", "author"));
  const authors = new Map(people.map(({ attribs }) => [attribs.id, attribs.name]));

  const listed = descendants(descendants(file.tree(main), "sldIdLst")[0], "sldId");
  if (!listed.length) throw new Empty();
  return listed.flatMap(({ attribs }, index) => {
    file.release();
    const id = Object.entries(attribs).find(([name]) => name.endsWith(":id"))?.[1];
    const path = paths.get(id ?? "") ?? "";
    const slide = child(file.tree(path), "sld");
    const shapes = descendants(slide, "spTree")[0];
    if (!shapes) return [];
    const notes = trees(path, "notesSlide");
    for (const part of [shapes, ...notes]) markRuns(part);
    const isHidden = /^(0|false)$/.test(slide?.attribs.show ?? "");
    prepend(shapes, box(aside(`slide ${index + 1}${isHidden ? ", hidden" : ""}`)));
    for (const comment of trees(path, "comments").flatMap((tree) => descendants(tree, "cm", "reply"))) {
      const words = lineOf(child(comment, "text") ?? child(comment, "txBody"));
      append(shapes, box(aside(by("comment", authors.get(comment.attribs.authorId)), words)));
    }
    const isSpoken = (shape: Parent): boolean => (attribute(descendants(shape, "ph")[0], "type") ?? "body") === "body";
    if (notes.some((tree) => descendants(tree, "sp").some((shape) => isSpoken(shape) && lineOf(shape))))
      append(shapes, box(aside("speaker notes")));

    const unseen = descendants(shapes, "pic", "oleObj")
      .filter((element) => !isInside(element, "Fallback", "oleObj"))
      .map((element) => {
        if (local(element.name) === "oleObj") return "embedded object";
        return descendants(element, "videoFile", "audioFile").length ? "recording" : "picture";
      });
    return [...unseen, ...file.related(path, "chartEx").map(() => "chart")];
  });
}

function markRuns(part: Parent): void {
  // A shape with an equation comes twice, and the converter would take the copy that is a picture.
  for (const both of descendants(part, "AlternateContent")) {
    const choice = child(both, "Choice");
    if (!choice || !descendants(choice, "oMath").length) continue;
    for (const fallback of descendants(both, "Fallback")) replace(fallback, "");
    replace(choice);
    replace(both);
  }
  for (const math of descendants(part, "m")) {
    const [equation] = descendants(math, "oMathPara", "oMath");
    if (equation) replace(math, run(aside("equation", equationOf(equation))));
  }
  for (const style of descendants(part, "rPr")) {
    const height = Number.parseFloat(style.attribs.baseline ?? "");
    const words = child(parentOf(style), "t");
    if (height && words) shiftText(words, height > 0 ? "^" : "_");
  }
}
