/** A place for one turn of a thread on this process. */
export interface Slot {
  /** Aborts when another replica may have taken the thread over. */
  lost: AbortSignal;
  /** Gives the place to the next thread early, once only messages are left to send. */
  vacate?(): void;
  /** Has the thread offered to the replicas again. Absent when it must run here. */
  pass?(): void;
}

/** Runs a thread until it has nothing to do, and never rejects. */
export type RunThread = (thread: string, slot: Slot) => Promise<void>;

/** Says that a thread has work. It carries no data: what to do, and in which order, is in the store. */
export interface WakeQueue {
  /** About how many processes share the work, and so the platforms' rate limits. */
  readonly replicas: number;
  /** `onNudge` hears every `nudge`, from any replica. */
  start(run: RunThread, onNudge: (thread: string) => void): Promise<void>;
  /** One run per thread at a time; a wake during a run causes one more. A lower `rank` gets a free slot first. */
  wake(thread: string, rank?: number): Promise<void>;
  /** Tells whoever runs the thread to look at the store now, outside any queue. */
  nudge(thread: string): Promise<void>;
  /** Tells the other replicas to reload their settings. */
  announceReload(): Promise<void>;
  /** `listener` runs at each `announceReload` of another replica. */
  onReload(listener: () => void): void;
  /** Starts no more runs, and resolves when those under way have ended. */
  stop(): Promise<void>;
}
