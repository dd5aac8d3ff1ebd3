// Word, Excel, PowerPoint, OpenDocument, RTF and EPUB.
import { parse } from "node:path";
import { type Block, formatFromBytes, type Inline, toDocument, toMarkdownBytes } from "@firecrawl/anydoc";
import { explain } from "../errors.ts";
import { MB } from "../limits.ts";
import type { FileContent } from "./content.ts";
import type { Conversion } from "./convert-job.ts";
import { startOf } from "./kinds.ts";
import { asCsv, isLarge, showSheets } from "./preview.ts";
import { readSheets, type Sheet } from "./sheets.ts";

const ENCRYPTED = "It is encrypted with a password. Send a copy without one.";
const TOO_MUCH = "It is too complex, or unpacks to too much. Export the part that matters.";
const PART_BYTES = 200 * MB;
const ZIP = { end: "PK\x05\x06", entry: "PK\x01\x02" };

/** By the archive's own directory. One that lies is stopped later, by the limit on memory. */
function hasHugePart(data: Uint8Array): boolean {
  const zip = Buffer.from(data.buffer, data.byteOffset, data.length);
  const end = zip.lastIndexOf(ZIP.end);
  if (end < 0 || end + 20 > zip.length) return false;
  let at = zip.readUInt32LE(end + 16);
  while (at + 46 <= end && zip.toString("latin1", at, at + 4) === ZIP.entry) {
    const bytes = zip.readUInt32LE(at + 24);
    // The highest value only says that the size is written elsewhere.
    if (bytes > PART_BYTES && bytes !== 0xffffffff) return true;
    at += 46 + zip.readUInt16LE(at + 28) + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return false;
}

export async function read(file: Conversion): Promise<FileContent> {
  if (hasHugePart(file.data)) throw new Error(TOO_MUCH);
  const content = await contentOf(file).catch((error: unknown) => {
    throw new Error(refusalOf(error, file));
  });
  if (content.text.trim()) return content;
  throw new Error("It holds no text. If it holds pictures or scans, send those by themselves.");
}

async function contentOf({ name, data, scripts }: Conversion): Promise<FileContent> {
  const format: string | null = formatFromBytes(data);
  if (format !== "xlsx" && format !== "ods") return { text: await toMarkdownBytes(data) };
  // The reader that scripts use, so that the model sees the names and values that they will get.
  const readable = format === "xlsx" && (await readSheets(data).catch(() => undefined));
  if (readable) return { text: showSheets(readable, scripts) };

  // Scripts cannot open .xls, .xlsb or .ods, so they get each large sheet as a CSV file.
  const sheets = sheetsIn((await toDocument(data)).blocks);
  const large = scripts ? sheets.filter(isLarge) : [];
  const parts = large.map((sheet) => ({
    name: `${sheet.name ?? parse(name).name}.csv`,
    data: Buffer.from(asCsv(sheet.grid)),
  }));
  const small = sheets.filter((sheet) => !large.includes(sheet));
  return { text: showSheets(small) || (parts.length ? "(a workbook)" : ""), parts };
}

const textOf = ({ text, content = [] }: Block | Inline): string => text ?? content.map(textOf).join("");

/** Each sheet is a table, under a heading with its name if there are several. */
const sheetsIn = (blocks: Block[]): Sheet[] =>
  blocks.flatMap(({ table }, index) => {
    if (!table) return [];
    const above = blocks[index - 1];
    const grid = table.grid.map((row) => row.map(({ cell }) => cell?.blocks.map(textOf).join("\n") || null));
    return { name: above?.level ? textOf(above) : undefined, grid };
  });

function refusalOf(error: unknown, { name, data }: Conversion): string {
  const { code } = error as { code?: string };
  const isZip = startOf(data, 2) === "PK";
  // Office wraps an encrypted file in its old container, under this name.
  if (code === "encrypted" || Buffer.from(data).includes("EncryptedPackage", 0, "utf16le")) return ENCRYPTED;
  if (code === "resourceLimit") return TOO_MUCH;
  if (/\.msg$/i.test(name)) return "It is in Outlook's own format. Save the e-mail as .eml or PDF.";
  if (code !== "unsupported") return `It is damaged (${explain(error)}). Save it again, or export it as PDF.`;
  if (isZip && !/\.(doc|xls|ppt|od|epub)\w?$/i.test(name))
    return "It is an archive, or a document of an unknown kind. Send the files in it, or export it as PDF.";
  return "It is damaged, or is not what its name says. Save it again, or export it as PDF.";
}
