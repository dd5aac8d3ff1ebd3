import { createPostgresBackend, Queue } from "bullmq";
import { problemOf } from "../lib/errors.ts";
import { every } from "../lib/every.ts";
import { MINUTE } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import { migrateQueue, queuePool } from "./connection.ts";
import { Peers } from "./peers.ts";
import type { WakeQueue } from "./queue.ts";
import { LOCK_MS, QUEUE, ThreadWorker, type Wake } from "./worker.ts";

/**
 * Resets times that BullMQ stored while a replica's clock ran ahead. Until such a time came, a dead replica's jobs
 * would stay locked, and the check for stalled jobs would not run.
 */
const RESET_FUTURE_TIMES = `
  with checked as (delete from meta where queue = $1 and field = 'stalled-check' and value::bigint > $2)
  update job set locked_until_ms = case when locked_until_ms > $2 then $3 else locked_until_ms end,
    process_at_ms = case when process_at_ms > $2 then $3 else process_at_ms end
  where queue = $1 and (locked_until_ms > $2 or process_at_ms > $2)`;

/** The queue for replicas on one PostgreSQL. A job only names a thread, so a lost or doubled job does no harm. */
export async function bullQueue(url: string, concurrency: number, log: Log): Promise<WakeQueue> {
  await migrateQueue(url);
  const connection = queuePool(url);
  const warn = (error: unknown): void => log.warn(problemOf(error), "The queue's connection failed");
  const queue = new Queue(QUEUE, { connection }, createPostgresBackend).on("error", warn);
  const peers = new Peers(url, log);
  let worker: ThreadWorker | undefined;
  let stopResetting: (() => void) | undefined;
  let stopping: Promise<unknown> | undefined;

  return {
    get replicas() {
      return peers.count;
    },
    async start(run, onNudge) {
      await Promise.all([queue.waitUntilReady(), peers.start(onNudge)]);
      worker = new ThreadWorker(run, { connection, concurrency, replicas: () => peers.count }).on("error", warn);
      await worker.waitUntilReady();
      stopResetting = every(LOCK_MS, log, async () => {
        await connection.query(RESET_FUTURE_TIMES, [QUEUE, Date.now() + MINUTE, Date.now() + LOCK_MS]);
      });
    },
    async wake(thread, rank = 0) {
      const deduplication = { id: thread, keepLastIfActive: true };
      const options = { deduplication, priority: rank, removeOnComplete: true, removeOnFail: true };
      await queue.add("wake", { thread } satisfies Wake, options);
    },
    nudge: (thread) => peers.nudge(thread),
    announceReload: () => peers.announceReload(),
    onReload(listener) {
      peers.onReload = listener;
    },
    async stop() {
      stopResetting?.();
      stopping ??= Promise.resolve(worker?.close())
        .then(() => Promise.all([queue.close(), peers.stop()]))
        .then(() => connection.end());
      await stopping;
    },
  };
}
