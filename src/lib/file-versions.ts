import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readRange, withFile } from "./workspace.ts";

const SAMPLE_BYTES = 65_536;

export interface FileVersion {
  /** Unchanged when the file is moved. The inode number alone is not enough, since a new file may reuse it. */
  identity: string;
  /** The time of the inode's last change, which no program can set. */
  changedAt: bigint;
}

export interface FileChange {
  changed: string[];
  removed: string[];
  /** The new path of each removed file that was only moved. */
  movedTo: Map<string, string>;
}

/** Every file at or under `path`, by its path from `root`. Links are not followed. */
export async function versionsUnder(root: string, path: string): Promise<Map<string, FileVersion>> {
  const versions = new Map<string, FileVersion>();
  async function visit(path: string): Promise<void> {
    const info = await lstat(join(root, path), { bigint: true }).catch(() => undefined);
    if (info?.isFile())
      versions.set(path, { identity: `${info.ino}:${info.mtimeNs}:${info.size}`, changedAt: info.ctimeNs });
    if (!info?.isDirectory()) return;
    const names = await readdir(join(root, path)).catch(() => []);
    await Promise.all(names.map((name) => visit(join(path, name))));
  }
  await visit(path);
  return versions;
}

export function compareVersions(before: Map<string, FileVersion>, after: Map<string, FileVersion>): FileChange {
  const removed = [...before.keys()].filter((path) => !after.has(path));
  const gone = new Map(removed.map((path) => [before.get(path)?.identity, path]));
  const change: FileChange = { changed: [], removed, movedTo: new Map() };
  for (const [path, version] of after) {
    if (isDeepStrictEqual(before.get(path), version)) continue;
    change.changed.push(path);
    const from = gone.get(version.identity);
    if (from) change.movedTo.set(from, path);
  }
  return change;
}

/** A file's size and both ends, which identify a copy without a full read. Undefined if the file is unreadable. */
export const sampleOf = (
  root: string,
  path: string,
): Promise<{ size: number; ends: Buffer[]; isText: boolean } | undefined> =>
  withFile(root, path, async (file, size) => {
    const start = await readRange(file, 0, SAMPLE_BYTES);
    const end = await readRange(file, Math.max(0, size - SAMPLE_BYTES), SAMPLE_BYTES);
    // The sample may end inside a character.
    const isText =
      !start
        .toString()
        .slice(0, size > SAMPLE_BYTES ? -1 : undefined)
        .includes("\ufffd") && !start.includes(0);
    return { size, ends: [start, end], isText };
  }).catch(() => undefined);
