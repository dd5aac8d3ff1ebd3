import { existsSync } from "node:fs";
import { chmod, copyFile, mkdir, rename } from "node:fs/promises";
import { join, resolve, sep } from "node:path";
import { storeSettingsIn } from "../../config/index.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { removeFiles } from "../../lib/files.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { copyStore } from "../../store/copy.ts";
import { ERASURES } from "../../store/erase/record.ts";
import { locationOf, openExisting, openStore, sqliteIn, using } from "../../store/open.ts";
import { WORKSPACES } from "../../store/place.ts";
import { sealSqlite } from "../../store/sqlite-file.ts";
import { copyTree, isEmpty, realPathOf } from "./files.ts";

/** A backup is a SQLite file and the workspaces, whichever database it came from, in the format of its store. */
export async function backup(folder: string | undefined, options: { to: string }): Promise<void> {
  const settings = storeSettingsIn(folder);
  const to = resolvePath(process.cwd(), options.to);
  const workspaces = resolve(settings.dataDir, WORKSPACES);
  if (((await realPathOf(to)) + sep).startsWith((await realPathOf(workspaces)) + sep)) {
    throw new ThreadlingError(
      "backup",
      `${to} is in the workspaces, where tools could read it.`,
      "Name another folder.",
    );
  }
  if (!(await isEmpty(to).catch(() => false))) {
    throw new ThreadlingError("backup", `${to} is there already, and is no empty folder.`, "Name a new one.");
  }

  // The store gets its name last, so that an interrupted backup cannot be restored.
  const partial = join(to, "partial");
  const file = join(partial, "unfinished");
  await using(openExisting(locationOf(settings)), async (store) => {
    try {
      await mkdir(partial, { recursive: true, mode: 0o700 });
      const { threads } = await using(openStore({ file }, { format: store.format }), async (copy) => {
        const counts = await copyStore(store, copy);
        await sealSqlite(copy.db);
        return counts;
      });
      const files = await copyTree(workspaces, join(partial, WORKSPACES));
      await mkdir(join(partial, WORKSPACES), { recursive: true });
      await Promise.all([chmod(join(partial, WORKSPACES), 0o700), chmod(file, 0o600)]);
      await rename(join(partial, WORKSPACES), join(to, WORKSPACES));
      const erasures = join(settings.dataDir, ERASURES);
      if (existsSync(erasures)) await copyFile(erasures, join(to, ERASURES));
      await rename(file, sqliteIn(to).file);
      console.log(`Backed up to ${to}. Threads: ${threads}, files: ${files}.`);
    } catch (error) {
      if (error instanceof ThreadlingError) throw error;
      const remedy = "Check that the folder is writable and its disk not full.";
      throw new ThreadlingError("backup", `The backup to ${to} failed: ${explain(error)}.`, remedy);
    } finally {
      await removeFiles(partial);
    }
  });
}
