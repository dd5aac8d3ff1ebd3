import { pipeline } from "node:stream/promises";
import { stringify } from "csv-stringify/sync";
import stringWidth from "string-width";
import { spellOut } from "../../util/text.ts";

export type Format = "table" | "json" | "csv";
type Cell = string | number | undefined;

/** Controls, and what is invisible or turns text around. Line breaks, tabs and the joiners of scripts and emoji pass. */
const UNSAFE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
/** A table's columns are as wide as the rows so far need. */
const ROWS_AT_ONCE = 500;

/** Text that a terminal only shows. The rest is spelled as in JSON, so JSON stays JSON. */
export const plain = (text: string): string => spellOut(text, UNSAFE);

/** Writes no faster than the reader reads, and ends quietly if it leaves, as `head` does. */
export async function print(text: AsyncIterable<string>): Promise<void> {
  await pipeline(text, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

export async function* jsonLines(records: AsyncIterable<object>): AsyncGenerator<string> {
  for await (const record of records) yield `${plain(JSON.stringify(record))}\n`;
}

/** A spreadsheet would take these for a number or a date, or find a formula behind the spaces. */
const NOT_TEXT = /^(\s|[\d.(][^a-df-z]*$)/i;

export async function* csv<T>(
  columns: string[],
  records: AsyncIterable<T>,
  cells: (one: T) => Cell[],
): AsyncGenerator<string> {
  const asText = (cell: Cell): Cell => (typeof cell === "string" ? plain(cell).replace(NOT_TEXT, "'$&") : cell);
  // Without the mark, Excel does not read UTF-8.
  yield stringify([columns], { bom: true });
  for await (const record of records) {
    yield stringify([cells(record).map(asText)], { escape_formulas: true, quoted_string: true });
  }
}

export async function* table<T>(
  columns: string[],
  records: AsyncIterable<T>,
  cells: (one: T) => Cell[],
): AsyncGenerator<string> {
  const widths = columns.map(() => 0);
  const rows = [columns.map((name) => name.toUpperCase())];
  function flush(): string {
    const measured = rows.splice(0).map((row) => row.map((text) => ({ text, width: stringWidth(text) })));
    for (const row of measured) for (const [n, { width }] of row.entries()) widths[n] = Math.max(widths[n] ?? 0, width);
    const padded = measured.map((row) => row.map(({ text, width }, n) => text + " ".repeat((widths[n] ?? 0) - width)));
    return padded.map((row) => `${row.join("  ").trimEnd()}\n`).join("");
  }
  for await (const record of records) {
    rows.push(cells(record).map((cell) => plain(String(cell ?? "")).replace(/[\n\t]+/g, " ")));
    if (rows.length === ROWS_AT_ONCE) yield flush();
  }
  yield flush();
}
