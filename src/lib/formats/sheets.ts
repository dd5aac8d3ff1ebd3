import { explain } from "../errors.ts";
import { startOf } from "./kinds.ts";

/** A date is ISO text, and an empty cell is null. */
export type Cell = string | number | boolean | null;

export interface Sheet {
  /** Only a workbook's sheets have names. */
  name?: string;
  /** The delimiter of a text file. */
  separator?: string;
  /** Includes empty rows, so that a row's index matches its number in a spreadsheet. */
  grid: Cell[][];
  hidden?: boolean;
  /** Indexes into `grid`, as are all rows and columns below. */
  hiddenRows?: number[];
  /** What a number's format shows beside it, such as `%` or `EUR`, by row and column. */
  units?: (string | undefined)[][];
  /** Cells' notes and links. */
  asides?: { row: number; column: number; text: string }[];
  /** The tables that the author defined. Each begins with its header. */
  ranges?: { ref: string; top: number; bottom: number; left: number; right: number; hasTotals: boolean }[];
  /** Sentences on what the grid does not show. */
  notes?: string[];
}

/** Without the digits that binary fractions add: a spreadsheet shows 0.1 + 0.2 as 0.3. */
export const rounded = (cell: Cell): Cell =>
  typeof cell === "number" && !Number.isInteger(cell) ? Number(cell.toPrecision(15)) : cell;

export function withUnit(cell: Cell, unit: string | undefined): Cell {
  if (typeof cell !== "number" || !unit) return rounded(cell);
  return unit === "%" ? `${rounded(cell * 100)}%` : `${rounded(cell)} ${unit}`;
}

/** The delimiter that is least likely in ordinary text comes first, and wins a tie. */
const SEPARATORS = ["\t", ";", "|", ","];
const SAMPLE_ROWS = 100;
const KNOWN_CELLS = 20_000;
/** Some applications export a page under the name .xls. */
const OTHER_FORMAT = /^\s*(<(!doctype|html|head|meta|table|\?xml)\b|MIME-Version:|%PDF-|\[\s*[{[]|\{\s*")/i;

/** The most frequent number. In a tie, the larger wins. */
export function mode(numbers: number[]): number {
  const times = (number: number): number => numbers.filter((other) => other === number).length;
  return [...new Set(numbers)].sort((a, b) => times(b) - times(a) || b - a)[0] ?? 0;
}

/** Finds the format from the content, since names are often wrong. `encoding` is for text with no byte order mark. */
export async function readSheets(data: Uint8Array, encoding?: string): Promise<Sheet[]> {
  if (["PK\x03\x04", "\xd0\xcf\x11\xe0"].includes(startOf(data, 4))) return readWorkbook(data);
  const { legacyHookDecode } = await import("@exodus/bytes/encoding.js");
  const text = legacyHookDecode(data, encoding);
  if (text.slice(0, 1000).split("\0").length > 4)
    throw new Error('It is not CSV, TSV or a workbook, or is UTF-16 with no byte order mark. Save it as "CSV UTF-8".');
  if (OTHER_FORMAT.test(text))
    throw new Error("It is HTML, XML, JSON or PDF. Parse its text from files.read, or have it saved as .xlsx or CSV.");
  return [await readText(text.replaceAll("\0", ""))];
}

async function readWorkbook(data: Uint8Array): Promise<Sheet[]> {
  const workbook = await import("./office/workbook.ts");
  const { TooLarge } = await import("./office/package.ts");
  return workbook.readWorkbook(data).catch((error: unknown) => {
    if (error instanceof TooLarge) throw new Error("It unpacks to too much. Have the rows that matter saved as CSV.");
    throw new Error(`It is damaged, has a password or is no workbook (${explain(error)}). Save it as .xlsx or CSV.`);
  });
}

async function readText(whole: string): Promise<Sheet> {
  const { parse } = await import("csv-parse/sync");
  const [hint = "", stated] = /^"?sep=(.)"?[,;\t]*(?:\r\n?|\n)/i.exec(whole) ?? [];
  const text = whole.slice(hint.length).replace(/\r\n?/g, "\n");
  const split = (text: string, delimiter: string, more = {}): Cell[][] =>
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: true,
      ltrim: delimiter !== "\t",
      ...more,
    });

  const trials = (stated ? [stated] : SEPARATORS).map((separator) => {
    const options = { to: SAMPLE_ROWS, skip_empty_lines: true, skip_records_with_error: true };
    return { separator, ...fitOf(split(text.slice(0, 200_000), separator, options), separator) };
  });
  const best = trials.reduce((best, trial) => ((trial.run - best.run || trial.rows - best.rows) > 0 ? trial : best));
  // NULs were removed, so NUL as the delimiter keeps each line as one cell.
  const { separator, width } = best.run || stated ? best : { separator: "\0", width: 1 };
  const cellsOf = cellReader();
  // Many programs quote every cell. If none of them needs it, the parser is not needed either.
  const mark = `\\u{${separator.charCodeAt(0).toString(16)}}`;
  const bare = text.replace(new RegExp(`(?<![^${mark}\\n])"([^"${mark}\\n]*)"(?![^${mark}\\n])`, "gu"), "$1");
  try {
    // The parser is slow, and many times slower on rows that are not as wide as the first, which may be a title.
    const grid = bare.includes('"')
      ? split(`${separator.repeat(Math.max(width - 1, 0))}\n${text}`, separator, { on_record: cellsOf }).slice(1)
      : bare.split("\n").map((line) => cellsOf(line.split(separator)));
    return { separator, grid };
  } catch (error) {
    const row = (error as { records?: number }).records;
    throw new Error(`A quotation mark in row ${row} is not closed where its cell ends. Close it, or write it twice.`);
  }
}

/** Dates, names and small numbers repeat, and a large table takes half the memory if each is held once. */
function cellReader(): (row: string[]) => Cell[] {
  const known = new Map<string, Cell>();
  function cellOf(text: string): Cell {
    // Exports write ="007" to keep Excel from dropping the zeros.
    const cell = (text[0] === "=" ? text.replace(/^="([^"]*)"$/, "$1") : text).trim() || null;
    if (known.size < KNOWN_CELLS) known.set(text, cell);
    return cell;
  }
  return (row) => row.map((text) => known.get(text) ?? cellOf(text));
}

/**
 * Scores a delimiter. `run` is the most consecutive rows that it splits, and `rows` is how many it splits into the
 * usual `width`. In a file with semicolons, commas may split every title and figure, but not the header.
 */
function fitOf(sample: Cell[][], separator: string): { run: number; rows: number; width: number } {
  const width = mode(sample.map((row) => row.length).filter((length) => length > 1));
  const top = sample.findIndex((row) => row.length > 1);
  const parted = sample.filter((row) => row.length > 1);
  const isStray = parted.length * 2 <= sample.length - top || (top > 0 && parted.length === 1);
  const isDecimal = separator === "," && top > 0 && parted.every((row) => /^-?[\d. ]+,\d+$/.test(row.join()));
  if (isStray || isDecimal) return { run: 0, rows: 0, width };
  const breaks = [-1, ...sample.flatMap((row, index) => (row.length > 1 ? [] : index)), sample.length];
  const run = Math.max(...breaks.map((at, n) => (breaks[n + 1] ?? at) - at - 1));
  return { run, rows: parted.filter((row) => row.length === width).length, width };
}
