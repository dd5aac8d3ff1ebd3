import { pipeline } from "node:stream/promises";
import stringWidth from "string-width";
import { type Cell, plain } from "../../lib/csv.ts";

export { csv, plain } from "../../lib/csv.ts";

export type Format = "table" | "json" | "csv";

/** A table's columns are as wide as the rows so far need. */
const ROWS_AT_ONCE = 500;

/** Writes no faster than the reader reads, and ends quietly if it leaves, as `head` does. */
export async function print(text: AsyncIterable<string>): Promise<void> {
  await pipeline(text, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

export async function* jsonLines(records: AsyncIterable<object>): AsyncGenerator<string> {
  for await (const record of records) yield `${plain(JSON.stringify(record))}\n`;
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
