import { createPostgresBackend, Queue } from "bullmq";
import { problemOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { migrateQueue, queuePool } from "./connection.ts";
import { Peers } from "./peers.ts";
import type { WakeQueue } from "./queue.ts";
import { QUEUE, ThreadWorker, type Wake } from "./worker.ts";

/** For replicas on one PostgreSQL. A job only names a thread, so a lost or doubled one does no harm. */
export async function bullQueue(url: string, concurrency: number, log: Log): Promise<WakeQueue> {
  await migrateQueue(url);
  const connection = queuePool(url);
  const warn = (error: unknown): void => log.warn(problemOf(error), "The queue's connection failed");
  const queue = new Queue(QUEUE, { connection }, createPostgresBackend).on("error", warn);
  const peers = new Peers(url, log);
  let worker: ThreadWorker | undefined;
  let stopping: Promise<unknown> | undefined;

  return {
    get replicas() {
      return peers.count;
    },
    async start(run, onNudge) {
      await Promise.all([queue.waitUntilReady(), peers.start(onNudge)]);
      worker = new ThreadWorker(run, { connection, concurrency, replicas: () => peers.count }).on("error", warn);
      await worker.waitUntilReady();
    },
    async wake(thread, rank = 0) {
      const deduplication = { id: thread, keepLastIfActive: true };
      const options = { deduplication, priority: rank, removeOnComplete: true, removeOnFail: true };
      await queue.add("wake", { thread } satisfies Wake, options);
    },
    nudge: (thread) => peers.nudge(thread),
    async stop() {
      stopping ??= Promise.resolve(worker?.close())
        .then(() => Promise.all([queue.close(), peers.stop()]))
        .then(() => connection.end());
      await stopping;
    },
  };
}
