// Text and CSV output in which nothing acts as a terminal's control code or a spreadsheet's formula.
import { stringify } from "csv-stringify/sync";
import { spellOut } from "./text.ts";

/** A spreadsheet may convert a `date` cell to a date. Any other text is kept as text. */
export type Cell = string | number | { date: string } | undefined;

/** Control, invisible and direction-changing characters, except line breaks, tabs and zero-width joiners. */
const UNSAFE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Escapes unsafe characters as `\uXXXX`, so JSON text stays valid JSON. */
export const plain = (text: string): string => spellOut(text, UNSAFE);

/** A spreadsheet would take these for a number or a date, or find a formula behind the spaces. */
const NOT_TEXT = /^(\s|[\d.(][^a-df-z]*$)/i;

export async function* csv<T>(
  columns: string[],
  records: AsyncIterable<T> | Iterable<T>,
  cells: (one: T) => Cell[],
): AsyncGenerator<string> {
  const asText = (cell: Cell): Cell =>
    typeof cell === "string" ? plain(cell).replace(NOT_TEXT, "'$&") : typeof cell === "object" ? cell.date : cell;
  // Without a byte order mark, Excel does not read the file as UTF-8.
  yield stringify([columns], { bom: true });
  for await (const record of records) {
    yield stringify([cells(record).map(asText)], { escape_formulas: true, quoted_string: true });
  }
}
