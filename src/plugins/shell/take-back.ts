// Undoes the writes that exceeded a limit, newest first, leaving what a full disk would have accepted.
import { constants, type Stats } from "node:fs";
import { open, readlink, rmdir, unlink } from "node:fs/promises";
import { sep } from "node:path";
import { bytesOf, walk } from "../../lib/disk.ts";
import { pathIn } from "../../lib/files.ts";
import { isWithin } from "../../lib/workspace.ts";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;

export interface Found {
  path: Buffer;
  info: Stats;
}

export async function listFiles(root: string): Promise<Found[]> {
  const found: Found[] = [];
  await walk(root, (path, info) => found.push({ path: Buffer.from(path), info }));
  return found;
}

/** A folder is dated by its creation, so that it sorts after its contents. */
const ageOf = ({ info }: Found): number => (info.isDirectory() ? info.birthtimeMs : info.ctimeMs);
const newestFirst = (a: Found, b: Found): number => ageOf(b) - ageOf(a) || b.path.length - a.path.length;

/** Survives a move, and differs for a new file that reuses a deleted file's inode. */
const identityOf = ({ info }: Found): string => `${info.ino}:${info.birthtimeMs}`;

/**
 * A new file is deleted, and a grown one cut to its old size. `excess` is by how much the quota and the reserve are
 * passed. Resolves with whether anything was undone.
 */
export async function takeBack(
  root: string,
  before: Found[],
  after: Found[],
  excess: { quota: number; reserve: number },
): Promise<boolean> {
  const known = new Map(before.map((file) => [identityOf(file), file.info]));
  const kept = new Set(after.map(identityOf));
  // A new file may be all that is left of an older one, as after `gunzip`. Only the store's reserve justifies that loss.
  const hasReplaced = before.some((file) => file.info.isFile() && !kept.has(identityOf(file)));
  let [quota, reserve] = [hasReplaced ? 0 : excess.quota, excess.reserve];
  let hasUndone = false;
  for (const file of after.toSorted(newestFirst)) {
    if (quota <= 0 && reserve <= 0) break;
    const { info } = file;
    const old = known.get(identityOf(file));
    if (old && !(info.isFile() && bytesOf(info) > bytesOf(old))) continue;
    const isFreed = await undo(root, file, old && Math.min(old.size, info.size)).then(
      () => true,
      // Another command's guard may have removed it first.
      (error: NodeJS.ErrnoException) => error.code === "ENOENT",
    );
    if (!isFreed) continue;
    hasUndone = true;
    quota -= bytesOf(info) - (old ? bytesOf(old) : 0);
    reserve -= Math.max(512 * (info.blocks - (old?.blocks ?? 0)), old ? 0 : info.blksize);
  }
  return hasUndone;
}

/** Another command may be swapping folders for links, so the folder is held open and checked. A name need not be UTF-8. */
async function undo(root: string, { path, info }: Found, size: number | undefined): Promise<void> {
  const cut = path.lastIndexOf(sep);
  const folder = await open(path.subarray(0, cut), O_RDONLY | O_DIRECTORY);
  try {
    const pinned = `/proc/self/fd/${folder.fd}`;
    if (!isWithin(root, await readlink(pinned))) throw new Error("The folder has left the workspace.");
    const safe = pathIn(pinned, path.subarray(cut + 1));
    if (size === undefined) return await (info.isDirectory() ? rmdir(safe) : unlink(safe));
    const file = await open(safe, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
    await file.truncate(size).finally(() => file.close());
  } finally {
    await folder.close();
  }
}
