// Follows removed text out of its thread: into plug-ins' rows and workspace files, and to the threads that read those.
import { basename, join } from "node:path";
import { sql } from "kysely";
import type { Place } from "../../agent/scope.ts";
import type { SessionState } from "../../agent/session.ts";
import { removeFiles } from "../../lib/files.ts";
import { LIMITS } from "../../lib/limits.ts";
import { readInside, writeInside } from "../../lib/workspace.ts";
import { rowsOf } from "../pages.ts";
import { channelWorkspace, threadWorkspace, WORKSPACES } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import { writtenAfter } from "./holders.ts";
import type { Plan } from "./plan.ts";
import type { Wording } from "./wording.ts";

/** Two words in a row. A time zone, an id or a cron expression has none. */
const PROSE = /\p{L}{2}\S*\s+\S*\p{L}{2}/u;

/**
 * Call it before the plan is committed, which forgets the text. It can be repeated. Resolves with the other threads
 * that must apply the removal with `plan.taken`.
 */
export async function spreadRemoval(
  db: Db,
  dataDir: string,
  { id, place }: { id: string; place: Place },
  { files, taken, wording }: Plan,
): Promise<string[]> {
  for (const path of files) {
    await removeFiles(join(threadWorkspace(dataDir, place, id), basename(path)));
    const workspace = basename(channelWorkspace(dataDir, place));
    await db.deleteFrom("sources").where((is) => is.and({ workspace, path })).execute();
  }
  if (!taken) return [];
  const holders = db.selectFrom("sources").select(["thread", "collection", "key", "workspace", "path"]).distinct();
  const threads = new Set<string>();
  for (const { thread, collection, key, workspace, path } of await holders.where(writtenAfter(taken)).execute()) {
    if (collection && key !== null) {
      for (const reader of await cutRow(db, place.platform, { collection, key }, wording)) threads.add(reader);
    } else if (workspace && path) {
      await cutFile(join(dataDir, WORKSPACES, workspace), path, wording);
    } else if (thread) {
      threads.add(thread);
    }
  }
  threads.delete(id);
  return [...threads];
}

/** Resolves with the threads that have the row's former text in their prompt. */
async function cutRow(
  db: Db,
  platform: string,
  address: { collection: string; key: string },
  wording: Wording,
): Promise<string[]> {
  while (true) {
    const row = await db.selectFrom("collections").selectAll().where((is) => is.and(address)).executeTakeFirst();
    if (!row) return [];
    // The plug-in must still be able to find the row by its name, and to work out when it is due.
    const isText = (value: unknown): value is string =>
      typeof value === "string" && !row.key.includes(value) && (row.due_at === null || PROSE.test(value));
    const data = JSON.stringify(parse(row.data), (_key, value) => (isText(value) ? wording.cut(value) : value));
    if (data === JSON.stringify(parse(row.data))) return [];
    const unchanged = db.updateTable("collections").where((is) => is.and({ ...address, version: row.version }));
    if (!(await unchanged.set({ data, version: row.version + 1 }).executeTakeFirstOrThrow()).numUpdatedRows) continue;
    await db.deleteFrom("passages").where((is) => is.and(address)).execute();
    return findPromptsHolding(db, platform, row.channel, wording);
  }
}

/** `channel` is a row's label. A row without one may be in any prompt. */
export async function findPromptsHolding(
  db: Db,
  platform: string,
  channel: string | null,
  wording: Wording,
): Promise<string[]> {
  const near = channel ? sql`(private = 1 or platform || ':' || channel = ${channel})` : sql`1 = 1`;
  const threads: string[] = [];
  for await (const { id, prompt } of rowsOf(db, "threads", sql`platform = ${platform} and prompt is not null and ${near}`)) {
    if (wording.isIn(parse<SessionState["prompt"]>(prompt ?? "null")?.context ?? "")) threads.push(id);
  }
  return threads;
}

/** A file that is gone, or that a tool has replaced by a link, holds nothing of the text. */
async function cutFile(workspace: string, path: string, wording: Wording): Promise<void> {
  const data = await readInside(workspace, path, LIMITS.fileBytes).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EIO" && error.code !== "EMFILE") return undefined;
    throw error;
  });
  const cut = data && wording.cutFile(data);
  if (cut) await writeInside(workspace, path, cut);
}
