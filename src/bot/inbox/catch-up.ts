import type { Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { DAY, LIMITS, MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import type { Arrival, Platform } from "../../port/platform.ts";
import { type Cursors, heardKey, storedCursors } from "../../store/cursors.ts";
import type { Db } from "../../store/schema.ts";
import { recentPlaces } from "../../store/threads.ts";

/** A connection can be dead for a while before that shows. What is read twice is known by its id. */
const OVERLAP_MS = 3 * MINUTE;
const LONGEST_PAUSE_MS = 5 * MINUTE;
const THREADS = { activeWithinMs: 30 * DAY, most: 500 };
const EVERYWHERE = "";

/** What is yet to be read: one place or, without one, the whole platform. */
interface Gap {
  place?: Place;
  since: number;
  failures?: number;
  /** On the monotonic clock. */
  dueAt?: number;
}

/** Stored beside the cursor. */
interface Progress {
  firstStart?: number;
  gaps?: Gap[];
}

const keyOf = (place?: Place): string => (place ? [place.channel || place.guild, place.thread].join(":") : EVERYWHERE);

/**
 * Keeps the time up to which a platform was heard, and after a gap reads what was said since. A place that fails
 * keeps a gap of its own, so the cursor moves on without it. Times are the service's, where the platform tells them.
 */
export class CatchUp {
  readonly #db: Db;
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #receive: (arrival: Arrival) => Promise<void>;
  readonly #cursors: Cursors;
  readonly #keys: { heard: string; progress: string };
  readonly #gaps = new Map<string, Gap>();
  /** Kept here too, since another replica may move the stored one past a gap that only this one has. */
  #heardUntil?: number;
  #firstStart = 0;
  #saved?: string;
  /** On the monotonic clock. */
  #startedAt?: number;
  #advancedAt = Infinity;
  /** How often something may have been missed since the last `advance`. */
  #lapses = 1;
  #reading = false;

  /** `receive` calls `fellBehind` before it rejects. */
  constructor(platform: Platform, receive: (arrival: Arrival) => Promise<void>, db: Db, log: Log) {
    this.#db = db;
    this.#log = log;
    this.#platform = platform;
    this.#receive = receive;
    this.#cursors = storedCursors(db);
    this.#keys = { heard: heardKey(platform.name), progress: `catch-up:${platform.name}` };
  }

  /** Before the platform connects. */
  async start(): Promise<void> {
    if (!this.#platform.missed) return;
    const heard = await this.#cursors.get(this.#keys.heard);
    if (heard) {
      this.#saved = await this.#cursors.get(this.#keys.progress);
      const { firstStart = 0, gaps = [] }: Progress = JSON.parse(this.#saved ?? "{}");
      for (const gap of gaps) this.#gaps.set(keyOf(gap.place), gap);
      [this.#heardUntil, this.#firstStart] = [Number(heard), firstStart];
    }
    this.#startedAt = performance.now();
  }

  /** Something may have been missed. The next `advance` reads it. */
  fellBehind(): void {
    this.#lapses++;
  }

  /** Call while connected. Reads the gaps whose time has come, and moves the cursor. Never rejects. */
  async advance(): Promise<void> {
    if (this.#reading || this.#startedAt === undefined) return;
    this.#reading = true;
    try {
      const now = this.#now();
      const since = await this.#cursor(now, this.#startedAt);
      // After a long sleep of this process, a connection that looks well may be dead.
      if (this.#lapses > 0 || now - this.#advancedAt > OVERLAP_MS) this.#open({ since }).dueAt = 0;
      this.#lapses = 0;
      for (const gap of [...this.#gaps.values()].sort((a, b) => keyOf(a.place).localeCompare(keyOf(b.place)))) {
        if ((gap.dueAt ?? 0) <= performance.now()) await this.#read(gap);
      }
      if (this.#lapses <= 0) await this.#moveTo(Math.max(since, now - OVERLAP_MS));
    } catch (error) {
      this.#log.warn({ platform: this.#platform.name, ...problemOf(error) }, "The catch-up's cursor was not stored");
    } finally {
      this.#advancedAt = this.#now();
      this.#reading = false;
    }
  }

  #now(): number {
    return this.#platform.now?.() ?? Date.now();
  }

  async #cursor(now: number, startedAt: number): Promise<number> {
    if (this.#heardUntil === undefined) {
      // A first start answers nothing old. Only now has the service told its time.
      this.#firstStart = Math.round(now - (performance.now() - startedAt));
      return this.#moveTo(this.#firstStart);
    }
    if (this.#heardUntil <= now) return this.#heardUntil;
    // A clock that was ahead wrote this, so it says nothing of what was heard.
    this.#lapses++;
    this.#firstStart = Math.min(this.#firstStart, now);
    return this.#firstStart;
  }

  #open({ place, since }: Gap): Gap {
    const gap = this.#gaps.get(keyOf(place)) ?? { place: place && { ...place, title: undefined }, since };
    gap.since = Math.min(gap.since, since);
    this.#gaps.set(keyOf(place), gap);
    return gap;
  }

  async #read(gap: Gap): Promise<void> {
    const { name } = this.#platform;
    const now = this.#now();
    const since = Math.max(gap.since > now ? this.#firstStart : gap.since, now - LIMITS.catchUpMs);
    const failed = new Set<string>();
    const held = new Set<string>();
    const onFailure = (place: Place | undefined, error: unknown): void => {
      failed.add(keyOf(place));
      const left = this.#open({ place, since });
      left.failures = (left.failures ?? 0) + 1;
      left.dueAt = performance.now() + Math.min(2 ** left.failures * SECOND, LONGEST_PAUSE_MS);
      const where = { platform: name, channel: place?.channel, thread: place?.thread };
      this.#log.warn({ ...where, ...problemOf(error) }, "The catch-up will be repeated");
    };
    try {
      const threads = await recentPlaces(this.#db, name, now - THREADS.activeWithinMs, THREADS.most);
      for await (const arrival of this.#platform.missed?.(since, threads, { only: gap.place, onFailure }) ?? []) {
        // The rest of a thread waits for the message that failed.
        if (held.has(keyOf(arrival.place))) continue;
        await this.#receive(arrival).catch((error) => {
          // This lapse is of one thread, and no reason to read everything again.
          this.#lapses--;
          held.add(keyOf(arrival.place));
          onFailure(arrival.place, error);
        });
      }
    } catch (error) {
      onFailure(gap.place, error);
    }
    if (!failed.has(keyOf(gap.place))) this.#gaps.delete(keyOf(gap.place));
  }

  /** The gaps are stored first, since the cursor passes them. */
  async #moveTo(time: number): Promise<number> {
    const gaps = [...this.#gaps.values()].map(({ place, since }) => ({ place, since }));
    const progress = JSON.stringify({ firstStart: this.#firstStart, gaps } satisfies Progress);
    if (progress !== this.#saved) await this.#cursors.set(this.#keys.progress, progress);
    this.#saved = progress;
    if (time !== this.#heardUntil) await this.#cursors.set(this.#keys.heard, String(time));
    this.#heardUntil = time;
    return time;
  }
}
