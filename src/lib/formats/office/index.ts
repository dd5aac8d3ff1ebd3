// Reads Word, Excel, PowerPoint, OpenDocument, RTF and EPUB. The converter (anydoc) drops whatever is not plain text,
// such as a tracked change, so those things are first written into the document as text.

import { formatFromBytes, toMarkdownBytes } from "@firecrawl/anydoc";
import { explain } from "../../errors.ts";
import type { Phrase } from "../../language.ts";
import { type FileContent, unreadable } from "../content.ts";
import type { Conversion } from "../convert-job.ts";
import { startOf } from "../kinds.ts";
import { READ } from "../phrases.ts";
import { showSheets } from "../table-preview.ts";
import { asidesOfDoc, DOC_GAPS, markRtf, PPT_GAPS } from "./legacy.ts";
import { notShown, withBrackets } from "./marks.ts";
import { markOpenDocument } from "./open-document.ts";
import { Empty, Package, TooLarge } from "./package.ts";
import { markSlides } from "./slides.ts";
import { markWord } from "./word.ts";

const UNMARKED =
  "Only its plain text could be read: tracked changes and raised digits are not marked, and comments, page headers, " +
  "equations and pictures are not shown. If it is very long, a shorter part has more.";
const BINARY_GAPS =
  "In this format, raised digits are not marked, and any charts, pictures and text boxes are not shown.";

const MARKERS: Record<string, (file: Package) => string[]> = {
  docx: markWord,
  pptx: markSlides,
  odt: markOpenDocument,
  odp: markOpenDocument,
  epub: (file) => [...file.sizes.keys()].filter((path) => /\.(png|jpe?g|gif|svg)$/i.test(path)).map(() => "picture"),
};

export async function read(file: Conversion): Promise<FileContent> {
  const { text, notes } = await contentOf(file).catch((error: unknown) => {
    throw unreadable(refusalOf(error, file));
  });
  if (!text.trim()) throw unreadable(READ.noText());
  // The notes come first, since the model may see only the start of a long text.
  return { text: [...notes.map((note) => `[${note}]`), text].join("\n\n") };
}

async function contentOf({ data, scripts }: Conversion): Promise<{ text: string; notes: string[] }> {
  const format: string | null = formatFromBytes(data);
  const file = startOf(data, 2) === "PK" ? new Package(data) : undefined;
  if (format === "xlsx" || format === "ods") {
    const { readWorkbook } = await import("./workbook.ts");
    const isBinary = !file || file.main.endsWith(".bin");
    return { text: showSheets(await readWorkbook(data), scripts), notes: isBinary ? [BINARY_GAPS] : [] };
  }
  const marker = MARKERS[format ?? ""];
  if (file && marker) {
    try {
      const notes = notShown(marker(file));
      return { text: await markdownOf(file.pack()), notes };
    } catch (error) {
      if (error instanceof Empty) throw error;
      // Converts without marks: the converter can read parts that are too large for an XML tree, and some broken parts.
      return { text: await markdownOf(data), notes: [UNMARKED] };
    }
  }
  if (format === "rtf") {
    const marked = markRtf(data);
    return { text: await markdownOf(marked.data), notes: marked.notes };
  }
  const text = await markdownOf(data);
  return {
    text,
    notes: format === "doc" ? [DOC_GAPS, ...(await asidesOfDoc(data, text))] : format === "ppt" ? [PPT_GAPS] : [],
  };
}

const markdownOf = async (data: Uint8Array): Promise<string> => withBrackets(await toMarkdownBytes(data));

function refusalOf(error: unknown, { data }: Conversion): Phrase {
  if (error instanceof Empty) return READ.noText();
  const { code } = error as { code?: string };
  // Office wraps an encrypted file in its old container, under this name.
  const isWrapped = Buffer.from(data).includes("EncryptedPackage", 0, "utf16le");
  if (code === "encrypted" || isWrapped || /password|encrypt/i.test(explain(error))) return READ.encrypted();
  if (code === "resourceLimit" || error instanceof TooLarge) return READ.tooComplex();
  if (code !== "unsupported") return READ.damaged({ detail: explain(error) });
  return READ.misnamed();
}
