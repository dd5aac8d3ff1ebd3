// Grids of cells as the bytes of a CSV file, TSV file or workbook.
import { extname } from "node:path";
import type { Cell, Sheet } from "../../../lib/formats/sheets.ts";

/** A column's width is taken from this many rows. */
const SAMPLE_ROWS = 100;
const EXCEL_CELL_CHARS = 32_767;

/** The name's ending chooses the format. The first row of each grid is its header. */
export async function writeSheets(fileName: string, sheets: Sheet[]): Promise<Uint8Array> {
  const ending = extname(fileName).toLowerCase();
  if (ending === ".xlsx") return writeWorkbook(sheets);
  if (ending !== ".csv" && ending !== ".tsv") throw new Error("A table's name must end in .csv, .tsv or .xlsx.");
  if (sheets.length > 1) throw new Error("Only .xlsx holds several sheets.");
  const { stringify } = await import("csv-stringify/sync");
  const text = stringify(sheets[0]?.grid ?? [], {
    // Without a byte order mark, Excel does not read the file as UTF-8.
    bom: true,
    delimiter: ending === ".tsv" ? "\t" : ",",
    quoted_match: /[,;\t\r]/,
    cast: { boolean: String, string: defused },
  });
  return Buffer.from(text);
}

/** Such as -1,200.50, -$5 or +3.1%. Other digits after a plus may be a phone number, which needs its plus. */
const SIGNED_FIGURE = /^(-\p{Sc}?\d[\d.,]*( ?[%\p{Sc}])?|\+\d[\d.,]* ?%)$/u;

/** A spreadsheet would run this text as a formula, unless an apostrophe leads. */
const defused = (text: string): string =>
  /^\s*[=+\-@＝＋－＠]/.test(text) && !SIGNED_FIGURE.test(text) ? `'${text}` : text;

async function writeWorkbook(sheets: Sheet[]): Promise<Uint8Array> {
  const { default: write } = await import("write-excel-file/node");
  const names = sheets.map(({ name }, index) => name ?? `Sheet${index + 1}`);
  if (new Set(names.map((name) => name.toLowerCase())).size < names.length)
    throw new Error("Two sheets' names differ only in letter case, which Excel refuses. Rename one.");
  const zip = await write(
    sheets.map(({ grid }, index) => {
      const [header = [], ...rows] = grid;
      const widthOf = (column: number): number =>
        Math.max(...grid.slice(0, SAMPLE_ROWS).map((row) => String(row[column] ?? "").length));
      return {
        sheet: names[index],
        stickyRowsCount: 1,
        columns: header.map((_, column) => ({ width: Math.min(Math.max(widthOf(column) + 2, 10), 60) })),
        data: [
          header.map((name) => ({ value: String(name ?? ""), fontWeight: "bold" as const })),
          ...rows.map((row) => row.map(excelCell)),
        ],
      };
    }),
  ).toBuffer();
  // The library dates each part, so the same rows would count as a changed file.
  const { unzipSync, zipSync } = await import("fflate");
  const parts = Object.entries(unzipSync(zip)).sort(([a], [b]) => (a < b ? -1 : 1));
  return zipSync(Object.fromEntries(parts), { mtime: new Date(2000, 0) });
}

/** ISO text becomes a date, which Excel can sort and filter. Any other text is stored as text, never as a formula. */
function excelCell(cell: Cell): Cell | { value: Date; format: string } {
  if (typeof cell !== "string") return cell;
  if (cell.length > EXCEL_CELL_CHARS)
    throw new Error(`A cell has over ${EXCEL_CELL_CHARS} characters, which Excel refuses. Shorten it, or write CSV.`);
  const [, day, time = "00:00:00"] = /^([12]\d{3}-\d\d-\d\d)(?:T(\d\d:\d\d:\d\d)(?:\.000Z)?)?$/.exec(cell) ?? [];
  const value = day && day >= "1900-03" ? new Date(`${day}T${time}Z`) : undefined;
  if (!day || !value?.toJSON()?.startsWith(day)) return cell;
  return { value, format: time === "00:00:00" ? "yyyy-mm-dd" : "yyyy-mm-dd hh:mm:ss" };
}
