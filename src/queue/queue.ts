/** One unit of this process's concurrency, which a thread's turn occupies. */
export interface Slot {
  /** Aborts when another replica may have taken the thread over. */
  lost: AbortSignal;
  /** Frees the slot early, once the turn has only messages left to send. */
  vacate?(): void;
  /** Offers the thread to the replicas again. Absent when the thread must run here. */
  pass?(): void;
}

/** Runs a thread until it has nothing to do, and never rejects. */
export type RunThread = (thread: string, slot: Slot) => Promise<void>;

/** Schedules the threads that have work. A wake carries no data: what to do, and in which order, is in the store. */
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
