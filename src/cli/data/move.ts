import { settingsIn } from "../../config/index.ts";
import { copyStore } from "../../store/copy.ts";
import { openStore, sqliteIn, using } from "../../store/open.ts";
import { holdSqlite } from "../../store/sqlite.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { openCurrent } from "./store.ts";

/** The target comes from the settings, so that its password is on no command line and `run` will find it. */
export async function move(folder: string | undefined): Promise<void> {
  const { dataDir, databaseUrl: url } = settingsIn(folder);
  if (!url) {
    throw new ThreadlingError(
      "move",
      "DATABASE_URL is not set.",
      "Set it in .env to the empty PostgreSQL database to move to.",
    );
  }
  const source = sqliteIn(dataDir);
  const counts = await using(openCurrent(source), (from) => {
    const release = holdSqlite(source.file);
    return using(openStore({ url }), (to) => copyStore(from, to)).finally(release);
  });
  const rows = Object.entries(counts).map(([table, count]) => `${table} ${count}`);
  console.log(`Moved to PostgreSQL. Rows, counted on both sides: ${rows.join(", ")}.`);
  console.log(`The workspaces stay in ${dataDir}. ${source.file} is no longer used: delete it once all is well.`);
}
