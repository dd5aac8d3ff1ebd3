import { existsSync } from "node:fs";
import { chmod, copyFile, lstat, mkdir, mkdtemp, rename, stat } from "node:fs/promises";
import { join } from "node:path";
import { WORKSPACES } from "../../bot/place.ts";
import { resolvePath } from "../../config/files.ts";
import { settingsIn } from "../../config/index.ts";
import { copyStore } from "../../store/copy.ts";
import { forgetHeard } from "../../store/cursors.ts";
import { openStore, SQLITE_FILE, sqliteIn, using } from "../../store/open.ts";
import { holdSqlite } from "../../store/sqlite.ts";
import { assertSound, sealSqlite } from "../../store/sqlite-file.ts";
import { explain, hasCode, ThreadlingError } from "../../util/errors.ts";
import { removeFiles } from "../../util/files.ts";
import { copyTree, isEmpty } from "./files.ts";

/** Nothing in use is touched until a copy of the backup has proved sound, and nothing is ever deleted. */
export async function restore(folder: string | undefined, options: { from: string; replace?: boolean }): Promise<void> {
  const { dataDir, databaseUrl: url } = settingsIn(folder);
  const from = resolvePath(process.cwd(), options.from);
  // An empty file would open as an empty store.
  if (!(await stat(sqliteIn(from).file).catch(() => undefined))?.size) {
    const remedy = `Name a folder that \`threadling backup\` wrote to the end. It holds ${SQLITE_FILE}.`;
    throw new ThreadlingError("restore", `There is no backup in ${from}.`, remedy);
  }

  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await assertMovable(dataDir);
  const release = url ? undefined : holdSqlite(sqliteIn(dataDir).file);
  // One name, so that what an interrupted restore left is cleared by the next.
  const staging = join(dataDir, "restoring-backup");
  try {
    const inTheWay = url ? [] : withLog(SQLITE_FILE).filter((name) => existsSync(join(dataDir, name)));
    if (!(await isEmpty(join(dataDir, WORKSPACES)))) inTheWay.push(WORKSPACES);
    if (inTheWay.length && !options.replace) {
      const remedy = "Add --replace to set that aside, or restore into another DATA_DIR. Nothing was changed.";
      throw new ThreadlingError("not-empty", `${dataDir} already holds ${inTheWay.join(", ")}.`, remedy);
    }

    await removeFiles(staging);
    await mkdir(staging, { mode: 0o700 });
    await stageStore(from, staging);
    const files = await copyTree(join(from, WORKSPACES), join(staging, WORKSPACES));
    if (url)
      await using(openStore(sqliteIn(staging)), (copy) => using(openStore({ url }), (to) => copyStore(copy, to)));
    if (inTheWay.length) console.log(`What was there is now in ${await setAside(dataDir, inTheWay)}.`);
    if (existsSync(join(staging, WORKSPACES))) await rename(join(staging, WORKSPACES), join(dataDir, WORKSPACES));
    if (!url) await rename(sqliteIn(staging).file, sqliteIn(dataDir).file);
    console.log(`Restored the store from ${from}. Files: ${files}.`);
  } finally {
    await removeFiles(staging);
    release?.();
  }
}

/** The workspaces are swapped by renaming, which would take them off a volume of their own. */
async function assertMovable(dataDir: string): Promise<void> {
  const folder = join(dataDir, WORKSPACES);
  const own = await lstat(folder).catch(() => undefined);
  if (!own || (!own.isSymbolicLink() && own.dev === (await stat(dataDir)).dev)) return;
  const remedy =
    "Restore into another DATA_DIR and copy from there, or put all of DATA_DIR on that volume. Nothing was changed.";
  throw new ThreadlingError("restore", `${folder} is a link or a volume of its own.`, remedy);
}

const withLog = (file: string): string[] => [file, `${file}-wal`, `${file}-shm`];

/** Copies the backup's store, checks it, and brings it to today's format. */
async function stageStore(from: string, staging: string): Promise<void> {
  // A data folder that was copied by hand has its newest rows in the log.
  for (const name of [SQLITE_FILE, `${SQLITE_FILE}-wal`].filter((name) => existsSync(join(from, name)))) {
    await copyFile(join(from, name), join(staging, name));
    await chmod(join(staging, name), 0o600);
  }
  await using(openStore(sqliteIn(staging)), async ({ db }) => {
    await assertSound(db);
    // What was said since the backup has been answered, and its tools have run.
    await forgetHeard(db);
    await sealSqlite(db);
  }).catch((error: Error) => {
    if (hasCode(error, "store-newer")) throw error;
    const remedy = "Use another backup. Nothing was changed.";
    throw new ThreadlingError("restore", `The backup in ${from} is damaged: ${explain(error.cause ?? error)}.`, remedy);
  });
}

async function setAside(dataDir: string, names: string[]): Promise<string> {
  const folder = await mkdtemp(join(dataDir, `replaced-${new Date().toISOString().slice(0, 10)}-`));
  for (const name of names) await rename(join(dataDir, name), join(folder, name));
  return folder;
}
