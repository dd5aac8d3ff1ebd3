// The sources of workspace files. They are rows of `sources`, so every replica sees them and a backup has them.
import { join, sep } from "node:path";
import { type Expression, type SqlBool, sql } from "kysely";
import type { FileSources } from "../agent/file-use.ts";
import type { Source } from "../agent/sources.ts";
import { versionsUnder } from "../lib/file-versions.ts";
import { threadFolder, WORKSPACES } from "./place.ts";
import type { Db } from "./schema.ts";
import { addSources, type Holder, sourceOfRow } from "./sources.ts";

const PATHS_AT_ONCE = 500;

/** The files that were saved from one chat message. */
export interface Attachments {
  platform: string;
  workspace: string;
  paths: string[];
  source: Source;
}

export function addAttachments(db: Db, thread: string, { paths, source, ...where }: Attachments): Promise<void> {
  const { platform, workspace } = where;
  return addSources(
    db,
    paths.map((path) => ({ platform, thread, workspace, path })),
    [source],
  );
}

/** The path itself, the folders above it, and all under it. */
function touches(path: string): Expression<SqlBool> {
  if (!path) return sql`1 = 1`;
  const above = path.split(sep).map((_, n, parts) => parts.slice(0, n).join(sep));
  const pastSep = String.fromCharCode(sep.charCodeAt(0) + 1);
  return sql`(path in (${sql.join([...above, path])}) or (path > ${path + sep} and path < ${path + pastSep}))`;
}

function holdersAt(platform: string, thread: string, workspace: string, paths: string[]): Holder[] {
  const own = threadFolder(thread) + sep;
  return [...new Set(paths)].map((path) => ({
    platform,
    workspace,
    path,
    thread: path.startsWith(own) ? thread : null,
  }));
}

/** For the calls of one thread. */
export const fileSourcesIn = (db: Db, dataDir: string, platform: string, thread: string): FileSources => ({
  async read({ workspace, path }) {
    const files = db.selectFrom("sources").where("workspace", "=", workspace).where(touches(path));
    // A folder may hold thousands of files, so only the newest row of each author and mark is taken.
    const newest = files
      .where("path", "!=", path || sep)
      .select(db.fn.max<number>("id").as("id"))
      .groupBy(["person", "private"]);
    const rows = await files
      .selectAll()
      .where((is) => is.or([is("path", "=", path || sep), is("id", "in", newest)]))
      .orderBy("id")
      .execute();
    const isOwn = (row: { path: string | null }): boolean => Boolean(path) && row.path === path;
    const others = rows
      .filter((row) => !isOwn(row))
      .map((row): Source => {
        // The call may never open that file, so its result is no copy of it.
        const { message: _, channel: __, seen, ...source } = sourceOfRow(row);
        return { ...source, seen: seen ?? { thread: row.thread ?? "", seq: row.id } };
      });
    return { own: rows.filter(isOwn).map(sourceOfRow), others };
  },

  claim: (claim, file, sources) => addSources(db, { platform, ...file, claim }, sources),

  settle: (claim, workspace, { changed, removed }, sources) =>
    db.transaction().execute(async (trx) => {
      const claimed = trx.deleteFrom("sources").where("claim", "=", claim).where("workspace", "=", workspace);
      const ids = (await claimed.returning("id").execute()).map(({ id }) => id);
      // Rows that are newer than the claim are from another call, whose content may be the one that stayed.
      const older = trx
        .deleteFrom("sources")
        .where("workspace", "=", workspace)
        .where("claim", "is", null)
        .where(
          "id",
          "<",
          ids.reduce((first, id) => Math.min(first, id), ids.length ? Number.MAX_SAFE_INTEGER : 0),
        );
      // An attachment that was changed in place may still hold its message's text.
      for (const [paths, rows] of [
        [removed, older],
        [changed, older.where("message", "is", null)],
      ] as const) {
        for (let from = 0; from < paths.length; from += PATHS_AT_ONCE) {
          await rows.where("path", "in", paths.slice(from, from + PATHS_AT_ONCE)).execute();
        }
      }
      await addSources(trx, holdersAt(platform, thread, workspace, changed), sources);
    }),

  async recover(claim) {
    for (const row of await db.selectFrom("sources").selectAll().where("claim", "=", claim).execute()) {
      const workspace = row.workspace ?? "";
      const files = await versionsUnder(join(dataDir, WORKSPACES, workspace), row.path ?? "");
      await addSources(db, holdersAt(platform, thread, workspace, [...files.keys()]), [sourceOfRow(row)]);
    }
    await db.deleteFrom("sources").where("claim", "=", claim).execute();
  },
});
