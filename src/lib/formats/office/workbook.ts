// The one reader of .xlsx, .xls, .xlsb and .ods, for the model, scripts and charts.
import { type CellObject, read, SSF, set_cptable, utils, type WorkBook, type WorkSheet } from "@e965/xlsx";
import { oneLine } from "../../text.ts";
import { startOf } from "../kinds.ts";
import type { Cell, Sheet } from "../sheets.ts";
import { by, lineOf, shiftText } from "./marks.ts";
import { isoOf, type NumberFormat, numberFormat } from "./number-format.ts";
import { markShifts } from "./open-document.ts";
import { Package, TooLarge } from "./package.ts";
import { partsOfExcel, partsOfOpenDocument, type SheetParts } from "./sheet-parts.ts";
import { attribute, descendants, parseXml } from "./xml.ts";

const ERRORS: Record<number, string> = {
  0: "#NULL!",
  7: "#DIV/0!",
  15: "#VALUE!",
  23: "#REF!",
  29: "#NAME?",
  36: "#NUM!",
  42: "#N/A",
};

export async function readWorkbook(data: Uint8Array): Promise<Sheet[]> {
  const file = startOf(data, 2) === "PK" ? new Package(data) : undefined;
  const isOpenDocument = file?.sizes.has("content.xml") ?? false;
  // Excel 95 and older write text in a code page.
  if (!file) set_cptable(await import("@e965/xlsx/dist/cpexcel.full.mjs" as string));
  const parts = file ? partsOf(file, isOpenDocument) : [];
  const bytes = file && isOpenDocument ? withShifts(file, data) : data;
  const book = read(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), {
    dense: true,
    cellNF: true,
    cellHTML: false,
    // With formulas, one that was saved without a result would read as 0.
    cellFormula: false,
    // Hidden rows and columns come only with the styles, which can make reading ten times slower.
    cellStyles: !isOpenDocument && (parts.length === 0 || parts.some(({ hiddenRows }) => !hiddenRows)),
    cellText: isOpenDocument,
  });
  if (!book.SheetNames.some((name) => book.Sheets[name])) throw new Error("no sheet can be read");
  const valueIn = cellReader(book);
  return book.SheetNames.map((name, index) => {
    const sheet = book.Sheets[name];
    const own = { hidden: Boolean(book.Workbook?.Sheets?.[index]?.Hidden), ...parts[index] };
    if (!sheet) return { name, grid: [], notes: ["This sheet is damaged, and could not be read."] };
    return { name, ...sheetOf(sheet, own, valueIn) };
  });
}

function partsOf(file: Package, isOpenDocument: boolean): SheetParts[] {
  try {
    return isOpenDocument ? partsOfOpenDocument(file) : partsOfExcel(file);
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    return [{ notes: ["Any charts, pictures and text boxes in this workbook are not shown."] }];
  }
}

