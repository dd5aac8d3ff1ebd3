import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";

export interface FileVersion {
  /** Stays when the file is moved. An inode's number alone would not do, since a new file may get it. */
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
