// Text and CSV that a terminal or a spreadsheet only shows.
import { stringify } from "csv-stringify/sync";
import { spellOut } from "./text.ts";

/** A spreadsheet may read a `date` as one. Any other text stays text. */
export type Cell = string | number | { date: string } | undefined;

/** Controls, and what is invisible or turns text around. Line breaks, tabs and the joiners of scripts and emoji pass. */
const UNSAFE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Text that a terminal only shows. The rest is spelled as in JSON, so JSON stays JSON. */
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
  // Without the mark, Excel does not read UTF-8.
  yield stringify([columns], { bom: true });
  for await (const record of records) {
    yield stringify([cells(record).map(asText)], { escape_formulas: true, quoted_string: true });
  }
}
