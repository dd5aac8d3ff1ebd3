// A platform lists no edits or deletions, so after an outage the bot asks what became of the messages that it holds.

import type { Place } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import { problemOf } from "../../lib/errors.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { unlessAborted, withTimeout } from "../../lib/time.ts";
import { type Changes, type MessageRef, type Platform, SendError } from "../../port/platform.ts";
import { storedCursors, swapCursor } from "../../store/cursors.ts";
import { findCopies } from "../../store/erase/holders.ts";
import { lastPosted } from "../../store/outbox.ts";
import type { Db } from "../../store/schema.ts";
import { getThread, markHeard, nextUnheard, type StoredThread } from "../../store/threads.ts";
import { nextUnheardRemains, type UnheardRemains } from "../../store/unheard-remains.ts";
import { deletePlace, editOf, loadHolders, passOn, reviseRemains, storeDeletion } from "./revisions.ts";

/** Slack allows about 50 history calls a minute, and turns need most of them. */
const PAUSE_PER_PLACE_MS = 3 * SECOND;
/** A slow answer or a rate limit is followed by a pause this many times as long. */
const BACKOFF_FACTOR = 10;
const PAUSE_AFTER_FAULT_MS = 30 * SECOND;
const TIMEOUT_MS = 2 * MINUTE;
const LONGEST_PAUSE_MS = 15 * MINUTE;

interface Dependencies {
  db: Db;
  settings: Pick<Settings, "access" | "dataDir">;
  platform: Platform;
}

type Thread = Pick<StoredThread, "id" | "place">;

/** The chat messages that a thread holds or copies, except those that it knows to be deleted. */
export async function findHeld(db: Db, { id, place: own }: Thread): Promise<MessageRef[]> {
  const entries = db.selectFrom("history").select("message").where("thread", "=", id);
  const erased = new Set((await entries.where("erased", "=", 1).execute()).map(({ message }) => message));
  return (await findCopies(db, id)).flatMap(({ message, channel, thread }): MessageRef[] => {
    // Whether an edit's author is admitted depends on the server, and on whether the place is a DM.
    const { direct, guild } = channel === own.channel ? own : ({} as Partial<Place>);
    const place = channel ? { platform: own.platform, channel, thread: thread ?? undefined, direct, guild } : own;
    return place.thread && !erased.has(message) ? [{ id: message, place }] : [];
  });
}

/** A thread's only request may lie outside it, in its channel. The bot's last post shows whether the thread is gone. */
export async function findLastPost(db: Db, { id, place }: Thread): Promise<MessageRef[]> {
  const posted = await lastPosted(db, id);
  return posted ? [{ id: posted, place }] : [];
}

/** Stores each change as if the platform had sent an event for it. */
export async function storeChanges({ db, settings }: Dependencies, changes: Changes): Promise<void> {
  for (const place of changes.deletedPlaces ?? []) await deletePlace(db, settings.dataDir, place);
  for (const { place, id } of changes.deleted)
    await storeDeletion({ db, settings }, place, id, (holder, deletion) => passOn(db, holder, deletion));
  for (const { place, message } of changes.edited) {
    const edit = editOf(settings, place, message);
    for (const holder of await loadHolders(db, place, message.id)) await passOn(db, holder, edit);
    await reviseRemains(db, settings.dataDir, place.platform, edit);
  }
}

/** A cursor that all replicas share. `notBefore` both locks other replicas out and spaces the requests. */
interface Round {
  last?: Pick<StoredThread, "id" | "createdAt">;
  notBefore?: number;
}

/**
 * Rechecks the threads that no turn has rechecked, one at a time, newest first. A thread that fails waits for the next
 * round.
 */
export class BackgroundRecheck {
  readonly #deps: Dependencies & { log: Log };
  readonly #stopping = new AbortController();
  #running?: Promise<void>;
  #outages = 0;

