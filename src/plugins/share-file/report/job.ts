// Runs in a process of its own, and opens no file of the workspace: it asks the bot for each picture.
import { clip, oneLine } from "../../../lib/text.ts";
import { spansIn, textOf } from "./document.ts";
import { layOut } from "./layout.ts";
import { readMarkdown } from "./markdown.ts";
import { addPictures } from "./pictures.ts";

const WRITERS = { docx: () => import("./docx.ts"), pdf: () => import("./pdf.ts") };
export type Format = keyof typeof WRITERS;

export interface Written {
  data: Uint8Array;
  /** The report's text and link addresses. */
  text: string;
  /** The addresses of the pictures that were left out. */
  outside: string[];
}

export default async function writeReport(
  { markdown, format, name }: { markdown: string; format: Format; name: string },
  ask: (source: unknown) => Promise<Uint8Array | undefined>,
): Promise<Written> {
  const blocks = readMarkdown(markdown);
  const spans = blocks.flatMap(spansIn);
  if (!spans.length) throw new Error("It has no text. Write the report into it first.");
  if (
    /<\/table>/i.test(
      textOf(blocks.flatMap((block) => (block.kind === "paragraph" ? block.spans : [])).filter(({ code }) => !code)),
    )
  )
    throw new Error("It has an HTML table. Write that as a Markdown table, with | between the cells.");
  const { pictures, outside } = await addPictures(spans, ask);
  const heading = blocks.find((block) => block.kind === "heading");
  const title = clip(oneLine(heading ? textOf(heading.spans) : name), 200);
  const text = textOf(spans);
  const { write } = await WRITERS[format]();
  const data = await write({ title, text, sections: layOut(blocks), pictures });
  return { data, text: [text, ...spans.flatMap(({ link }) => link ?? [])].join("\n"), outside };
}
