import { readdir, rm } from "node:fs/promises";
import { sep } from "node:path";

/** Joins a path as bytes, since a tool may give a file a name that is not UTF-8. */
export const pathIn = (folder: string | Buffer, name: Buffer): Buffer =>
  Buffer.concat([Buffer.from(folder), Buffer.from(sep), name]);

export const removeFiles = (path: string | Buffer): Promise<void> =>
  rm(path, { recursive: true, force: true, maxRetries: 2 });

/** The folder stays, since a tool server may be working in it. */
export async function emptyFolder(folder: string): Promise<void> {
  for (const name of await readdir(folder, "buffer").catch(() => [])) await removeFiles(pathIn(folder, name));
}
