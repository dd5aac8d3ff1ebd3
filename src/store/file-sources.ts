// The sources of workspace files. They are rows of `sources`, so every replica sees them and a backup has them.
import { existsSync } from "node:fs";
import { join, sep } from "node:path";
import { type Expression, type SqlBool, sql } from "kysely";
import type { FileRef, FileSources } from "../agent/file-use.ts";
import type { Source } from "../agent/sources.ts";
import { versionsUnder } from "../lib/file-versions.ts";
import { batchesOf } from "./pages.ts";
import { threadFolder, WORKSPACES } from "./place.ts";
import type { Db } from "./schema.ts";
import { addSources, type Holder, type SourceRow, sourceOfRow } from "./sources.ts";

/** A message's file as it was saved, with the files inside it. */
export interface Attachments {
  platform: string;
  workspace: string;
  paths: string[];
  source: Source;
}

/** An attachment never overwrites a file, so any rows at its path belong to a file that is gone, and are deleted. */
export async function addAttachments(db: Db, thread: string, attachments: Attachments): Promise<void> {
  const { platform, workspace, paths, source } = attachments;
  for (const path of paths) {
    await db
      .deleteFrom("sources")
      .where((is) => is.and({ workspace, path }))
      .where("claim", "is", null)
      .execute();
    await addSources(db, { platform, thread, workspace, path }, [source]);
  }
}

/** A condition on `sources`: the row is for the path itself, a folder above it, or anything under it. */
function touches({ workspace, path }: FileRef): Expression<SqlBool> {
  const inWorkspace = sql<SqlBool>`workspace = ${workspace}`;
  if (!path) return inWorkspace;
  const above = path.split(sep).map((_, n, parts) => parts.slice(0, n).join(sep));
  const pastSep = String.fromCharCode(sep.charCodeAt(0) + 1);
  // Two queries, since for an `or` SQLite would read all of the workspace's rows.
  return sql`id in (select id from sources where ${inWorkspace} and path in (${sql.join([...above, path])})
    union all select id from sources where ${inWorkspace} and path > ${path + sep} and path < ${path + pastSep})`;
}

/** A folder may hold thousands of files. Of their rows, only the newest for each author and privacy is returned. */
async function rowsTouching(db: Db, dataDir: string, { workspace, path }: FileRef): Promise<SourceRow[]> {
  const files = db.selectFrom("sources").where(touches({ workspace, path }));
  const newest = files
    .where("path", "!=", path || sep)
    .select(db.fn.max<number>("id").as("id"))
    .groupBy(["person", "private"]);
  const rows = await files
    .selectAll()
    .where((is) => is.or([is("path", "=", path || sep), is("id", "in", newest)]))
    .orderBy("id")
    .execute();
  // A file's rows stay if `disk` or retention removed it. They must not mark later calls, so they are filtered out.
  const root = join(dataDir, WORKSPACES, workspace);
  const isLive = (row: SourceRow): boolean => row.claim !== null || existsSync(join(root, row.path ?? ""));
  if (rows.every(isLive)) return rows;
  const live = (await files.selectAll().orderBy("id").execute()).filter(isLive);
  return [...new Map(live.map((row) => [row.path === path ? row.id : `${row.person}:${row.private}`, row])).values()];
}

const ownerOf = (path: string, thread: string): string | null =>
  path.startsWith(threadFolder(thread) + sep) ? thread : null;

const holdersAt = (platform: string, thread: string, workspace: string, paths: string[]): Holder[] =>
  paths.map((path) => ({ platform, workspace, path, thread: ownerOf(path, thread) }));

/** Reads and writes files' sources for the calls of one thread. */
export const fileSourcesIn = (db: Db, dataDir: string, platform: string, thread: string): FileSources => ({
  async read({ workspace, path }) {
    const rows = await rowsTouching(db, dataDir, { workspace, path });
    const isOwn = (row: { path: string | null }): boolean => Boolean(path) && row.path === path;
    const others = rows
      .filter((row) => !isOwn(row))
      .map((row): Source => {
        // The call may never open that file, so its result is no copy of it.
        const { message, channel, thread, file, seen, ...source } = sourceOfRow(row);
        return { ...source, seen: seen ?? { thread: row.thread ?? "", seq: row.id } };
      });
    return { own: rows.filter(isOwn).map(sourceOfRow), others };
  },

  claim: (claim, file, sources) => addSources(db, { platform, ...file, claim }, sources),

  settle: (claim, workspace, { changed, removed, movedTo }, sources) =>
    db.transaction().execute(async (trx) => {
      const claimed = trx.deleteFrom("sources").where("claim", "=", claim).where("workspace", "=", workspace);
      const ids = (await claimed.returning("id").execute()).map(({ id }) => id);
      // Rows that are newer than the claim are from another call, whose content may be the one that stayed.
      const claimId = ids.length ? ids.reduce((first, id) => Math.min(first, id)) : 0;
      const inWorkspace = trx.deleteFrom("sources").where("workspace", "=", workspace);
      const older = inWorkspace.where("claim", "is", null).where("id", "<", claimId);
      for (const paths of batchesOf(removed.filter((path) => !movedTo.has(path)))) {
        await older.where("path", "in", paths).execute();
      }
      // An attachment that was changed in place may still hold its message's text.
      for (const paths of batchesOf(changed))
        await older.where("message", "is", null).where("path", "in", paths).execute();
      const settled = trx.updateTable("sources").where("workspace", "=", workspace).where("claim", "is", null);
      for (const [from, to] of movedTo) {
        await settled
          .where("path", "=", from)
          .set({ path: to, thread: ownerOf(to, thread) })
          .execute();
      }
      await addSources(trx, holdersAt(platform, thread, workspace, changed), sources);
    }),

  add: ({ workspace, path }, sources) => addSources(db, holdersAt(platform, thread, workspace, [path]), sources),

  async recover(claim) {
    for (const row of await db.selectFrom("sources").selectAll().where("claim", "=", claim).execute()) {
      const workspace = row.workspace ?? "";
      const files = await versionsUnder(join(dataDir, WORKSPACES, workspace), row.path ?? "");
      await addSources(db, holdersAt(platform, thread, workspace, [...files.keys()]), [sourceOfRow(row)]);
    }
    await db.deleteFrom("sources").where("claim", "=", claim).execute();
  },
});
