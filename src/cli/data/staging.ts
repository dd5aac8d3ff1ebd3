import { existsSync } from "node:fs";
import { chmod, copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { removeFiles } from "../../lib/files.ts";
import { assertSound } from "../../store/damage.ts";
import { openStore, SQLITE_FILE, type Store, sqliteIn } from "../../store/open.ts";

/** Where a command works on a copy. One name, so that what an interrupted command left is cleared by the next. */
export const stagingIn = (dataDir: string): string => join(dataDir, "restoring-backup");

/** Copies a folder's SQLite store, checks the copy, and opens it in today's format. The original is only read. */
export async function openCopy(from: string, staging: string): Promise<Store> {
  await removeFiles(staging);
  await mkdir(staging, { mode: 0o700 });
  // A store that was not stopped cleanly has its newest rows in the log.
  for (const name of [SQLITE_FILE, `${SQLITE_FILE}-wal`].filter((name) => existsSync(join(from, name)))) {
    await copyFile(join(from, name), join(staging, name));
    await chmod(join(staging, name), 0o600);
  }
  const copy = sqliteIn(staging);
  await assertSound(copy.file);
  return openStore(copy, { existing: true });
}
