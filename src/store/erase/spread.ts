// Follows removed text out of its thread: into plug-ins' rows and workspace files, and to the threads that read those.
import { existsSync } from "node:fs";
import { rename, rmdir } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { workspaceOfAnyFile } from "../../agent/sources.ts";
import { randomId } from "../../lib/ids.ts";
import { removeInside, withPath, writeInside } from "../../lib/workspace.ts";
import { addInput } from "../inbox.ts";
import { channelWorkspace, THREADS, WORKSPACES } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import type { Revision, Taken } from "../shapes/input.ts";
import { markDue, type ThreadRef } from "../threads.ts";
import { findHolders, type Holder, readersOfFiles, readFile, textsIn } from "./holders.ts";
import type { Plan } from "./plan.ts";
import type { Removal } from "./removal.ts";
import { findUnexplained } from "./unexplained.ts";
import { hashOf, Wording } from "./wording.ts";

/** Makes the thread `reader` cut the removed words that it has read. */
export type Cut = (reader: string, taken: Taken) => Promise<void>;

/** A thread that has read removed text, and what it must cut. */
interface PendingCut {
  reader: string;
  taken: Taken;
}

/** Two words in a row. A time zone, an id or a cron expression has none. */
const PROSE = /\p{L}{2}\S*\s+\S*\p{L}{2}/u;

/**
 * Cuts the removed text from rows and files. Call it before the plan is committed, while the text is still stored. It
 * can be repeated. Resolves with the other threads that may have read the text.
 */
export async function spreadRemoval(
  db: Db,
  dataDir: string,
  { id, place }: ThreadRef,
  { removal, files, origin, reachedFiles, wording }: Plan,
): Promise<PendingCut[]> {
  const near = db
    .selectFrom("threads")
    .select("id")
    .where((is) => is.and({ platform: place.platform, channel: place.channel }));
  // Goes by `due_at`, since a turn that has only read so far may not have stored its `status` yet.
  const findWorking = async () =>
    reachedFiles ? await near.where("due_at", "is not", null).where("id", "!=", id).execute() : [];
  const before = await findWorking();
  await removeAttachments(db, dataDir, basename(channelWorkspace(dataDir, place)), removal, files);
  if (!origin) return [];
  const readers = reachedFiles ? await readersOfFiles(db, dataDir, { id, place }, origin.after[0]?.seq ?? 0) : [];
  const cuts = await cutHolders(db, dataDir, { ...origin, after: [...origin.after, ...readers] }, wording, id);

  // A running call may have read a file already, and not stored its result yet. Its turn applies these revisions later.
  const late: Revision[] = [{ kind: "cut", taken: { ...origin, pieces: [], hashes: wording.found.map(hashOf) } }];
  const message = removal.target?.message;
  if (message && files.length && !removal.remaining) late.push({ kind: "delete", message });
  for (const thread of new Set([...before, ...(await findWorking())].map((row) => row.id))) {
    await db.transaction().execute(async (trx) => {
      if (await markDue(trx, thread)) for (const revision of late) await addInput(trx, thread, revision);
    });
  }
  return cuts;
}

/** Cuts the rows and files written after `origin`. Resolves with the threads that read any of them, except `done`. */
export async function cutHolders(
  db: Db,
  dataDir: string,
  origin: Omit<Taken, "pieces">,
  wording: Wording,
  done?: string,
): Promise<PendingCut[]> {
  const { after, holders } = await findHolders(db, wording.isEmpty ? [] : origin.after);
  const others = holders.filter(({ thread, path }) => path || thread !== done);
  const known = others.filter(({ seen_thread }) => !workspaceOfAnyFile(seen_thread));
  const suspects = others.filter(({ seen_thread }) => workspaceOfAnyFile(seen_thread));
  if (suspects.length || known.some(({ path }) => path)) await wording.complete();
  const points = (isAny: boolean) => after.filter(({ thread }) => Boolean(workspaceOfAnyFile(thread)) === isAny);
  const cuts = await cutEach(db, dataDir, known, { ...origin, after: points(false) }, wording);

  const unexplained = await findUnexplained(db, dataDir, { suspects, known, origin: done }, wording);
  const narrow = new Wording(origin.mark, origin.spared);
  narrow.addPieces(unexplained.pieces);
  return [...cuts, ...(await cutEach(db, dataDir, unexplained.holders, { ...origin, after: points(true) }, narrow))];
}

async function cutEach(
  db: Db,
  dataDir: string,
  holders: Holder[],
  origin: Omit<Taken, "pieces">,
  wording: Wording,
): Promise<PendingCut[]> {
  const threads = new Set<string>();
  for (const holder of holders) {
    const { thread, collection, key, workspace, path } = holder;
    if (collection && key !== null) {
      await cutRow(db, { collection, key }, wording);
    } else if (workspace && path) {
      await cutFile(db, dataDir, { workspace, path }, wording);
    } else if (thread) {
      threads.add(thread);
      // Adds to `found` the pieces that only this reader still has.
      for await (const text of textsIn(db, dataDir, holder)) wording.cut(text);
    }
  }
  const taken = { ...origin, pieces: wording.found };
  return taken.pieces.length ? [...threads].map((reader) => ({ reader, taken })) : [];
}

/**
 * Deletes the target's attachments. It finds them by `sources`, since a file may have been moved, and another file may
 * have taken the path at which it was `saved`.
 */
export async function removeAttachments(
  db: Db,
  dataDir: string,
  workspace: string,
  { target, keptFiles = [] }: Pick<Removal, "target" | "keptFiles">,
  saved: string[] = [],
): Promise<void> {
  if (!target) return;
  const folder = join(dataDir, WORKSPACES, workspace);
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
    // Values that repeat the key, and a due row's non-prose values, stay: the plug-in finds and schedules the row by
    // them.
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

async function cutFile(
  db: Db,
  dataDir: string,
  file: { workspace: string; path: string },
  wording: Wording,
): Promise<void> {
  const { workspace, path } = file;
  const folder = join(dataDir, WORKSPACES, workspace);
  const data = await readFile(folder, path);
  const cut = data && (await wording.cutFile(data));
  // A mark may be longer than what it replaces, and a full workspace must not hold up a removal.
  if (cut) await writeInside(folder, path, cut, { metered: false });

  // Names in the path are cut too, except that of a thread's own folder, which is an id.
  const names = path.split(sep).map((name, n, all) => (all[0] === THREADS && n < 2 ? name : wording.cut(name)));
  let to = join(...names);
  if (to === path) return;
  if (existsSync(join(folder, to))) to = join(dirname(to), `${randomId().slice(0, 6)} ${basename(to)}`);
  const rows = db
    .selectFrom("sources")
    .selectAll()
    .where((is) => is.and(file));
  if (data) {
    // The sources are copied before the rename, so that a crash at any point leaves the file with its sources.
    for (const { id: _, ...row } of await rows.execute())
      await db
        .insertInto("sources")
        .values({ ...row, path: to })
        .execute();
    await withPath(folder, path, (from) => withPath(folder, to, (safe) => rename(from, safe), { create: true }));
  }
  // A folder that other files still use stays.
  for (let above = dirname(path); !to.startsWith(above + sep) && above !== "."; above = dirname(above)) {
    await withPath(folder, above, rmdir).catch(() => {});
  }
  await db
    .deleteFrom("sources")
    .where((is) => is.and(file))
    .execute();
}
