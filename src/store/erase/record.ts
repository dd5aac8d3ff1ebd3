// Records each erasure, by ids alone, in a file beside the store, so that `restore` can apply it again to a backup.
import { appendFile, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Place } from "../../agent/scope.ts";
import { randomId } from "../../lib/ids.ts";
import { parseJson } from "../../lib/text.ts";
import { storedCursors } from "../cursors.ts";
import type { Db } from "../schema.ts";
import { purgeSqlite } from "../sqlite-file.ts";
import { getThread } from "../threads.ts";
import { findThreadsHolding } from "./holders.ts";
import { erasePerson } from "./person.ts";
import { erasePlace } from "./place.ts";
import { keepAllRemains, removeRemains, saidIn, withId } from "./remains.ts";
import { deletionOf } from "./removal.ts";
import { cutNow, eraseThread, removeFromThread } from "./thread.ts";
import { findTraces } from "./traces.ts";
import { MARKS } from "./wording.ts";

export const ERASURES = "erasures.jsonl";

type Where = Omit<Place, "title">;

type Erasure =
  | { kind: "message"; place: Where; message: string }
  | { kind: "place"; place: Where }
  | { kind: "thread"; thread: string }
  | { kind: "person"; platform: string; person: string };

/** `receipt` is the key of a cursor that is set once the erasure is done, so every later backup has that cursor. */
type Line = Erasure & { receipt?: string };

export async function recordErasure(dataDir: string, erasure: Line): Promise<void> {
  const line = JSON.stringify(erasure, (key, value) => (key === "title" ? undefined : value));
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  // The first line end closes a line that a crash cut short.
  await appendFile(join(dataDir, ERASURES), `\n${line}`, { mode: 0o600, flush: true });
}

/**
 * An erased person or thread can become active again, and that newer data must survive a restore. So a backup that has
 * the erasure's receipt is not erased again.
 */
export async function eraseAndRecord(db: Db, dataDir: string, erasure: Erasure): Promise<void> {
  const line = { ...erasure, receipt: `erased:${randomId()}` };
  await recordErasure(dataDir, line);
  await apply(db, dataDir, line);
}

/**
 * For a SQLite store that no bot is using. `record` is the folder of the record, and `files` that of the store's
 * workspaces. Resolves with how many erasures found something.
 */
export async function eraseAgain(db: Db, { record, files }: { record: string; files: string }): Promise<number> {
  const text = await readFile(join(record, ERASURES), "utf8").catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return "";
    throw error;
  });
  let count = 0;
  for (const line of text.split("\n").flatMap((line) => (parseJson(line) as Line | undefined) ?? [])) {
    if (line.receipt && (await storedCursors(db).get(line.receipt))) continue;
    if (await apply(db, files, line)) count++;
  }
  if (count) await purgeSqlite(db);
  return count;
}

async function apply(db: Db, dataDir: string, line: Line): Promise<boolean> {
  const cut = cutNow(db, dataDir);
  let found = true;
  if (line.kind === "person") {
    await erasePerson(db, dataDir, await findTraces(db, line.platform, line.person));
  } else if (line.kind === "place") {
    const deleteCopy = (id: string, message: string) => removeFromThread(db, dataDir, id, deletionOf(message));
    found = await erasePlace(db, dataDir, line.place, deleteCopy, cut);
  } else if (line.kind === "thread") {
    const thread = await getThread(db, line.thread);
    if (thread) {
      // The thread is deleted last, so that an interrupted `erase` can be run again with the same id.
      await keepAllRemains(db, dataDir, thread);
      const messages = { platform: thread.place.platform, which: saidIn(thread.place, thread.id) };
      await removeRemains(db, dataDir, messages, { mark: MARKS.erased }, cut);
      await eraseThread(db, dataDir, thread);
    }
    found = thread !== undefined;
  } else {
    const threads = await findThreadsHolding(db, line.place, line.message);
    for (const id of threads) await removeFromThread(db, dataDir, id, deletionOf(line.message));
    const message = withId(line.place.platform, line.message);
    found = (await removeRemains(db, dataDir, message, { mark: MARKS.deleted }, cut)) || threads.length > 0;
  }
  if (line.receipt) await storedCursors(db).set(line.receipt, "done");
  return found;
}
