import PQueue from "p-queue";
import type { Dispatcher, RunThread } from "../core/dispatch.ts";

/** For the one process that holds a SQLite store. */
export function localDispatcher(concurrency: number): Dispatcher {
  const queue = new PQueue({ concurrency, autoStart: false });
  /** `again` holds the rank of a wake that came during the run. */
  const threads = new Map<string, { running: boolean; again?: number }>();
  let run: RunThread;
  let onNudge: ((thread: string) => void) | undefined;

  async function wake(id: string, rank = 0): Promise<void> {
    const known = threads.get(id);
    if (known?.running) known.again = rank;
    if (known) return;
    const thread: { running: boolean; again?: number } = { running: false };
    threads.set(id, thread);
    void queue.add(
      async () => {
        thread.running = true;
        await run(id, new AbortController().signal);
        threads.delete(id);
        if (thread.again !== undefined) await wake(id, thread.again);
      },
      { priority: -rank },
    );
  }

  return {
    wake,
    async start(...listeners) {
      [run, onNudge] = listeners;
      queue.start();
    },
    async nudge(id) {
      onNudge?.(id);
    },
    async stop() {
      queue.pause();
      await queue.onPendingZero();
    },
  };
}
