import { setTimeout as sleep } from "node:timers/promises";
import {
  createPostgresBackend,
  DelayedError,
  type Job,
  type JobProgress,
  type PostgresConnectionOptions,
  type PostgresQueueBackend,
  Worker,
} from "bullmq";
import { SECOND } from "../lib/limits.ts";
import type { RunThread } from "./queue.ts";

export const QUEUE = "threads";
/** A dead replica's runs are taken over once this has passed. */
export const LOCK_MS = 5 * SECOND;
/**
 * A replica passes a job on when the thread is pinned to another. After `free` passes it also stops taking jobs for
 * `sitOutMs` per replica. After `most`, about two seconds, it runs the thread itself.
 */
const PASSES = { free: 3, most: 40, pauseMs: 25, sitOutMs: 50 };

export interface Wake {
  thread: string;
}

interface Options {
  connection: PostgresConnectionOptions;
  concurrency: number;
  replicas(): number;
}

/** Runs the threads that this replica wins from the queue, or passes them on. */
export class ThreadWorker extends Worker<
  Wake,
  void,
  string,
  PostgresQueueBackend,
  JobProgress,
  PostgresConnectionOptions
> {
  readonly #runThread: RunThread;
  readonly #replicas: () => number;
  #sitsOutUntil = 0;

  constructor(runThread: RunThread, { connection, concurrency, replicas }: Options) {
    const timing = { lockDuration: LOCK_MS, stalledInterval: SECOND, maxStalledCount: 100, runRetryDelay: SECOND };
    const options = { connection, concurrency, ...timing };
    super(QUEUE, (job, token, lost) => this.#offer(job, token, lost), options, createPostgresBackend);
    this.#runThread = runThread;
    this.#replicas = replicas;
    this.on("lockRenewalFailed", (ids) => {
      for (const id of ids) this.cancelJob(id);
    });
  }

  async #offer(job: Job<Wake>, token?: string, lost = new AbortController().signal): Promise<void> {
    let passed = false;
    const pass = (): void => {
      passed = true;
    };
    // A job that stalled was on a replica that is gone.
    const mayPass = !job.stalledCounter && job.attemptsStarted <= PASSES.most;
    await this.#runThread(job.data.thread, { lost, ...(mayPass && { pass }) });
    if (!passed) return;
    // All replicas race for the job again. Without a pause, the one nearest to the database would win every time.
    if (job.attemptsStarted > PASSES.free) this.#sitsOutUntil = Date.now() + PASSES.sitOutMs * this.#replicas();
    await job.moveToDelayed(Date.now() + PASSES.pauseMs, token);
    throw new DelayedError();
  }

  protected override async moveToActive(token: string, name?: string): Promise<Job<Wake, void>> {
    if (Date.now() < this.#sitsOutUntil) await sleep(this.#sitsOutUntil - Date.now());
    return super.moveToActive(token, name);
  }
}
