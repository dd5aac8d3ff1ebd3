// What can be added to the converter's text of a .doc, .ppt or RTF file, and what the model is told it may lack.
import { clip, oneLine } from "../../text.ts";
import { CLOSE, OPEN } from "./marks.ts";

export const PPT_GAPS =
  "In this old format, slide numbers, hidden slides and raised digits are not marked (10⁵ reads 105), and comments, " +
  "equations, charts and pictures are not shown. A copy saved as .pptx has more.";

export const DOC_GAPS =
  "In this old format, tracked changes and raised digits are not marked (deleted text stays, and 10⁵ reads 105), and " +
  "equations, charts and pictures are not shown. A copy saved as .docx has more.";

const lettersOf = (text: string): string => text.replace(/\[\^\w+\]|\]\([^)]*\)|<\w+[^>]*>|[^\p{L}\d]/gu, "");

/** What a second reader finds beyond the converter's `markdown`. It also leaves out tracked deletions. */
export async function asidesOfDoc(data: Uint8Array, markdown: string): Promise<string[]> {
  const { default: WordExtractor } = await import("word-extractor");
  const doc = await new WordExtractor().extract(Buffer.from(data)).catch(() => undefined);
  if (!doc) return ["Its page headers, comments and text boxes could not be read."];
  const letters = lettersOf(markdown);
  const changed = doc
    .getBody()
    .split(/[\n\t]/)
    .filter((line) => !letters.includes(lettersOf(line)));
  const asides = {
    "passages as they read with any tracked changes accepted": clip(changed.join(" … "), 5000),
    "page header": doc.getHeaders({ includeFooters: false }),
    "page footer": doc.getFooters(),
    comments: doc.getAnnotations(),
    "text boxes": doc.getTextboxes(),
  };
  return Object.entries(asides).flatMap(([label, text]) => (text.trim() ? `${label}: ${oneLine(text)}` : []));
}

const RTF_FEATURES = {
  comments: /\\annotation\b/,
  "page headers and footers": /\\(head|foot)er[lrf]?\b/,
  equations: /\\mmath\b/,
  "pictures and objects": /\\(pict|object)\b/,
};

/** Marks raised figures and tracked changes, each of which is a group in braces. */
export function markRtf(data: Uint8Array): { data: Uint8Array; notes: string[] } {
  const rtf = Buffer.from(data).toString("latin1");
  const gaps = Object.entries(RTF_FEATURES).flatMap(([name, pattern]) => (pattern.test(rtf) ? name : []));
  const marked = rtf
    .replace(/(?<!\\)\\super(?:\s*\\[a-z]+-?\d*){0,30}\s+(?=[-+]?\d)/g, "$&^")
    .replace(/(?<!\\)\{(?:[^{}\\]|\\.)*\}/gs, (group) => {
      const label = /\\deleted\b/.test(group) ? "deleted" : /\\revised\b/.test(group) && "inserted";
      return label ? `{\\uc0\\u${OPEN.charCodeAt(0)} ${label}: }${group}{\\uc0\\u${CLOSE.charCodeAt(0)} }` : group;
    });
  return {
    data: Buffer.from(marked, "latin1"),
    notes: gaps.length ? [`Not shown: ${gaps.join(", ")}. A copy saved as .docx has more.`] : [],
  };
}
