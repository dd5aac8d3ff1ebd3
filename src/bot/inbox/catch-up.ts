import type { Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { DAY, LIMITS, MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import type { Arrival, Platform } from "../../port/platform.ts";
import { type Cursors, heardKey, storedCursors } from "../../store/cursors.ts";
import type { Db } from "../../store/schema.ts";
import { markUnheard, recentPlaces } from "../../store/threads.ts";
import { markRemainsUnheard } from "../../store/unheard-remains.ts";

/** A dead connection may go unnoticed for this long. A message that is read twice is dropped by its id. */
const OVERLAP_MS = 3 * MINUTE;
const LONGEST_PAUSE_MS = 5 * MINUTE;
const THREADS = { activeWithinMs: 30 * DAY, most: 500 };
const EVERYWHERE = "";

/** A period whose messages have yet to be read, in one place or, without `place`, on the whole platform. */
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
 * Keeps a cursor: the time up to which a platform's messages were received. After an outage it reads those since. A
 * place that cannot be read keeps its own gap, so the cursor moves on. Times are the platform's, where it reports them.
 */
export class CatchUp {
  readonly #db: Db;
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #receive: (arrival: Arrival) => Promise<void>;
  readonly #cursors: Cursors;
  readonly #keys: { cursor: string; progress: string };
  readonly #gaps = new Map<string, Gap>();
  /** A copy of the cursor, since another replica may move the stored cursor past a gap that only this replica has. */
  #receivedUntil?: number;
  #firstStart = 0;
  #saved?: string;
  /** On the monotonic clock. */
  #startedAt?: number;
  #advancedAt = Infinity;
  /** How often something may have been missed since the last `advance`. */
  #possibleMisses = 1;
  #reading = false;

  /** `receive` calls `fellBehind` before it rejects. */
  constructor(platform: Platform, receive: (arrival: Arrival) => Promise<void>, db: Db, log: Log) {
    this.#db = db;
    this.#log = log;
    this.#platform = platform;
    this.#receive = receive;
    this.#cursors = storedCursors(db);
    this.#keys = { cursor: heardKey(platform.name), progress: `catch-up:${platform.name}` };
  }

  /** Call before the platform connects. */
  async start(): Promise<void> {
    const cursor = await this.#cursors.get(this.#keys.cursor);
    await this.#markUnheard(Number(cursor ?? 0));
    if (!this.#platform.missed) return;
    if (cursor) {
      this.#saved = await this.#cursors.get(this.#keys.progress);
      const { firstStart = 0, gaps = [] }: Progress = JSON.parse(this.#saved ?? "{}");
      for (const gap of gaps) this.#gaps.set(keyOf(gap.place), gap);
      [this.#receivedUntil, this.#firstStart] = [Number(cursor), firstStart];
    }
    this.#startedAt = performance.now();
  }

  /** The platform is connected again. It lists no edits or deletions, so each thread is marked for `recheck.ts`. */
  async reconnected(): Promise<void> {
    this.fellBehind();
    await this.#markUnheard(this.#receivedUntil ?? 0).catch((error: unknown) =>
      this.#log.warn({ platform: this.#platform.name, ...problemOf(error) }, "An outage was not noted on the threads"),
    );
    await this.advance();
  }

  async #markUnheard(since: number): Promise<void> {
    if (!this.#platform.changes) return;
    await markUnheard(this.#db, this.#platform.name, since);
    await markRemainsUnheard(this.#db, this.#platform.name, since);
  }

  /** True when no catch-up is running or due, apart from retries of places that have failed. */
  get settled(): boolean {
    return this.#startedAt === undefined || (!this.#reading && this.#possibleMisses <= 0);
  }

  /** Records that messages may have been missed, so that the next `advance` catches up. */
  fellBehind(): void {
    this.#possibleMisses++;
  }

  /** Call while connected. Reads the gaps whose time has come, and moves the cursor. Never rejects. */
  async advance(): Promise<void> {
    if (this.#reading || this.#startedAt === undefined) return;
    this.#reading = true;
    try {
      const now = this.#now();
      const since = await this.#cursor(now, this.#startedAt);
      // After a long sleep of this process, a connection that looks healthy may be dead.
      if (this.#possibleMisses > 0 || now - this.#advancedAt > OVERLAP_MS) this.#open({ since }).dueAt = 0;
      this.#possibleMisses = 0;
      for (const gap of [...this.#gaps.values()].sort((a, b) => keyOf(a.place).localeCompare(keyOf(b.place)))) {
        if ((gap.dueAt ?? 0) <= performance.now()) await this.#read(gap);
      }
      if (this.#possibleMisses <= 0) await this.#moveTo(Math.max(since, now - OVERLAP_MS));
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
    if (this.#receivedUntil === undefined) {
      // A first start answers no old messages. The platform's clock is known only once it is connected.
      this.#firstStart = Math.round(now - (performance.now() - startedAt));
      return this.#moveTo(this.#firstStart);
    }
    if (this.#receivedUntil <= now) return this.#receivedUntil;
    // The cursor was stored while the clock ran ahead, so it does not show what was received.
    this.#possibleMisses++;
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
          // Undoes `fellBehind`: only this thread must be read again, not the whole platform.
          this.#possibleMisses--;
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
    if (time !== this.#receivedUntil) await this.#cursors.set(this.#keys.cursor, String(time));
    this.#receivedUntil = time;
    return time;
  }
}
