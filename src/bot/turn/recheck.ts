// After an outage, a turn checks its thread for edits and deletions before it asks the model, unless the background
// recheck has done so.
import { problemOf } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import { unlessAborted, withTimeout } from "../../lib/time.ts";
import { getThread, LeaseLost, markHeard } from "../../store/threads.ts";
import { findHeld, findLastPost, storeChanges } from "../inbox/recheck.ts";
import type { TurnParts } from "./parts.ts";

const TIMEOUT_MS = 20 * SECOND;

/** If the platform does not answer, the thread keeps `unheardSince` and is rechecked later. */
export async function recheck(since: number, parts: TurnParts): Promise<void> {
  const { db, thread, task, platform, work, signals } = parts;
  if (!platform.changes) return;
  await work.commit();
  // A new request shows by itself that its thread exists.
  const refs = [...(await findHeld(db, thread)), ...(task.current ? await findLastPost(db, thread) : [])];
  // A sub-task must not go on if its parent's request is gone.
  if (thread.parent) refs.push(...(await findHeld(db, { ...thread, id: thread.parent })));
  const signal = withTimeout(TIMEOUT_MS, signals.stopSignal);
  const changes = await unlessAborted(signal, platform.changes(refs, since)).catch((error: unknown) => {
    thread.log.warn(problemOf(error), "Edits and deletions during an outage could not be read");
  });
  if (!changes) return;
  await storeChanges(parts, changes);
  if (changes.deletedPlaces?.length && !(await getThread(db, thread.id))) throw new LeaseLost();
  await markHeard(db, thread.id);
}
