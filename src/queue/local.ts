import PQueue from "p-queue";
import type { RunThread, WakeQueue } from "./queue.ts";

interface Waking {
  /** Set once the thread runs. */
  ended?: Promise<void>;
  /** The rank of a wake that came during the run. */
  again?: number;
}

/** The in-memory queue for the one process that holds a SQLite store. */
export function localQueue(concurrency: number): WakeQueue {
  const slots = new PQueue({ concurrency, autoStart: false });
  const threads = new Map<string, Waking>();
  let run: RunThread;
  let onNudge: ((thread: string) => void) | undefined;

  async function wake(id: string, rank = 0): Promise<void> {
    const known = threads.get(id);
    if (known?.ended) known.again = rank;
    if (known) return;
    const waking: Waking = {};
    threads.set(id, waking);
    const occupy = (vacate: () => void): void => {
      waking.ended = run(id, { lost: new AbortController().signal, vacate }).then(() => {
        vacate();
        threads.delete(id);
        if (waking.again !== undefined) void wake(id, waking.again);
      });
    };
    void slots.add(() => new Promise<void>(occupy), { priority: -rank });
  }

  return {
    replicas: 1,
    wake,
    async start(...listeners) {
      [run, onNudge] = listeners;
      slots.start();
    },
    async nudge(id) {
      onNudge?.(id);
    },
    // There is no other replica.
    async announceReload() {},
    onReload() {},
    async stop() {
      slots.pause();
      await Promise.all([...threads.values()].map(({ ended }) => ended));
    },
  };
}
