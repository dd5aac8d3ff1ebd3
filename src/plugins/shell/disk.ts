// Enforces the workspace's quota and the disk's reserve on a command. The kernel limits only single files, so the total
// is polled, and writes that exceed a limit between two checks are undone.
import { open, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { diskIsFull, meterOf, overQuota } from "../../lib/disk.ts";
import { explain } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { MB } from "../../lib/limits.ts";
import { type Found, listFiles, takeBack } from "./take-back.ts";

/** A file may pass the limit by this much, so that the overrun is seen and named, and `rm` keeps its temporary files. */
const SLACK_BYTES = 64 * 1024;
const FASTEST_BYTES_PER_MS = 4 * MB;
const [SHORTEST_MS, LONGEST_MS] = [2, 50];
/**
 * On a disk below its reserve, a command is ended once free space drops by this much. Less may be the store's writes.
 */
const DRIFT_BYTES = MB;
const BALLAST_BYTES = 16 * MB;
/** With more room than this, no command fills the disk between two checks. */
const AMPLE_BYTES = 2048 * MB;

/** Linux opens no path over 4,096 bytes, and the workspace's own comes first. */
const PATH_BYTES = 3000;

/** Files in an unreadable or very deep folder can be neither counted nor removed. */
const hidesFiles = ({ path, info }: Found): boolean =>
  info.isDirectory() && ((info.mode & 0o700) !== 0o700 || path.length > PATH_BYTES);
const UNCOVER = `find . -type d ! -perm -u+rwx -exec chmod u+rwx {} \\;
LC_ALL=C find . -path '${"?".repeat(PATH_BYTES)}*' -delete`;

export interface DiskGuard {
  /** The size that one file may reach. */
  fileBytes: number;
  /** Resolves with the limit that the command has passed. Rejects once `signal` aborts. */
  watch(signal: AbortSignal): Promise<string>;
  /** Call once the command has ended. Resolves with the limit that it has passed, if any. */
  close(): Promise<string | undefined>;
}

/**
 * Reserves disk space that is released afterwards, so that the store can still write if the command fills the disk
 * between two checks. The file is unlinked, so a crash frees the space too.
 */
async function holdBallast(folder: string, bytes: number): Promise<() => Promise<void>> {
  const path = join(folder, `.ballast-${randomId()}`);
  const file = await open(path, "wx").catch(() => undefined);
  if (file) await unlink(path);
  // On a disk that is full already, the command must still run, since it may delete files.
  await file?.writeFile(Buffer.alloc(Math.floor(bytes), 1)).catch(() => {});
  return async () => file?.close();
}

/** `root` is the workspace's real path. `run` runs a script in the sandbox, where no link leads out of it. */
export async function guardDisk(
  workspace: string,
  root: string,
  run: (script: string) => Promise<unknown>,
): Promise<DiskGuard | undefined> {
  const meter = meterOf(workspace);
  if (!meter) return undefined;
  const [before, filesBefore] = await Promise.all([meter.measure(), listFiles(root)]);
  const start = meter.readDisk();
  const ballast = start.free < AMPLE_BYTES ? Math.min(BALLAST_BYTES, start.reserve / 2, start.free / 4) : 0;
  const release = ballast ? await holdBallast(dirname(workspace), ballast) : undefined;

  const roomAtStart = Math.min(start.free - start.reserve, start.quota - before);
  let used = before;
  let isRunning = true;

  /** A command that adds nothing passes no limit, however full the workspace is. */
  const check = (held: number): { room: number; limit?: string } => {
    const { free, reserve, quota } = meter.readDisk();
    const onDisk = free + held - reserve;
    // No walk finds a file that is open but deleted, so the disk's own figure counts too.
    const hasGrown = used > before || (isRunning && free + held < start.free - DRIFT_BYTES);
    const fault = used > Math.max(before, quota) ? overQuota(quota) : hasGrown && onDisk < 0 && diskIsFull();
    const limit = fault ? `it wrote too much. ${explain(fault).replace(/\.$/, "")}` : undefined;
    return { room: Math.min(onDisk, quota - meter.bound), limit };
  };

  return {
    fileBytes: Math.max(0, roomAtStart) + SLACK_BYTES,
    async watch(signal) {
      // Directory walks start well before the limit and are not awaited, since the disk can fill during a long walk.
      let walkBelow = roomAtStart * 0.9;
      while (true) {
        const { room, limit } = check(ballast);
        if (limit) return limit;
        if (room < Math.max(walkBelow, 0) && !meter.isWalking) {
          walkBelow = room / 2;
          void meter.measure().then((bytes) => (used = bytes));
        }
        await sleep(Math.min(Math.max(SHORTEST_MS, room / FASTEST_BYTES_PER_MS), LONGEST_MS), undefined, { signal });
      }
    },
    async close() {
      isRunning = false;
      await release?.();
      if ((await listFiles(root)).some(hidesFiles)) await run(UNCOVER);
      // A walk that is under way began before the command's last write.
      if (meter.isWalking) await meter.measure();
      used = await meter.measure();
      const { limit } = check(0);
      if (!limit) return undefined;
      const { free, reserve, quota } = meter.readDisk();
      const excess = { quota: used - Math.max(before, quota), reserve: Math.min(reserve, start.free) - free };
      const hasUndone = await takeBack(root, filesBefore, await listFiles(root), excess);
      await meter.measure();
      return hasUndone ? `${limit}. Its last writes were undone` : limit;
    },
  };
}
