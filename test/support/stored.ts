import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { rowsOf, TABLES } from "../../src/store/pages.ts";
import { inStore } from "./team-test.ts";

/** Every value in the store, and the content of every workspace file. */
export async function storedText(team, isWanted = (_table, _row) => true) {
  const values = [];
  await inStore(team, async (db) => {
    for (const table of TABLES) {
      for await (const row of rowsOf(db, table)) if (isWanted(table, row)) values.push(...Object.values(row));
    }
  });
  const folder = join(team.env.DATA_DIR, "workspaces");
  for (const name of existsSync(folder) ? readdirSync(folder, { recursive: true }) : []) {
    try {
      if (statSync(join(folder, name)).isFile()) values.push(readFileSync(join(folder, name)));
    } catch (error) {
      // The bot may be removing it just now.
      if (error.code !== "ENOENT") throw error;
    }
  }
  return values.join("\n");
}
