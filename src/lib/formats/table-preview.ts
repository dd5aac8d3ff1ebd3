// Tables for a model to read: a small one whole, and a large one as its shape and first rows.
import { stringify } from "csv-stringify/sync";
import { plainText } from "../plain-text.ts";
import { clip } from "../text.ts";
import type { FileContent } from "./content.ts";
import type { Conversion } from "./convert-job.ts";
import { LARGE_TABLE } from "./kinds.ts";
import { type Cell, readSheets, rounded, type Sheet, withUnit } from "./sheets.ts";
import { type Table, tableOf } from "./tables.ts";

const FIRST_ROWS = 10;
/** One stray cell far to the right should not lengthen every row. */
const PADDED_COLUMNS = 50;
const CELL_CHARS = 100;
/** The limit for a sheet's first rows, and for its column names. A sheet within this is always shown whole. */
const SHOWN_CHARS = 2500;
/** Of a text file, only about this much is parsed. The other rows are counted. */
const SAMPLE_CHARS = 250_000;
const ADVICE =
  "Only first rows are shown. For anything about the rest, use code__run: `await files.table(path, sheet?)` gives every row.";

const asCsv = (rows: Cell[][]): string => stringify(rows, { cast: { boolean: String } });

const hasContent = (row: Cell[]): boolean => row.some((cell) => cell !== null);

/** A whole sheet as CSV. Dropping empty rows changes cell addresses, so notes and marks go inside their cells. */
function wholeOf({ grid, units, asides = [], hiddenRows = [], notes = [] }: Sheet): string {
  const rows = grid.map((cells, row) => cells.map((cell, column) => withUnit(cell, units?.[row]?.[column])));
  for (const { row, column, text } of asides) {
    const cells = rows[row] ?? [];
    cells[column] = `${cells[column] ?? ""} ${text}`.trim();
  }
  for (const row of hiddenRows) rows[row]?.splice(0, 1, `[hidden row] ${rows[row][0] ?? ""}`.trim());
  const width = Math.min(
    rows.reduce((most, cells) => Math.max(most, cells.length), 0),
    PADDED_COLUMNS,
  );
  const full = rows
    .filter((cells) => cells.length)
    .map((cells) => Array.from({ length: Math.max(cells.length, width) }, (_, column) => cells[column] ?? null));
  return [asCsv(full.filter(hasContent)).trimEnd(), ...notes.map((note) => `[${note}]`)].join("\n").trim();
}

/** About the length of `wholeOf`, without writing it. */
const charsIn = ({ grid, asides = [] }: Sheet): number =>
  grid.filter(hasContent).reduce((sum, row) => sum + row.join().length + 1, 0) +
  asides.reduce((sum, { text }) => sum + text.length, 0);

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
  const section = ({ name, hidden }: Sheet, text: string): string =>
    name === undefined ? text : `[sheet ${JSON.stringify(name)}${hidden ? ", hidden" : ""}]\n${text || "(empty)"}`;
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
