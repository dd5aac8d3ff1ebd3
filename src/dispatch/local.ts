import PQueue from "p-queue";
import type { Dispatcher, RunThread } from "../core/dispatch.ts";

interface Turn {
  /** Set once it runs. */
  ended?: Promise<void>;
  /** The rank of a wake that came during the run. */
  again?: number;
}

/** For the one process that holds a SQLite store. */
export function localDispatcher(concurrency: number): Dispatcher {
  const slots = new PQueue({ concurrency, autoStart: false });
  const turns = new Map<string, Turn>();
  let run: RunThread;
  let onNudge: ((thread: string) => void) | undefined;

  async function wake(id: string, rank = 0): Promise<void> {
    const known = turns.get(id);
    if (known?.ended) known.again = rank;
    if (known) return;
    const turn: Turn = {};
    turns.set(id, turn);
    const occupy = (vacate: () => void): void => {
      turn.ended = run(id, new AbortController().signal, vacate).then(() => {
        vacate();
        turns.delete(id);
        if (turn.again !== undefined) void wake(id, turn.again);
      });
    };
    void slots.add(() => new Promise<void>(occupy), { priority: -rank });
  }

  return {
    wake,
    async start(...listeners) {
      [run, onNudge] = listeners;
      slots.start();
    },
    async nudge(id) {
      onNudge?.(id);
    },
    async stop() {
      slots.pause();
      await Promise.all([...turns.values()].map(({ ended }) => ended));
    },
  };
}
