// Tables for a model to read: a small one whole, and a large one as its shape and first rows.
import { stringify } from "csv-stringify/sync";
import { plainText } from "../plain-text.ts";
import { clip } from "../text.ts";
import type { FileContent } from "./content.ts";
import type { Conversion } from "./convert-job.ts";
import { LARGE_TABLE } from "./kinds.ts";
import { type Cell, readSheets, type Sheet } from "./sheets.ts";
import { type Table, tableOf } from "./tables.ts";

const FIRST_ROWS = 10;
const CELL_CHARS = 100;
/** Of a sheet's first rows, and of its column names. A sheet that is no longer than this is always shown whole. */
const SHOWN_CHARS = 2500;
/** Of a text file, only about this much is parsed. The other rows are counted. */
const SAMPLE_CHARS = 250_000;
const ADVICE =
  "Only first rows are shown. For anything about the rest, use code__run: `await files.table(path, sheet?)` gives every row.";

export const asCsv = (rows: Cell[][]): string => stringify(rows, { cast: { boolean: String } });

const hasContent = (row: Cell[]): boolean => row.some((cell) => cell !== null);

/** Without the digits that binary fractions add: a spreadsheet shows 0.1 + 0.2 as 0.3. */
const rounded = (cell: Cell): Cell =>
  typeof cell === "number" && !Number.isInteger(cell) ? Number(cell.toPrecision(15)) : cell;

const wholeOf = ({ grid }: Sheet): string => asCsv(grid.filter(hasContent).map((row) => row.map(rounded))).trimEnd();

/** About the length of `wholeOf`, without writing it. */
const charsIn = ({ grid }: Sheet): number =>
  grid.filter(hasContent).reduce((sum, row) => sum + row.join().length + 1, 0);

export const isLarge = (sheet: Sheet): boolean => charsIn(sheet) > LARGE_TABLE;

function shapeOf({ columns, rows, notes }: Table, count = `${rows.length}`): string {
  const short = (cell: Cell): Cell => (typeof cell === "string" ? clip(cell, CELL_CHARS) : rounded(cell));
  const first = rows.slice(0, FIRST_ROWS).map((row) => row.map(short));
  const lines = [asCsv([columns]), asCsv(first), notes.join("\n")].map((text) => clip(text.trimEnd(), SHOWN_CHARS));
  return [`A table of ${count} rows and ${columns.length} columns, which begins:`, ...lines].join("\n").trimEnd();
}

/** Every sheet is named before the text gets long. Without `scripts`, the large ones follow in full. */
export function showSheets(sheets: Sheet[], scripts = false): string {
  const sizes = sheets.map(charsIn);
  const fits = sizes.reduce((sum, size) => sum + size, 0) <= LARGE_TABLE;
  const large = fits ? [] : sheets.filter((_, index) => (sizes[index] ?? 0) > SHOWN_CHARS);
  const section = ({ name }: Sheet, text: string): string =>
    name === undefined ? text : `[sheet ${JSON.stringify(name)}]\n${text || "(empty)"}`;
  const shown = sheets.map((sheet) => section(sheet, large.includes(sheet) ? shapeOf(tableOf(sheet)) : wholeOf(sheet)));
  if (!large.length) return shown.join("\n\n");
  if (scripts) return [ADVICE, ...shown].join("\n\n");
  return [...shown, "In full:", ...large.map((sheet) => section(sheet, wholeOf(sheet)))].join("\n\n");
}

/** A large CSV or TSV file, for an agent that can run scripts. */
export async function read({ data }: Conversion): Promise<FileContent> {
  const text = await plainText(data);
  if (text === undefined) throw new Error("It is not text.");
  let end = 0;
  let uncounted = 0;
  // A row ends at a line break outside quotes.
  for (const { 0: row, index } of text.matchAll(/(?:[^"\r\n]+|(?<=^|[,;|\t"\r\n] ?)"[^"]*"|")+/g)) {
    if (index < SAMPLE_CHARS) end = index + row.length;
    else if (/[^\s,;|"]/.test(row)) uncounted++;
  }
  const tables = (await readSheets(Buffer.from(text.slice(0, end)))).map((sheet) => tableOf(sheet));
  const shapes = tables.map((table) =>
    shapeOf(table, uncounted ? `about ${table.rows.length + uncounted}` : undefined),
  );
  return { text: [ADVICE, ...shapes].join("\n\n") };
}