function withShifts(file: Package, data: Uint8Array): Uint8Array {
  // The format lets a file do without this part, but SheetJS does not.
  if (!file.sizes.has("styles.xml")) return file.pack({ "styles.xml": Buffer.from("<styles/>") });
  if (!/text-position="(?!0%)/.test(file.bytes("content.xml").subarray(0, 1_000_000).toString())) return data;
  try {
    markShifts(file);
    return file.pack();
  } catch (error) {
    if (error instanceof TooLarge) return data;
    throw error;
  }
}

type Value = { cell: Cell; unit?: string };

function cellReader(book: WorkBook): (cell: CellObject) => Value {
  const from1904 = Boolean(book.Workbook?.WBProps?.date1904);
  const formats = new Map<string, NumberFormat>();
  // SheetJS gives no code for the built-in formats of East Asian dates.
  const { CellXf = [] } = (book as { Styles?: { CellXf?: { numFmtId: number }[] } }).Styles ?? {};
  const hasAsianDates = CellXf.some(({ numFmtId: id }) => (id >= 27 && id <= 36) || (id >= 50 && id <= 58));
  return ({ t: type, v: value, z: code = hasAsianDates ? "yyyy" : "General", w: shown, r: runs }) => {
    if (type === "e") return { cell: ERRORS[value as number] ?? "#ERROR!" };
    if (type === "s")
      return { cell: (runs?.includes?.("vertAlign") ? richText(runs) : String(value ?? "")).trim() || null };
    if (typeof value !== "number" || Number.isNaN(value)) return { cell: typeof value === "boolean" ? value : null };
    const format = formats.get(`${code}`) ?? numberFormat(`${code}`);
    formats.set(`${code}`, format);
    const { kind, unit } = format;
    if (kind !== "amount" && kind !== "code") return { cell: isoOf(value, kind, from1904) ?? value };
    // OpenDocument saves the text that a cell shows, and often leaves the format to its column.
    const text = shown ?? (kind === "code" && Number.isInteger(value) ? SSF.format(code, value) : "");
    if (/^0\d[\d -]*$/.test(text) && Number(text.replace(/\D/g, "")) === value) return { cell: text };
    return { cell: value, unit: unit ?? /%|[A-Z]{0,2}\p{Sc}|\b[A-Z]{3}\b|\bkr\b|zł|Kč/u.exec(text)?.[0] };
  };
}

function richText(xml: string): string {
  const tree = parseXml(xml);
  for (const run of descendants(tree, "r")) {
    const place = attribute(descendants(run, "vertAlign")[0], "val");
    if (place && place !== "baseline") shiftText(run, place === "superscript" ? "^" : "_");
  }
  return lineOf(tree);
}

const hiddenIn = (list: ({ hidden?: boolean } | undefined)[] = []): number[] =>
  list.flatMap((one, index) => (one?.hidden ? index : []));

function sheetOf(sheet: WorkSheet, parts: SheetParts, valueIn: (cell: CellObject) => Value): Sheet {
  const units: (string | undefined)[][] = [];
  const asides: NonNullable<Sheet["asides"]> = [];
  // A sheet that is only a chart holds a copy of the chart's figures, with no names.
  const isChart = sheet["!type"] === "chart";
  const rows: (CellObject[] | undefined)[] = isChart ? [] : (sheet["!data"] ?? []);
  const grid = Array.from(rows, (cells = [], row) => {
    const values = Array.from(cells, (source: CellObject | undefined, column) => {
      if (!source) return null;
      const { cell, unit } = valueIn(source);
      if (unit) {
        units[row] ??= new Array(cells.length);
        units[row][column] = unit;
      }
      for (const { a, t } of source.c ?? [])
        asides.push({ row, column, text: `[${by("note", a)}: ${oneLine(t ?? "")}]` });
      const link = source.l?.Target.replaceAll("&amp;", "&");
      if (link && link[0] !== "#" && link !== cell && link !== `mailto:${cell}`)
        asides.push({ row, column, text: `<${link}>` });
      return cell;
    });
    rows[row] = undefined;
    return values.slice(0, values.findLastIndex((cell) => cell !== null) + 1);
  });
  const { hidden, ranges, hiddenRows = hiddenIn(sheet["!rows"]), hiddenColumns = hiddenIn(sheet["!cols"]) } = parts;
  const width = grid.reduce((most, row) => Math.max(most, row.length), 0);
  const columns = hiddenColumns.flatMap((column) => {
    const top = column < width && grid.find((row) => (row[column] ?? null) !== null);
    return top ? `${utils.encode_col(column)} (${JSON.stringify(top[column])})` : [];
  });
  const notes = [
    ...(columns.length ? [`Hidden columns, which are included: ${columns.join(", ")}.`] : []),
    ...(parts.notes ?? []),
  ];
  return { grid, hidden, units, asides, ranges, notes, hiddenRows: hiddenRows.filter((row) => grid[row]?.length) };
}
