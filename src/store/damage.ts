// Damage is found in two ways: a query meets it, or a check reads the whole SQLite file.
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { ThreadlingError } from "../lib/errors.ts";
import type { Db } from "./schema.ts";

/** SQLite's codes, and PostgreSQL's for a table and an index. */
const DAMAGE = /^(SQLITE_CORRUPT|SQLITE_NOTADB|XX001|XX002)/;

const CHECK = `
  const [, libsql, file] = process.argv;
  try {
    const database = new (require(libsql))(file, { timeout: 5000 });
    console.log(database.prepare("pragma integrity_check(1)").all()[0].integrity_check);
  } catch (error) {
    if (!${DAMAGE}.test(error.code)) throw error;
    console.log(error.message);
  }`;

const found = new WeakMap<Db, ThreadlingError>();

/** The first damage that was found since the store was opened. */
export const damageOf = (db: Db): ThreadlingError | undefined => found.get(db);

/** Remembers an error that shows damage, since the next query may well succeed. */
export function noteDamage(db: Db, name: string, error: unknown): void {
  if (found.has(db)) return;
  const { code, message } = Object(error);
  if (code === "store-damaged") found.set(db, error as ThreadlingError);
  else if (DAMAGE.test(code)) found.set(db, damaged(name, message));
}

function damaged(name: string, finding: string): ThreadlingError {
  const remedy = "Stop the bot, and bring back a backup with `threadling restore --from PATH --replace`.";
  return new ThreadlingError("store-damaged", `${name} is damaged: ${finding}.`, remedy, { cause: finding });
}

/** Checks every page of the file, in a child process: the check blocks, and a worker thread could not be aborted. */
export async function assertSound(file: string, signal?: AbortSignal): Promise<void> {
  const args = ["-e", CHECK, createRequire(import.meta.url).resolve("libsql"), `${pathToFileURL(file)}?mode=ro`];
  const options = { signal, env: { ...process.env, NODE_OPTIONS: "" } };
  const { stdout } = await promisify(execFile)(process.execPath, args, options).catch(({ stderr, code, signal }) => {
    const cause = /^\w*Error: (.*)/m.exec(stderr)?.[1] ?? code ?? signal;
    const remedy = "Check that the file can be read, and that this user may start another process.";
    throw new ThreadlingError("store", `${file} could not be checked for damage: ${cause}.`, remedy);
  });
  const finding = stdout.trim().split("\n").at(-1) ?? "";
  if (finding !== "ok") throw damaged(file, finding);
}
