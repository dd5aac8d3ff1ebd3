import { createPostgresBackend, DelayedError, type Job, Queue, Worker } from "bullmq";
import type { Dispatcher, RunThread } from "../core/dispatch.ts";
import { explain } from "../core/errors.ts";
import { SECOND } from "../core/limits.ts";
import type { Log } from "../core/log.ts";
import { Peers } from "./peers.ts";

const QUEUE = "threads";
/** A dead replica's runs are taken over once this has passed. */
const LOCK_MS = 5 * SECOND;
/** A replica that never turns up holds a thread back for about two seconds. */
const PASSES = { most: 60, pauseMs: 25 };

/** For replicas on one PostgreSQL. A job only names a thread, so a lost or doubled one does no harm. */
export function bullDispatcher(connectionString: string, concurrency: number, log: Log): Dispatcher {
  const connection = { connectionString, migrate: true, max: 5 };
  const warn = (error: unknown): void => log.warn({ problem: explain(error) }, "The queue's connection failed");
  const queue = new Queue(QUEUE, { connection }, createPostgresBackend).on("error", warn);
  let worker: { close(): Promise<void> } | undefined;
  const peers = new Peers(connectionString, log);

  return {
    get replicas() {
      return peers.count;
    },
    async start(run, onNudge) {
      await Promise.all([queue.waitUntilReady(), peers.start(onNudge)]);
      const started = new Worker(
        QUEUE,
        (job: Job<{ thread: string }>, token?: string, lost?: AbortSignal) => offer(run, job, token, lost),
        {
          connection,
          concurrency,
          lockDuration: LOCK_MS,
          stalledInterval: SECOND,
          maxStalledCount: 100,
          runRetryDelay: SECOND,
        },
        createPostgresBackend,
      );
      worker = started.on("error", warn).on("lockRenewalFailed", (ids) => {
        for (const id of ids) started.cancelJob(id);
      });
      await started.waitUntilReady();
    },
    async wake(thread, rank = 0) {
      const deduplication = { id: thread, keepLastIfActive: true };
      await queue.add(
        "wake",
        { thread },
        { deduplication, priority: rank, removeOnComplete: true, removeOnFail: true },
      );
    },
    nudge: (thread) => peers.nudge(thread),
    async stop() {
      await worker?.close();
      await Promise.all([queue.close(), peers.stop()]);
    },
  };
}

/** All replicas race for a job that was passed on, so it soon comes to the one that wants it. */
async function offer(
  run: RunThread,
  job: Job<{ thread: string }>,
  token?: string,
  lost = new AbortController().signal,
): Promise<void> {
  let passed = false;
  const pass = (): void => {
    passed = true;
  };
  // A job that stalled was on a replica that is gone.
  const mayPass = !job.stalledCounter && job.attemptsStarted <= PASSES.most;
  await run(job.data.thread, { lost, ...(mayPass && { pass }) });
  if (!passed) return;
  await job.moveToDelayed(Date.now() + PASSES.pauseMs, token);
  throw new DelayedError();
}
