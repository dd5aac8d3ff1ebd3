// A table in the workspace, for scripts and charts.
import { explain } from "../../lib/errors.ts";
import { readTables, type Table, type TableOptions } from "../../lib/formats/tables.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { readInside } from "../../lib/workspace.ts";

export const listed = (names: Iterable<unknown>): string =>
  clip([...names].map((name) => JSON.stringify(name)).join(", "), 1000);

/** `sheet` is a name, or a number from 1. Each note names the file. */
export async function loadTable(
  workspace: string,
  path: string,
  { sheet, ...options }: TableOptions & { sheet?: string | number } = {},
): Promise<Table> {
  const data = await readInside(workspace, path, LIMITS.fileBytes);
  const tables = await readTables(data, options).catch((error: unknown) => {
    throw new Error(`${path} cannot be read as a table. ${explain(error)}`);
  });
  const names = listed(tables.map((table) => table.sheet));
  const table = choose(tables, sheet);
  if (!table) throw new Error(`${path} has no sheet ${JSON.stringify(sheet ?? 1)}. It has ${names}.`);
  const { columns, rows, notes } = table;
  if (sheet === undefined && tables.length > 1)
    notes.unshift(`Of the sheets ${names}, this is ${listed([table.sheet])}.`);
  return { columns, rows, notes: notes.map((note) => `${path}: ${note}`) };
}

/** Defaults to the first visible sheet that has rows and several columns, which skips a cover sheet. */
function choose(tables: Table[], sheet: string | number | undefined): Table | undefined {
  if (sheet === undefined || tables[0]?.sheet === undefined) {
    const filled = tables.filter(({ rows }) => rows.length > 0);
    const withRows = filled.some(({ hidden }) => !hidden) ? filled.filter(({ hidden }) => !hidden) : filled;
    return withRows.find(({ columns }) => columns.length > 1) ?? withRows[0] ?? tables[0];
  }
  const plain = (name: unknown): string => String(name).normalize().trim().toLowerCase();
  return tables.find((table) => plain(table.sheet) === plain(sheet)) ?? tables[Number(sheet) - 1];
}
