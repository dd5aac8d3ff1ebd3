import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";

/**
 * Every file at or under `path`, by its path from `root`, with a text that changes whenever the file is written or
 * replaced. It holds the time of the inode's last change, which no program can set. Links are not followed.
 */
export async function versionsUnder(root: string, path: string): Promise<Map<string, string>> {
  const versions = new Map<string, string>();
  async function visit(path: string): Promise<void> {
    const info = await lstat(join(root, path), { bigint: true }).catch(() => undefined);
    if (info?.isFile()) versions.set(path, `${info.ino}:${info.ctimeNs}:${info.size}`);
    if (!info?.isDirectory()) return;
    const names = await readdir(join(root, path)).catch(() => []);
    await Promise.all(names.map((name) => visit(join(path, name))));
  }
  await visit(path);
  return versions;
}