  constructor(deps: Dependencies & { log: Log }) {
    this.#deps = deps;
  }

  /** Counts outages, since a response that was requested before an outage does not cover that outage. */
  reconnected(): void {
    this.#outages++;
  }

  /** Call while connected, and not again before it settles. Rechecks one thread, if the pause is over. */
  step(): Promise<void> {
    this.#running = this.#step();
    return this.#running;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running?.catch(() => {});
  }

  async #step(): Promise<void> {
    const { db, platform, log } = this.#deps;
    if (!platform.changes || this.#stopping.signal.aborted) return;
    const key = `recheck:${platform.name}`;
    const stored = await storedCursors(db).get(key);
    const { last, notBefore = 0 }: Round = JSON.parse(stored ?? "{}");
    const now = (): number => platform.now?.() ?? Date.now();
    // A longer wait was stored while the clock ran ahead.
    if (notBefore > now() && notBefore - now() <= LONGEST_PAUSE_MS) return;
    const thread = (last && (await nextUnheard(db, platform.name, last))) ?? (await nextUnheard(db, platform.name));
    const due = thread ?? (await nextUnheardRemains(db, platform.name));
    if (!due) return;
    const reached = thread && { id: thread.id, createdAt: thread.createdAt };
    const roundAfter = (ms: number): string => JSON.stringify({ last: reached, notBefore: now() + ms } satisfies Round);
    const lock = roundAfter(TIMEOUT_MS);
    if (!(await swapCursor(db, key, stored, lock))) return;

    const startedAt = performance.now();
    const pause = await ("refs" in due ? this.#recheckRemains(due) : this.#recheck(due)).catch((error: unknown) => {
      if (this.#stopping.signal.aborted) return 0;
      log.warn({ thread: due.id, ...problemOf(error) }, "Edits and deletions during an outage will be read later");
      return Math.max(PAUSE_AFTER_FAULT_MS, error instanceof SendError ? BACKOFF_FACTOR * error.retryAfterMs : 0);
    });
    const yielded = BACKOFF_FACTOR * (performance.now() - startedAt);
    await swapCursor(db, key, lock, roundAfter(Math.min(Math.max(pause, yielded), LONGEST_PAUSE_MS)));
  }

  /** Resolves with how long to pause before the next thread, given the requests that it took. */
  async #recheck(thread: StoredThread): Promise<number> {
    const { db } = this.#deps;
    const outages = this.#outages;
    const refs = [...(await findHeld(db, thread)), ...(await findLastPost(db, thread))];
    const changes = await this.#ask(refs, thread.unheardSince ?? 0);
    // An event that came meanwhile may hold a newer edit, so the thread is left for the next round.
    const isCurrent = (await getThread(db, thread.id))?.outsideWrites === thread.outsideWrites;
    await storeChanges(this.#deps, isCurrent ? changes : { ...changes, edited: [] });
    if (isCurrent && outages === this.#outages) await markHeard(db, thread.id);
    return pauseFor(refs);
  }

  async #recheckRemains({ refs, since, markHeard }: UnheardRemains): Promise<number> {
    const outages = this.#outages;
    await storeChanges(this.#deps, await this.#ask(refs, since));
    if (outages === this.#outages) await markHeard();
    return pauseFor(refs);
  }

  async #ask(refs: MessageRef[], since: number): Promise<Changes> {
    const signal = withTimeout(TIMEOUT_MS, this.#stopping.signal);
    const changes = await unlessAborted(signal, Promise.resolve(this.#deps.platform.changes?.(refs, since)));
    return changes ?? { deleted: [], edited: [] };
  }
}

function pauseFor(refs: MessageRef[]): number {
  // Messages at the top of a channel are read together.
  const places = refs.map(({ id, place }) => `${place.channel}:${place.thread === id ? "" : place.thread}`);
  return PAUSE_PER_PLACE_MS * Math.max(1, new Set(places).size - 1);
}
