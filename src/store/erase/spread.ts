// Follows removed text out of its thread: into plug-ins' rows and workspace files, and to the threads that read those.
import { basename, join } from "node:path";
import type { Place } from "../../agent/scope.ts";
import { LIMITS } from "../../lib/limits.ts";
import { readInside, removeInside, writeInside } from "../../lib/workspace.ts";
import { channelWorkspace, WORKSPACES } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import type { Taken } from "../shapes/input.ts";
import { writtenAfter } from "./holders.ts";
import type { Plan } from "./plan.ts";
import type { Removal } from "./removal.ts";
import type { Wording } from "./wording.ts";

/** Two words in a row. A time zone, an id or a cron expression has none. */
const PROSE = /\p{L}{2}\S*\s+\S*\p{L}{2}/u;

/**
 * Call it before the plan is committed, which forgets the text. It can be repeated. Resolves with the other threads
 * that may have read the text, each with what it must cut.
 */
export async function spreadRemoval(
  db: Db,
  dataDir: string,
  { id, place }: { id: string; place: Place },
  { removal, files, origin, wording }: Plan,
): Promise<{ reader: string; taken: Taken }[]> {
  await removeAttachments(db, channelWorkspace(dataDir, place), removal, files);
  if (!origin) return [];
  const holders = db.selectFrom("sources").select(["thread", "collection", "key", "workspace", "path"]).distinct();
  const threads = new Set<string>();
  for (const { thread, collection, key, workspace, path } of await holders.where(writtenAfter(origin)).execute()) {
    if (collection && key !== null) {
      await cutRow(db, { collection, key }, wording);
    } else if (workspace && path) {
      await cutFile(join(dataDir, WORKSPACES, workspace), path, wording);
    } else if (thread) {
      threads.add(thread);
    }
  }
  threads.delete(id);
  const taken = { ...origin, pieces: wording.found };
  return taken.pieces.length ? [...threads].map((reader) => ({ reader, taken })) : [];
}

/** Goes by `sources`, since a file may have been moved, and another may have taken the path where it was `saved`. */
async function removeAttachments(db: Db, folder: string, removal: Removal, saved: string[]): Promise<void> {
  const { target, keptFiles = [] } = removal;
  if (!target) return;
  const workspace = basename(folder);
  const attached = db
    .selectFrom("sources")
    .select(["path", "file"])
    .where("workspace", "=", workspace)
    .where("file", "is not", null);
  const rows = await attached.where((is) => is.and(target)).execute();
  const paths = rows.flatMap(({ path, file }) => (path && !keptFiles.includes(file ?? "") ? path : []));
  // An attachment from before format 3 has no row.
  for (const path of saved) if (!(await attached.where("path", "=", path).executeTakeFirst())) paths.push(path);
  for (const path of paths) {
    await removeInside(folder, path).catch((error: NodeJS.ErrnoException) => {
      if (!["ENOENT", "ENOTDIR", "outside-workspace"].includes(error.code ?? "")) throw error;
    });
    await db
      .deleteFrom("sources")
      .where((is) => is.and({ workspace, path }))
      .execute();
  }
}

async function cutRow(db: Db, address: { collection: string; key: string }, wording: Wording): Promise<void> {
  while (true) {
    const row = await db
      .selectFrom("collections")
      .selectAll()
      .where((is) => is.and(address))
      .executeTakeFirst();
    if (!row) return;
    // The plug-in must still be able to find the row by its name, and to work out when it is due.
    const isText = (value: unknown): value is string =>
      typeof value === "string" && !row.key.includes(value) && (row.due_at === null || PROSE.test(value));
    const data = JSON.stringify(parse(row.data), (_key, value) => (isText(value) ? wording.cut(value) : value));
    if (data === JSON.stringify(parse(row.data))) return;
    const unchanged = db.updateTable("collections").where((is) => is.and({ ...address, version: row.version }));
    if (!(await unchanged.set({ data, version: row.version + 1 }).executeTakeFirstOrThrow()).numUpdatedRows) continue;
    await db
      .deleteFrom("passages")
      .where((is) => is.and(address))
      .execute();
    return;
  }
}

/** A file that is gone, or that a tool has replaced by a link, holds nothing of the text. */
async function cutFile(workspace: string, path: string, wording: Wording): Promise<void> {
  const data = await readInside(workspace, path, LIMITS.fileBytes).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EIO" && error.code !== "EMFILE") return undefined;
    throw error;
  });
  const cut = data && wording.cutFile(data);
  // A mark may be longer than what it replaces, and a full workspace must not hold up a removal.
  if (cut) await writeInside(workspace, path, cut, { metered: false });
}
