import { storeSettingsIn } from "../../config/index.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { removeFiles } from "../../lib/files.ts";
import { assertVacant, copyToPostgres } from "../../store/copy.ts";
import { assertSound } from "../../store/damage.ts";
import { FORMAT } from "../../store/migrations.ts";
import { openExisting, sqliteIn, using } from "../../store/open.ts";
import { holdSqlite } from "../../store/sqlite.ts";
import { openCopy, stagingIn } from "./staging.ts";

/** The target comes from the settings, so that its password is on no command line and `run` will find it. */
export async function move(folder: string | undefined): Promise<void> {
  const { dataDir, databaseUrl: url } = storeSettingsIn(folder);
  if (!url) {
    throw new ThreadlingError(
      "move",
      "DATABASE_URL is not set.",
      "Set it in .env to the empty PostgreSQL database to move to.",
    );
  }
  const source = sqliteIn(dataDir);
  const staging = stagingIn(dataDir);
  const counts = await using(openExisting(source), async ({ format }) => {
    const release = holdSqlite(source.file);
    try {
      await assertVacant(url);
      await assertSound(source.file);
      if (format === FORMAT) return await copyToPostgres(source.file, url);
      // A copy is upgraded, so that the older version can still read the original.
      await (await openCopy(dataDir, staging)).close();
      return await copyToPostgres(sqliteIn(staging).file, url);
    } finally {
      await removeFiles(staging).finally(release);
    }
  });
  const rows = Object.entries(counts).map(([table, count]) => `${table} ${count}`);
  console.log(`Moved to PostgreSQL. Rows, counted on both sides: ${rows.join(", ")}.`);
  console.log(`The workspaces stay in ${dataDir}. ${source.file} is no longer used: delete it once all is well.`);
}
