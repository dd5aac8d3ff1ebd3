// Reads and writes the files of an agent's folder, for `init` and `add`.
import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { readText } from "../../config/files.ts";
import { Problems } from "../../config/problems.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { PACKAGE_ROOT } from "../../lib/package.ts";

const SCHEMA = join(PACKAGE_ROOT, "agent.schema.json");
const IGNORED = [".env", "/data/"];
const OWNER_ONLY = 0o600;
const BOM = Buffer.from("\ufeff");

export interface NewFile {
  path: string;
  text: string;
  /** Only its owner may read it. */
  isPrivate?: boolean;
}

export const newSecretKey = (): string => randomBytes(32).toString("hex");

export const lineEndOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? "\n";

/** The text with further lines at its end. */
export function withLines(text: string, lines: string[]): string {
  const end = lineEndOf(text);
  return `${text}${/[^\r\n]$/.test(text) ? end : ""}${lines.map((line) => line + end).join("")}`;
}

/**
 * The file's text with its original line endings, so that an edit changes no other line. Undefined if there is no such
 * file.
 */
export function textAsSaved(file: string): string | undefined {
  const problems = new Problems();
  const exists = readText(file, problems) !== undefined;
  problems.throwIfAny([]);
  return exists ? legacyHookDecode(readFileSync(file)) : undefined;
}

/** A path for a file in `folder` to name. It is relative, unless it is on another drive. */
export const pathFrom = (folder: string, path: string): string => relative(folder, path).split(sep).join("/");

export function schemaFrom(folder: string): string {
  const path = pathFrom(folder, SCHEMA);
  return isAbsolute(path) ? pathToFileURL(SCHEMA).href : path;
}

/** `.env` with this text, and the `.gitignore` that keeps it out of git. */
export function envFiles(folder: string, text: string): NewFile[] {
  const path = join(folder, ".gitignore");
  const ignored = textAsSaved(path) ?? "";
  const present = ignored.split(/[\r\n]/).map((line) => line.trim().replace(/^\//, ""));
  const missing = IGNORED.filter((pattern) => !present.includes(pattern.replace(/^\//, "")));
  const env = { path: join(folder, ".env"), text, isPrivate: true };
  return missing.length ? [{ path, text: withLines(ignored, missing) }, env] : [env];
}

/** Writes all of the files, or puts each back as it was. */
export function saveAll(files: NewFile[]): void {
  const undo: (() => void)[] = [];
  // With a handler, Ctrl-C waits for this synchronous code. Without, it could end the process between two files.
  const hold = (): void => {};
  process.on("SIGINT", hold);
  try {
    for (const file of files) save(file, undo);
  } catch (error) {
    for (const step of undo.reverse()) step();
    const remedy = "Nothing was written. Check the folder's permissions and its free space.";
    throw new ThreadlingError("file", `Could not write: ${explain(error)}.`, remedy);
  } finally {
    process.off("SIGINT", hold);
  }
}

function save({ path, text, isPrivate }: NewFile, undo: (() => void)[]): void {
  if (!existsSync(path)) {
    writeFileSync(path, "", { flag: "wx", mode: isPrivate ? OWNER_ONLY : undefined });
    undo.push(() => rmSync(path));
  }
  // Opened for writing, so that a read-only file fails before there is anything to undo.
  const [before, { mode }] = [readFileSync(path, { flag: "r+" }), statSync(path)];
  if (isPrivate && (mode & 0o777) !== OWNER_ONLY) {
    chmodSync(path, OWNER_ONLY);
    undo.push(() => chmodSync(path, mode));
  }
  undo.push(() => overwrite(path, before));
  overwrite(path, Buffer.from(before.subarray(0, BOM.length).equals(BOM) ? `\ufeff${text}` : text));
}

/**
 * A rename would change the file's owner, replace a symbolic link, and fail on a file that is mounted in a container.
 * Truncating last means that the old content still fits on a full disk.
 */
function overwrite(path: string, bytes: Buffer): void {
  writeFileSync(path, bytes, { flag: "r+" });
  truncateSync(path, bytes.length);
}
