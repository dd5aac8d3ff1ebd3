// Finds what a column of text holds: numbers, dates or truth values, in the spellings of many countries.
import { clip } from "../text.ts";
import type { Cell } from "./sheets.ts";

type Decimal = "." | ",";

export interface Spelling {
  decimal?: Decimal;
  /** Whether 01/02/2024 is in February. */
  dayFirst?: boolean;
}

export interface Column {
  cells: Cell[];
  /** What was assumed or could not be read. Each note continues a sentence that begins with the column's name. */
  notes: string[];
}

interface Context extends Spelling {
  name: string;
  /** The decimal mark that the rest of the file suggests, for a column whose own values do not decide it. */
  usual: { decimal: Decimal; isSure: boolean };
  rowNumber(index: number): number;
}

/** Excel's accounting format writes a dash beside the currency sign. */
const MISSING = /^(n\/?a|n\.a\.|nan|null|none|\p{Sc}? *[-–—] *\p{Sc}?|\?|#[a-z/0]+[!?]?)$/iu;
const UNIT = String.raw`[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|kr\.?|zł`;
const AMOUNT = new RegExp(
  String.raw`^([-+(]?)(?:(${UNIT}) ?)?([-(]?)([\d.,](?:[\d.,' ]*\d)?)(e[-+]\d+|(?<=[.,]\d+)e\d+)? ?(${UNIT})?([-)]?)$`,
  "iu",
);
const DIGITS = {
  ".": /^(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?$/,
  ",": /^(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?$/,
};
/** The most common spellings, which skip the slower `AMOUNT` pattern. */
const WHOLE = /^-?(0|[1-9]\d{0,14})$/;
const FRACTION = /^-?\d+\.(\d\d?|\d{4,})$/;
const ISO = /^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?Z?)?$/;
/** Raised and lowered digits. Normalizing would turn an exponent or a footnote mark into a plain digit. */
const SHIFTED = /[²³¹⁰-₉]/;
const SAMPLE_CELLS = 200;
/** As a number, a postcode would lose its zero, a phone number its plus and a long id its last digits. */
const CODE = /^(0\d+|\+\d[\d ]{6,}|\d{16,})$/;

const quoted = (cell: Cell | undefined): string => JSON.stringify(clip(String(cell), 40));
export const isMissing = (cell: Cell): boolean => cell === null || (typeof cell === "string" && MISSING.test(cell));

/** A number as it is read under each decimal mark that fits it. */
type Amount = { [Mark in Decimal]?: number } & { unit?: string };

function amountOf(cell: Cell): Amount | undefined {
  if (typeof cell === "number") return { ".": cell, ",": cell };
  if (typeof cell !== "string" || cell.length > 40 || SHIFTED.test(cell)) return undefined;
  if (WHOLE.test(cell)) return amountOf(Number(cell));
  if (FRACTION.test(cell)) return { ".": Number(cell) };
  const parts = AMOUNT.exec(cell.normalize("NFKC").replace(/[−–]/, "-").replaceAll("’", "'"));
  if (!parts) return undefined;
  const [, first, before, second, digits = "", exponent = "", after, last] = parts;
  const signs = `${first}${second}${last}`;
  if (!["", "+", "-", "()"].includes(signs)) return undefined;
  const unit = before ?? after;
  const power = Number(exponent.slice(1)) - (unit === "%" ? 2 : 0);
  const under = (mark: Decimal): number | undefined => {
    if (!DIGITS[mark].test(digits)) return undefined;
    const plain = digits.replace(mark === "." ? /[,' ]/g : /[.' ]/g, "").replace(",", ".");
    return Number(`${/[-(]/.test(signs) ? "-" : ""}${plain}e${power}`);
  };
  const amount = { ".": under("."), ",": under(","), unit };
  return (amount["."] ?? amount[","]) === undefined ? undefined : amount;
}

export const isNumber = (cell: Cell): boolean => amountOf(cell) !== undefined;

/** The decimal mark that fits more of these numbers. Undefined for a tie. */
function markOf(amounts: (Amount | undefined)[]): Decimal | undefined {
  const unfit = (mark: Decimal): number => amounts.filter((amount) => amount && amount[mark] === undefined).length;
  const lead = unfit(",") - unfit(".");
  if (lead === 0) return undefined;
  return lead > 0 ? "." : ",";
}

/** Files with semicolons come from countries that write a decimal comma, though not all of them. */
export function usualDecimal(sample: Cell[], separator?: string): Context["usual"] {
  const shown = markOf(sample.map(amountOf));
  return { decimal: shown ?? (separator === ";" ? "," : "."), isSure: shown !== undefined };
}

const DATE_NAME = /dat(e|um)|day|month|time|fecha/i;
const isSerial = (cell: Cell): boolean => typeof cell === "number" && cell > 25_000 && cell < 60_000;

const isUsual = (cell: Cell): boolean =>
  typeof cell === "string" ? WHOLE.test(cell) || FRACTION.test(cell) : typeof cell !== "boolean";

const CODE_NAME =
  /\b(id|tel|no|nr|num|number|key|ref|reference|sku|account)\b(?! of\b)|(?<!pa|b|vo|val|liqu)id$|code|zip|postal|plz|phone|#/;
const QUANTITY_NAME =
  /\b(amount|total|sum|balance|price|cost|qty|quantity|count|units|sales|revenue|score|points|hours|minutes|number of)s?\b/;

/**
 * Whether zero-padded values such as 100, 05, 20 are quantities. Codes are padded to one width, so several short widths
 * mean they are.
 */
function isPaddedFigures(cells: Cell[], name: string): boolean {
  const texts = cells.filter((cell) => CODE.test(String(cell)) || isNumber(cell)).map(String);
  const padded = texts.filter((text) => CODE.test(text));
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();
  // The last word says what a column holds: an "account balance" is a quantity, and a "sales code" is not.
  const last = words.match(/[a-z]+|#/g)?.at(-1) ?? "";
  if (QUANTITY_NAME.test(words) && !CODE_NAME.test(last)) return padded.every((text) => /^0\d{1,14}$/.test(text));
  if (CODE_NAME.test(words) || padded.some((text) => text.length > 3)) return false;
  return new Set(texts.map(({ length }) => length)).size > 1;
}

function asNumbers(cells: Cell[], context: Context): Column | undefined {
  if (context.decimal !== "," && !DATE_NAME.test(context.name) && cells.every(isUsual))
    return { cells: cells.map((cell) => (cell === null ? null : Number(cell))), notes: [] };
  const code = cells.findIndex((cell) => typeof cell === "string" && CODE.test(cell));
  if (code >= 0 && !isPaddedFigures(cells, context.name)) {
    const which = `${quoted(cells[code])} in row ${context.rowNumber(code)}`;
    const note = `stays text, since ${which} looks like a code. Convert it with Number() to compute.`;
    return { cells: cells.map((cell) => (typeof cell === "number" ? String(cell) : cell)), notes: [note] };
  }
  const amounts = cells.map(amountOf);
  const shown = context.decimal ?? markOf(amounts);
  const mark = shown ?? context.usual.decimal;
  const column = merge(
    cells,
    amounts.map((amount) => amount?.[mark]),
    "number",
    context,
  );
  if (!column) return undefined;

  const units = [...new Set(amounts.map((amount) => amount?.unit))].filter(Boolean);
  if (units.length > 1) return { cells, notes: [`mixes ${units.join(" and ")}, so it stays text.`] };
  if (units[0]) column.notes.push(units[0] === "%" ? "has percentages, read as fractions of 1." : `is in ${units[0]}.`);
  if (DATE_NAME.test(context.name) && column.cells.every((cell) => cell === null || isSerial(cell)))
    column.notes.push("may hold dates as Excel counts them, in days since 1899-12-30.");
  const doubtful = shown || context.usual.isSure ? -1 : amounts.findIndex((one) => one && one["."] !== one[","]);
  if (doubtful >= 0) {
    const which = `${quoted(cells[doubtful])} in row ${context.rowNumber(doubtful)}`;
    const remedy = `If that is wrong, give the option {decimal: "${mark === "." ? "," : "."}"}.`;
    column.notes.push(`is ambiguous: ${which} was read as ${column.cells[doubtful]}. ${remedy}`);
  }
  return column;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const DATE =
  /^(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:[-/.,] ?| )(\d{1,4})(?:(?:T|,? )(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?([ap]m)? ?(Z|UTC|[-+]\d\d:?\d\d)?)?$/i;

const twoDigits = (number: number | string): string => String(number).padStart(2, "0");
const monthOf = (word: string): number =>
  Number(word) || MONTHS.findIndex((month) => month.startsWith(word.toLowerCase())) + 1;

function dateOf(cell: Cell, dayFirst: boolean): string | undefined {
  if (typeof cell !== "string") return undefined;
  if (ISO.test(cell)) return cell;
  const parts = DATE.exec(cell);
  if (!parts) return undefined;
  const [, a = "", mark, b = "", c = "", hour, minute, second = ":00", half, zone = ""] = parts;
  const isDayFirst = /\D/.test(b) || (/\d/.test(a) && (dayFirst || mark === "."));
  const [year, month, day] = /^\d{4}$/.test(a) ? [a, b, c] : isDayFirst ? [c, b, a] : [c, a, b];
  // 1.2.24 may as well be a version, and 24-01-05 may begin with its year.
  const isDoubtful = (mark === "." && cell.length < 8) || (mark === "-" && /^\d\d-\d/.test(cell));
  if (year.length !== 4 && (year.length !== 2 || isDoubtful)) return undefined;
  const century = year.length === 4 ? "" : Number(year) < 50 ? "20" : "19";
  const date = `${century}${year}-${twoDigits(monthOf(month))}-${twoDigits(day)}`;
  if (new Date(date).getUTCDate() !== Number(day)) return undefined;
  if (!hour) return date;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour;
  const offset = zone.replace(/^(UTC|[-+]00:?00)$/i, "Z").replace(/(\d\d)(\d\d)/, "$1:$2");
  return `${date}T${twoDigits(hours)}:${minute}${second}${offset}`;
}

function asDates(cells: Cell[], context: Context): Column | undefined {
  // Dates repeat, and are slow to read.
  const distinct = [...new Set(cells)];
  const under = (dayFirst: boolean): Map<Cell, string | undefined> =>
    new Map(distinct.map((cell) => [cell, dateOf(cell, dayFirst)]));
  const [byDay, byMonth] = [under(context.dayFirst ?? true), under(context.dayFirst ?? false)];
  const lead = [...byDay.values()].filter(Boolean).length - [...byMonth.values()].filter(Boolean).length;
  const dates = cells.map((cell) => (lead > 0 ? byDay : byMonth).get(cell));
  const column = merge(cells, dates, "date", context);
  const doubtful = lead ? -1 : cells.findIndex((cell) => byDay.get(cell) !== byMonth.get(cell));
  if (!column || doubtful < 0) return column;
  const which = `${quoted(cells[doubtful])} in row ${context.rowNumber(doubtful)}`;
  const remedy = "Give the option {dayFirst: true} or {dayFirst: false}.";
  return { cells, notes: [`is ambiguous, and stays text: ${which} may have the day or the month first. ${remedy}`] };
}

function asBooleans(cells: Cell[]): Column | undefined {
  if (!cells.every((cell) => cell === null || /^(true|false)$/i.test(String(cell)))) return undefined;
  return { cells: cells.map((cell) => (cell === null ? null : /^t/i.test(String(cell)))), notes: [] };
}

/** Replaces the cells by their parsed values if at least half were parsed, with notes on the cells that were not. */
function merge(cells: Cell[], values: (Cell | undefined)[], kind: string, context: Context): Column | undefined {
  const missing: number[] = [];
  const odd: number[] = [];
  let read = 0;
  const merged = cells.map((cell, index) => {
    const value = values[index];
    if (cell === null) return null;
    if (value !== undefined) read++;
    else (isMissing(cell) ? missing : odd).push(index);
    return value ?? (isMissing(cell) ? null : cell);
  });
  if (read === 0 || read < odd.length) return undefined;
  const note = ([first, ...more]: number[], fate: string): string[] => {
    if (first === undefined) return [];
    const others = more.length ? ` and ${more.length} more` : "";
    return [`has no ${kind} in row ${context.rowNumber(first)} (${quoted(cells[first])})${others}: ${fate}.`];
  };
  return { cells: merged, notes: [...note(missing, "read as empty"), ...note(odd, "left as it is")] };
}

export function readColumn(cells: Cell[], context: Context): Column {
  // Testing a sample from all over the column rules out most types without parsing every cell.
  const present = cells.includes(null) ? cells.filter((cell) => cell !== null) : cells;
  const stride = Math.ceil(present.length / SAMPLE_CELLS);
  const sample = present.filter((_, index) => index % stride === 0).filter((cell) => !isMissing(cell));
  const mayBe = (fits: (cell: Cell) => unknown): boolean => sample.length === 0 || sample.some(fits);
  const column =
    asBooleans(cells) ||
    (mayBe(isNumber) && asNumbers(cells, context)) ||
    (mayBe((cell) => dateOf(cell, true) ?? dateOf(cell, false)) && asDates(cells, context));
  if (column) return column;
  const hasUnits = sample.length > 0 && sample.every((cell) => /^-?\d[\d.,]* ?\p{L}{1,4}$/u.test(String(cell)));
  return {
    cells,
    notes: hasUnits ? [`has letters after its numbers, as in ${quoted(sample[0])}, so it stays text.`] : [],
  };
}
