// Summarises a table in a child process: totals of each numeric column, overall and grouped by each label column.
import { rounded } from "../../lib/formats/sheets.ts";
import type { Table } from "../../lib/formats/tables.ts";
import { addressOf } from "./chart/spec.ts";
import { TOTALS } from "./limits.ts";
import { listed, loadTable } from "./table.ts";

type Column = { name: string; cells: Table["rows"][number] };

const isNumeric = ({ cells }: Column): boolean =>
  cells.some((cell) => cell !== null) && cells.every((cell) => cell === null || typeof cell === "number");

const sumOf = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);
/** Rounds away the floating-point error that builds up in a long sum. */
const shown = (number: number): number => (Number.isInteger(number) ? number : Number(number.toPrecision(12)));

function overall({ name, cells }: Column): string {
  const numbers = cells.filter((cell) => typeof cell === "number").sort((a, b) => a - b);
  const sum = sumOf(numbers);
  const range = `lowest ${rounded(numbers[0] ?? null)}, highest ${rounded(numbers.at(-1) ?? null)}`;
  return `Sum of ${name}: ${shown(sum)} (${numbers.length} values, average ${shown(sum / numbers.length)}, ${range})`;
}

function byLabel(labels: Column, what: string, valueAt: (row: number) => number): string {
  const sums = new Map<unknown, number>();
  for (const [row, label] of labels.cells.entries()) sums.set(label, (sums.get(label) ?? 0) + valueAt(row));
  const parts = [...sums].sort(([, a], [, b]) => b - a).map(([label, sum]) => `${listed([label])} ${shown(sum)}`);
  return `${what} by ${labels.name}, highest first: ${parts.join(", ")}`;
}

export default async function job({ workspace, file }: { workspace: string; file: string }): Promise<string> {
  const { path, sheet } = addressOf(file);
  const { columns, rows, notes } = await loadTable(workspace, path, { sheet });
  const all = columns.map(
    (name, at): Column => ({ name: listed([name]), cells: rows.map((cells) => cells[at] ?? null) }),
  );
  const numeric = all.filter(isNumeric).slice(0, TOTALS.columns);
  const labels = all
    .filter((column) => !isNumeric(column) && new Set(column.cells).size <= TOTALS.labels)
    .slice(0, TOTALS.columns);
  const others = all.filter((column) => !numeric.includes(column) && !labels.includes(column));
  return [
    ...numeric.flatMap((column) => [
      overall(column),
      ...labels.map((by) => byLabel(by, `Sum of ${column.name}`, (row) => Number(column.cells[row]))),
    ]),
    `Rows: ${rows.length}`,
    ...labels.map((by) => byLabel(by, "Rows", () => 1)),
    ...(others.length ? [`For the columns ${others.map(({ name }) => name).join(", ")}, use a script.`] : []),
    ...notes,
  ].join("\n");
}
