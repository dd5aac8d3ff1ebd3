import { type Resumed, threadOfKey } from "../agent/paused.ts";
import { addInput } from "./inbox.ts";
import type { Db } from "./schema.ts";
import { markDue } from "./threads.ts";

/**
 * Puts a paused call's result into its thread's inbox, where it may arrive before the pause is stored. The turn takes
 * the first for each key, and drops the others. Nothing is stored for a thread that is gone.
 */
export async function addResume(trx: Db, key: string, result: Resumed): Promise<void> {
  const thread = threadOfKey(key);
  if (thread && (await markDue(trx, thread))) await addInput(trx, thread, { kind: "resume", key, result });
}
