import { cp, lstat, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";

const ifPresent = <T>(pending: Promise<T>): Promise<T | undefined> =>
  pending.catch((error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));

export const isEmpty = async (folder: string): Promise<boolean> => !(await ifPresent(readdir(folder)))?.length;

/**
 * Copies a folder that tools may be working in: a file that vanishes is left out, and so are sockets and pipes. Links
 * are copied as links. Resolves with the number of files.
 */
export async function copyTree(from: string, to: string): Promise<number> {
  const names = await ifPresent(readdir(from));
  if (!names) return 0;
  await mkdir(to, { recursive: true });
  let files = 0;
  for (const name of names) {
    const [source, target] = [join(from, name), join(to, name)];
    const stats = await ifPresent(lstat(source));
    if (stats?.isDirectory()) files += await copyTree(source, target);
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
    const copying = cp(source, target, { verbatimSymlinks: true, preserveTimestamps: true });
    files += (await ifPresent(copying.then(() => 1))) ?? 0;
  }
  return files;
}
