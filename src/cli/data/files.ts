import { copyFile, lstat, mkdir, readdir, readlink, realpath, symlink, utimes } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pathIn } from "../../lib/files.ts";

const ifPresent = <T>(pending: Promise<T>): Promise<T | undefined> =>
  pending.catch((error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));

export const isEmpty = async (folder: string): Promise<boolean> => !(await ifPresent(readdir(folder)))?.length;

/**
 * Copies a folder that tools may be working in: a file that vanishes is left out, and so are sockets and pipes. Links
 * are copied as links. Resolves with the number of files.
 */
export async function copyTree(from: string | Buffer, to: string | Buffer): Promise<number> {
  const names = await ifPresent(readdir(from, "buffer"));
  if (!names) return 0;
  await mkdir(to, { recursive: true });
  let files = 0;
  for (const name of names) files += (await ifPresent(copyEntry(pathIn(from, name), pathIn(to, name)))) ?? 0;
  return files;
}

/** `fs.cp` would not do: it takes no path as bytes, which a file name that is not UTF-8 needs. */
async function copyEntry(source: Buffer, target: Buffer): Promise<number> {
  const stats = await lstat(source);
  if (stats.isDirectory()) return copyTree(source, target);
  if (stats.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
  else if (stats.isFile()) await copyFile(source, target).then(() => utimes(target, stats.atime, stats.mtime));
  else return 0;
  return 1;
}

/** Like `realpath`, but the end of the path need not exist yet. */
export const realPathOf = async (path: string): Promise<string> =>
  (await realpath(path).catch(() => undefined)) ??
  (dirname(path) === path ? path : join(await realPathOf(dirname(path)), basename(path)));
