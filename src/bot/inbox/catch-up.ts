import { type Cursors, heardKey, storedCursors } from "../../store/cursors.ts";
import type { Db } from "../../store/schema.ts";
import { recentPlaces } from "../../store/threads.ts";
import { explain } from "../../util/errors.ts";
import { DAY, LIMITS, MINUTE } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import type { Arrival, Platform } from "../platform.ts";

/** A connection can be dead for a while before that shows. What is read twice is known by its id. */
const OVERLAP_MS = 3 * MINUTE;
const THREADS = { activeWithinMs: 30 * DAY, most: 500 };

/** Keeps the time up to which a platform was heard in full, and after a gap reads what was said since. */
export class CatchUp {
  readonly #db: Db;
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #receive: (arrival: Arrival) => Promise<void>;
  readonly #cursors: Cursors;
  readonly #key: string;
  /** Kept here too, since another replica may move the stored one past a gap that only this one has. */
  #heardUntil?: number;
  #behind = true;
  #reading = false;

  constructor(platform: Platform, receive: (arrival: Arrival) => Promise<void>, db: Db, log: Log) {
    this.#db = db;
    this.#log = log;
    this.#platform = platform;
    this.#receive = receive;
    this.#cursors = storedCursors(db);
    this.#key = heardKey(platform.name);
  }

  /** Before the platform connects. A first start answers nothing old. */
  async start(): Promise<void> {
    if (!this.#platform.missed) return;
    const stored = await this.#cursors.get(this.#key);
    await this.#moveTo(stored ? Number(stored) : Date.now());
  }

  /** Something may have been missed. The next `advance` reads it. */
  fellBehind(): void {
    this.#behind = true;
  }

  /** Reads what was missed, if anything may have been, and moves the cursor. Never rejects. */
  async advance(): Promise<void> {
    if (this.#reading || this.#heardUntil === undefined) return;
    this.#reading = true;
    try {
      const heard = Date.now() - OVERLAP_MS;
      if (this.#behind) await this.#read(this.#heardUntil);
      if (!this.#behind && heard > this.#heardUntil) await this.#moveTo(heard);
    } catch (error) {
      this.#behind = true;
      this.#log.warn({ platform: this.#platform.name, problem: explain(error) }, "The catch-up will be repeated");
    } finally {
      this.#reading = false;
    }
  }

  async #read(from: number): Promise<void> {
    this.#behind = false;
    const now = Date.now();
    const threads = await recentPlaces(this.#db, this.#platform.name, now - THREADS.activeWithinMs, THREADS.most);
    const since = Math.max(from, now - LIMITS.catchUpMs);
    for await (const arrival of this.#platform.missed?.(since, threads) ?? []) await this.#receive(arrival);
  }

  async #moveTo(time: number): Promise<void> {
    await this.#cursors.set(this.#key, String(time));
    this.#heardUntil = time;
  }
}
