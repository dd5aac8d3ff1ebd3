// One row for each message that a watch has handled, so that a redelivery neither fires nor counts a second time.
// `dueAt` is the time of a skip, until a notice has reported that skip.
import { inBatches } from "../../lib/batches.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Collection, Host } from "../../port/index.ts";

export interface Skip {
  mark: string;
  at: number;
}

const marks = (host: Host): Collection<{ skippedBy?: string }> => host.collection("watch-marks");
const expiry = (): number => Date.now() + LIMITS.seenMs;

export const wasHandled = async (host: Host, mark: string): Promise<boolean> => Boolean(await marks(host).get(mark));

export async function markHandled(host: Host, mark: string): Promise<void> {
  await marks(host).put(mark, {}, { expiresAt: expiry(), ifVersion: 0 });
}

export async function markSkipped(host: Host, mark: string, watchName: string): Promise<void> {
  await marks(host).put(mark, { skippedBy: watchName }, { expiresAt: expiry(), dueAt: Date.now(), ifVersion: 0 });
}

/** Oldest first. */
export async function listSkips(host: Host, watchName: string): Promise<Skip[]> {
  const rows = await marks(host).list({ dueBy: Number.MAX_SAFE_INTEGER });
  return rows.flatMap(({ key, value, dueAt = 0 }) => (value.skippedBy === watchName ? { mark: key, at: dueAt } : []));
}

export async function markReported(host: Host, skips: Skip[]): Promise<void> {
  await inBatches(skips, ({ mark, at }) => marks(host).put(mark, {}, { expiresAt: at + LIMITS.seenMs }));
}
