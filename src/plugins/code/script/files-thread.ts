// The thread that serves a script's `files`. files.ts is the other end.
import { workerData } from "node:worker_threads";
import { explain } from "../../../lib/errors.ts";
import type { Cell, Sheet } from "../../../lib/formats/sheets.ts";
import { LIMITS, MB } from "../../../lib/limits.ts";
import { plainText } from "../../../lib/plain-text.ts";
import { listInside, readInside, writeInside } from "../../../lib/workspace.ts";
import { SCRIPT } from "../limits.ts";
import { listed, loadTable } from "../table.ts";
import type { FilesReply, FilesSetup, USES } from "./files.ts";
import { writeSheets } from "./write-sheets.ts";

const { workspace, port, done, written } = workerData as FilesSetup;

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
const read = (path: string): Promise<Buffer> => readInside(workspace, path, LIMITS.fileBytes);

/** Whether the request that is being served has changed a file. */
let changed = false;

async function write(path: string, data: Uint8Array): Promise<void> {
  if (data.length > LIMITS.fileBytes) throw new Error(`${path} would be over ${LIMITS.fileBytes / MB} MB.`);
  const [writes = 0, bytes = 0] = written;
  if (writes >= SCRIPT.writes || bytes + data.length > SCRIPT.writtenBytes)
    throw new Error(`A script writes at most ${SCRIPT.writes} times, and ${SCRIPT.writtenBytes / MB} MB in all.`);
  written.set([writes + 1, bytes + data.length]);
  if (await writeInside(workspace, path, data)) changed = true;
}

const cellOf = (value: unknown): Cell => (isObject(value) ? JSON.stringify(value) : ((value ?? null) as Cell));

function gridOf(rows: unknown): Cell[][] {
  if (!Array.isArray(rows) || !rows.every(isObject))
    throw new Error("Give a list of rows: objects, or lists of which the first is the header.");
  if (rows.every(Array.isArray)) return rows.map((row: unknown[]) => row.map(cellOf));
  // JavaScript moves keys such as "2024" to the front, where nobody meant them to be.
  const isIndex = (name: string): number => Number(/^\d+$/.test(name));
  const columns = [...new Set(rows.flatMap(Object.keys))].sort((a, b) => isIndex(a) - isIndex(b));
  const valueIn = (row: object, name: string): unknown => Object.getOwnPropertyDescriptor(row, name)?.value;
  return [columns, ...rows.map((row) => columns.map((name) => cellOf(valueIn(row, name))))];
}

const OPERATIONS = {
  async read(path) {
    const text = await plainText(await read(path));
    if (text !== undefined) return text;
    throw new Error(`${path} is not text. Use files.table for a workbook, or files.read(path, "bytes").`);
  },
  readBytes: async (path) => [...(await read(path))],
  async write(path, data) {
    if (data === null) throw new Error(`There is nothing to write to ${path}. Give text, bytes or a JSON value.`);
    await write(path, Buffer.from(typeof data === "string" ? data : JSON.stringify(data)));
  },
  writeBytes: (path, bytes) => write(path, Uint8Array.from(bytes as number[])),
  list: async (path) => (await listInside(workspace, path)).map((one) => one.name + (one.isDirectory() ? "/" : "")),
  async table(path, options, notes) {
    const table = await loadTable(workspace, path, options as object);
    // A misspelt column reads as undefined, with no error, so the model is always told the names.
    notes.push(`${path}: columns ${listed(table.columns) || "none"}; row count ${table.rows.length}.`, ...table.notes);
    return [table.columns, table.columns.map((_, at) => table.rows.map((row) => row[at]))];
  },
  async writeTable(path, rows, notes) {
    const sheets: Sheet[] =
      isObject(rows) && !Array.isArray(rows) && Object.keys(rows).length > 0
        ? Object.entries(rows).map(([name, rows]) => ({ name, grid: gridOf(rows) }))
        : [{ grid: gridOf(rows) }];
    await write(path, await writeSheets(path, sheets));
    notes.push(`${path} is written.`);
  },
} satisfies Record<keyof typeof USES, (path: string, value: unknown, notes: string[]) => Promise<unknown>>;

async function serve(request: string): Promise<FilesReply> {
  try {
    const [operation, path, value] = JSON.parse(request) as [keyof typeof OPERATIONS, unknown, unknown];
    if (typeof path !== "string") throw new Error("Give the file's path as text.");
    const notes: string[] = [];
    changed = false;
    return { json: JSON.stringify((await OPERATIONS[operation](path, value, notes)) ?? null), notes, changed };
  } catch (error) {
    return { error: explain(error) };
  }
}

port.on("message", async (request: string) => {
  port.postMessage(await serve(request));
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
});
