// Tables as people save them: finds the header, names the columns and gives the cells their types.
import { clip } from "../text.ts";
import { type Column, isMissing, isNumber, readColumn, type Spelling, usualDecimal } from "./column-types.ts";
import { type Cell, mode, readSheets, type Sheet, withUnit } from "./sheets.ts";

export interface Table {
  /** In a workbook, the sheet's name. */
  sheet?: string;
  hidden?: boolean;
  /** The columns' names. None is empty, and no two are the same. */
  columns: string[];
  /** Each as long as `columns`. */
  rows: Cell[][];
  /** Sentences on what was left out, assumed or not understood. Whoever gets the rows should get these too. */
  notes: string[];
}

export interface TableOptions extends Spelling {
  /** The header's row number, or 0 for none. */
  header?: number;
  /** For a text file that is not Unicode, such as `windows-1252`. */
  encoding?: string;
  /** Converts no text to a number or date, and keeps totals, footers and repeated headers. */
  raw?: boolean;
}

interface Row {
  /** The row's number as a spreadsheet shows it, from 1. */
  number: number;
  cells: Cell[];
}

const SAMPLE_ROWS = 100;
const FOOTER_ROWS = 10;
const WORKBOOK_NULLS = " So are all but the first of merged cells, and formulas that were saved without a result.";
const TOTAL =
  /^((grand |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale|summa|итого|всего|合[計计]|总计)( .{1,12})?:?$/i;

const filled = ({ cells }: Row): Cell[] => cells.filter((cell) => cell !== null);
const widthOf = ({ cells }: Row): number => cells.findLastIndex((cell) => cell !== null) + 1;
const shown = (rows: Row[]): string => JSON.stringify(clip(rows.map((row) => filled(row).join(" | ")).join("\n"), 500));
/** Years do not count, since they often name columns. */
const hasFigures = ({ cells }: Row): boolean =>
  cells.some((cell) => isNumber(cell) && !/^(19|20)\d\d$/.test(`${cell}`));

/** One table for a CSV or TSV file, and one for each sheet of a workbook. Run it in a process with limits. */
export async function readTables(data: Uint8Array, options: TableOptions = {}): Promise<Table[]> {
  return (await readSheets(data, options.encoding)).map((sheet) => tableOf(sheet, options));
}

export function tableOf(source: Sheet, options: TableOptions = {}): Table {
  const { name: sheet, hidden, grid, separator, units } = source;
  const rowsOfSheet = grid.map((cells, index) => ({ number: index + 1, cells })).filter((row) => widthOf(row) > 0);
  const own = ownTable(source, rowsOfSheet, options);
  const all = own?.rows ?? rowsOfSheet;
  const top = options.header ?? own?.top ?? findHeader(all.slice(0, SAMPLE_ROWS))?.number ?? 0;
  const header = all.find(({ number }) => number === top) ?? { number: top, cells: [] };
  const above = all.filter(({ number }) => number < top);
  const below = all.filter(({ number }) => number > top);
  const footer = options.raw ? [] : footerOf(below);
  const repeats = options.raw ? [] : below.filter((row) => repeatsHeader(row, header));
  const leftOut = new Set([...footer, ...repeats]);
  const body = below.filter((row) => !leftOut.has(row));

  const notes = [...(hidden ? ["The sheet is hidden."] : []), ...(own?.notes ?? [])];
  if (above.length) notes.push(`The header is row ${top}. Left out above it: ${shown(above)}.`);
  if (footer.length) notes.push(`Left out below the table: ${shown(footer)}.`);
  if (repeats[0]) notes.push(`Rows that repeat the header, such as row ${repeats[0].number}, are left out.`);
  if (options.header === undefined && !own && hasFigures(header))
    notes.push(`Row ${top} was taken as the header. If it is not, give the option {header: ROW}, or 0 for none.`);
  const withText = (fits: (text: string) => boolean): Row | undefined =>
    all.find(({ cells }) => cells.some((cell) => typeof cell === "string" && fits(cell)));
  const runOn = separator && withText((text) => text[0] === '"' && text.includes("\n"));
  if (runOn) notes.push(`A quotation mark in row ${runOn.number} may not be closed, and so join it to later rows.`);
  const garbled = withText((text) => text.includes("\ufffd"));
  if (garbled)
    notes.push(`Row ${garbled.number} is not UTF-8, so letters are lost. Give an option such as {encoding: "latin1"}.`);
  const long = top > 0 && body.find((row) => widthOf(row) > widthOf(header));
  if (long) notes.push(`Row ${long.number} has more cells than the header has names. A cell may lack its quotes.`);

  const width = body.reduce((most, row) => Math.max(most, widthOf(row)), widthOf(header));
  const used = Array.from({ length: width }, (_, index) => index).filter((index) =>
    [[header], body].some((rows) => rows.some(({ cells }) => (cells[index] ?? null) !== null)),
  );
  const columns = namesOf(used.map((index) => header.cells[index] ?? `column${index + 1}`));
  const sample = body.slice(0, SAMPLE_ROWS).flatMap(({ cells }) => cells.filter((cell) => typeof cell === "string"));
  const usual = usualDecimal(sample, separator);
  const rowNumber = (index: number): number => body[index]?.number ?? 0;
  const values = used.map((index, place) => {
    const cells = body.map((row) => row.cells[index] ?? null);
    const name = columns[place] ?? "";
    const read = options.raw ? { cells, notes: [] } : readColumn(cells, { ...options, name, usual, rowNumber });
    const column = units?.length
      ? withUnits(
          read,
          body.map(({ number }) => units[number - 1]?.[index]),
          options,
        )
      : read;
    notes.push(...column.notes.map((note) => `Column ${JSON.stringify(name)} ${note}`));
    return column.cells;
  });
  const rows = body.map((_, index) => values.map((cells) => cells[index] ?? null));

  const last = body.at(-1);
  if (last && !options.raw && mayBeTotal(last, values[0] ?? []) && addsUp(values)) {
    notes.push(`Row ${last.number} holds totals, and is left out: ${shown([last])}.`);
    rows.pop();
  }
  const kept = body.slice(0, rows.length);
  const total = kept.find(isTotal);
  if (total) notes.push(`Row ${total.number} may hold totals, which a sum would count twice: ${shown([total])}.`);
  const gaps = used.flatMap((index, place) => {
    const count = kept.filter(({ cells }) => (cells[index] ?? null) === null).length;
    return count ? `${count} in ${JSON.stringify(columns[place])}` : [];
  });
  if (gaps.length) notes.push(`Empty cells are null: ${clip(gaps.join(", "), 500)}.${separator ? "" : WORKBOOK_NULLS}`);
  return {
    ...(sheet !== undefined && { sheet }),
    ...(hidden && { hidden }),
    columns,
    rows,
    notes: [...notes, ...notesOn(source)],
  };
}

/** The rows of a table that the author defined: the one with the given header, or else the longest. */
function ownTable(
  { ranges = [] }: Sheet,
  all: Row[],
  { header, raw }: TableOptions,
): { top: number; rows: Row[]; notes: string[] } | undefined {
  const [range] = ranges
    .filter(({ top }) => header === undefined || header === top + 1)
    .sort((a, b) => b.bottom - b.top - (a.bottom - a.top));
  const names = all.find(({ number }) => number - 1 === range?.top)?.cells;
  if (!range || !names) return undefined;
  // Programs add rows and columns without widening the table's range.
  let { left, right, bottom } = range;
  while ((names[left - 1] ?? null) !== null) left--;
  while ((names[right + 1] ?? null) !== null) right++;
  const cut = ({ number, cells }: Row, inside: boolean): Row => ({
    number,
    cells: cells.map((cell, index) => ((index >= left && index <= right) === inside ? cell : null)),
  });
  for (const row of range.hasTotals ? [] : all) {
    if (row.number === bottom + 2 && filled(cut(row, true)).length * 2 > right - left + 1) bottom++;
  }
  const last = range.hasTotals && !raw ? bottom : bottom + 1;
  const isIn = ({ number }: Row): boolean => number > range.top && number <= last;
  const outside = all.map((row) => (isIn(row) ? cut(row, false) : row)).filter((row) => widthOf(row) > 0);
  const others = ranges.filter((other) => other !== range).map(({ ref }) => ref);
  return {
    top: range.top + 1,
    rows: all
      .filter(isIn)
      .map((row) => cut(row, true))
      .filter((row) => widthOf(row) > 0),
    notes: [
      ...(outside.length ? [`This is the sheet's own table ${range.ref}. Left out around it: ${shown(outside)}.`] : []),
      ...(others.length
        ? [`Its other tables are ${others.join(", ")}. Give {header: ROW} for one, or {header: 0} for all cells.`]
        : []),
    ],
  };
}

/** Amounts in different currencies become text, as in a CSV file, so that no sum adds them up. */
function withUnits({ cells, notes }: Column, units: (string | undefined)[], { raw }: TableOptions): Column {
  const kinds = [...new Set(units)].filter(Boolean);
  const currencies = kinds.filter((unit) => unit !== "%");
  if (currencies.length > 1 && !raw) {
    const note = `mixes ${currencies.join(" and ")}, so it is text. The option {raw: true} gives the bare numbers.`;
    return { cells: cells.map((cell, index) => withUnit(cell, units[index])), notes: [...notes, note] };
  }
  const said = kinds.map((unit) =>
    unit === "%" ? "has percentages, read as fractions of 1." : `has amounts in ${unit}.`,
  );
  return { cells, notes: [...new Set([...notes, ...said])] };
}

function notesOn({ hiddenRows = [], asides = [], notes = [] }: Sheet): string[] {
  const list = (label: string, items: unknown[]): string[] =>
    items.length ? [`${label}: ${clip(items.join(", "), 1000)}.`] : [];
  return [
    ...list(
      `${hiddenRows.length} hidden or filtered rows are included`,
      hiddenRows.map((row) => row + 1),
    ),
    ...list(
      "Cells have notes or links",
      asides.map(({ row, column, text }) => `row ${row + 1} column ${column + 1} ${text}`),
    ),
    ...notes,
  ];
}

/** Titles and lines such as "Period: March" are narrower than the table, or have an empty row below them. */
function findHeader(sample: Row[]): Row | undefined {
  const isLabelled = (row: Row): boolean =>
    filled(row)
      .map((cell) => String(cell).endsWith(":"))
      .join() === "true,false";
  const rows = sample.every(isLabelled) ? sample : sample.filter((row) => !isLabelled(row));
  const several = rows.filter((row) => filled(row).length > 1);
  const [count, width] = [mode(several.map((row) => filled(row).length)), mode(several.map(widthOf))];
  const isWide = (row: Row): boolean =>
    filled(row).length >= count || (filled(row).length > Math.max(count / 2, 1) && widthOf(row) >= width);
  const start = rows.findIndex((row) => isWide(row) && hasFigures(row));
  if (start < 0) return rows.find(isWide);

  const before = rows.slice(0, start);
  const last = before.at(-1);
  const standsApart = last && before.at(-2)?.number !== last.number - 1;
  // The rows above are sparser, as merged cells that name groups of columns are.
  const isUnderGroups = last && before.slice(0, -1).every((row) => filled(row).length < filled(last).length);
  if ((standsApart || isUnderGroups) && filled(last).length >= count && !filled(last).some(isMissing)) return last;
  return before.find(isWide) ?? (last && widthOf(last) > 1 ? last : rows[start]);
}

/** Finds footer lines, such as "Source: the ledger", below an empty row or a row of totals. */
function footerOf(rows: Row[]): Row[] {
  const last = rows.findLast((row) => filled(row).length > 1 || hasFigures(row));
  if (!last || filled(last).length < 2) return [];
  const rest = rows.slice(rows.lastIndexOf(last) + 1);
  const from = isTotal(last) ? 0 : rest.findIndex(({ number }, index) => number > last.number + index + 1);
  return from < 0 || rest.length > FOOTER_ROWS ? [] : rest.slice(from);
}

/** A header repeats where several exports were joined into one file. */
const repeatsHeader = (row: Row, header: Row): boolean =>
  row.cells.every((cell, index) => cell === (header.cells[index] ?? null)) && filled(row).length > 1;

function namesOf(cells: Cell[]): string[] {
  const names = new Set<string>();
  for (const cell of cells) {
    const name = String(cell).normalize().replace(/\s+/g, " ");
    let unique = name;
    for (let count = 2; names.has(unique); count++) unique = `${name}_${count}`;
    names.add(unique);
  }
  return [...names];
}

const isTotal = ({ cells }: Row): boolean => TOTAL.test(String(cells.find((cell) => cell !== null)));

/**
 * Whether the last row has a label with "total" in it or, as AutoSum leaves it, only figures below rows that all have a
 * label.
 */
function mayBeTotal(last: Row, labels: Cell[]): boolean {
  const isBare = labels.indexOf(null) === labels.length - 1 && filled(last).every(isNumber);
  return isTotal(last) || (labels.length > 2 && (isBare || /\btotals?\b/i.test(String(labels.at(-1)))));
}

/** Whether some column ends in the sum of its other cells, give or take rounding. */
const addsUp = (columns: Cell[][]): boolean =>
  columns.some((cells) => {
    const last = cells.at(-1);
    const sum = cells.slice(0, -1).reduce<number>((sum, cell) => sum + (typeof cell === "number" ? cell : 0), 0);
    return typeof last === "number" && last !== 0 && Math.abs(sum - last) <= Math.abs(last) / 1000;
  });
