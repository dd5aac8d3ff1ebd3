import { createPostgresBackend, DelayedError, type Job, Queue, Worker } from "bullmq";
import pg from "pg";
import type { Dispatcher, RunThread } from "../core/dispatch.ts";
import { explain } from "../core/errors.ts";
import { SECOND } from "../core/limits.ts";
import type { Log } from "../core/log.ts";

const QUEUE = "threads";
const NUDGES = "threadling_nudge";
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
  let listener: pg.Client | undefined;
  let relisten: NodeJS.Timeout | undefined;
  let stopped = false;

  /** A nudge that is missed meanwhile only delays: runs also look at the store by themselves. */
  async function listen(onNudge: (thread: string) => void): Promise<void> {
    const client = new pg.Client({ connectionString, keepAlive: true });
    client.on("error", warn).on("notification", ({ payload }) => payload && onNudge(payload));
    client.once("end", () => {
      listener = undefined;
      if (!stopped) relisten = setTimeout(() => listen(onNudge), SECOND);
    });
    try {
      await client.connect();
      await client.query(`listen ${NUDGES}`);
      listener = client;
    } catch (error) {
      warn(error);
      await client.end();
    }
  }

  return {
    async start(run, onNudge) {
      await Promise.all([queue.waitUntilReady(), listen(onNudge)]);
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
    async nudge(thread) {
      await listener?.query("select pg_notify($1, $2)", [NUDGES, thread]);
    },
    async stop() {
      await worker?.close();
      stopped = true;
      clearTimeout(relisten);
      await Promise.all([queue.close(), listener?.end()]);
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
