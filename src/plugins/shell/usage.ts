// Polls a sandbox's total memory and process count. `ulimit` caps memory only for each process, and does not cap root's
// processes.
import { readdir, readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { MB } from "../../lib/limits.ts";

export const MEMORY_BYTES = 1024 * MB;
/** Threads count too, as they do for the kernel. */
export const MAX_PROCESSES = 256;
const EVERY_MS = 50;

const sumOf = (text: string, field: RegExp): number =>
  [...text.matchAll(field)].reduce((sum, [, value]) => sum + Number(value), 0);

/** Resolves with the limit that the sandbox has passed. Rejects if it cannot be watched, or once `signal` aborts. */
export async function watchUsage(init: number, signal: AbortSignal): Promise<string> {
  // The sandbox's own /proc lists its processes and no others.
  const proc = `/proc/${init}/root/proc`;
  const tooMany = `it started over ${MAX_PROCESSES} processes and threads`;
  while (true) {
    await sleep(EVERY_MS, undefined, { signal });
    const ids = (await readdir(proc)).filter((name) => /^\d+$/.test(name));
    if (ids.length > MAX_PROCESSES) return tooMany;
    const status = (await Promise.all(ids.map((id) => readFile(`${proc}/${id}/status`, "utf8").catch(() => "")))).join(
      "",
    );
    if (sumOf(status, /^Threads:\s*(\d+)/gm) > MAX_PROCESSES) return tooMany;
    if (sumOf(status, /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm) * 1024 > MEMORY_BYTES)
      return `it used over ${MEMORY_BYTES / MB} MB of memory`;
  }
}
