// The health record: what each part of the bot last reported. It is one value, which is replaced as a whole.
import { MINUTE } from "../lib/limits.ts";
import type { PartHealth } from "../port/admin.ts";
import { storedCursors, swapCursor } from "./cursors.ts";
import { type Db, parse } from "./schema.ts";

const KEY = "health";

/** The holder of a failure that any replica's success ends, such as a model's. Every other holder is a replica's id. */
export const SHARED = "";
/**
 * A replica keeps reporting its own failures, such as a lost connection. A failure lapses this long after the last
 * report.
 */
export const HOLD_MS = MINUTE;

export interface StoredPart extends Omit<PartHealth, "problem"> {
  /** The source of the automation without which this part does not matter. */
  source?: string;
  /** From a failure to the next success, also while the failure has lapsed. */
  incident?: Incident;
}

export interface Incident {
  since: number;
  /** When each holder last reported the failure. */
  heldAt: Record<string, number>;
  /** For how long the `SHARED` holder's report counts. */
  lastsMs: number;
  /** The message to the admins, and the platforms on which it has yet to be queued. */
  notice?: { id: string; platforms: string[] };
}

/** By the part's key. */
export type Parts = Record<string, StoredPart>;

/** `stored` is the record as it was read. Pass it to `swapParts`. */
export async function loadParts(db: Db): Promise<{ parts: Parts; stored?: string }> {
  const stored = await storedCursors(db).get(KEY);
  return { parts: stored ? parse(stored) : {}, stored };
}

/** Resolves with false if another replica has written since `stored` was read. */
export const swapParts = (db: Db, stored: string | undefined, parts: Parts): Promise<boolean> =>
  swapCursor(db, KEY, stored, JSON.stringify(parts));

/** The holders whose failure has not lapsed. A report dated far ahead comes from a wrong clock, and lapses too. */
export const holdersOf = (incident: Incident | undefined, now: number): string[] =>
  Object.entries(incident?.heldAt ?? {})
    .filter(([holder, at]) => Math.abs(now - at) < (holder === SHARED ? (incident?.lastsMs ?? 0) : HOLD_MS))
    .map(([holder]) => holder);

export function toPartHealth({ incident, source: _, ...part }: StoredPart, now = Date.now()): PartHealth {
  const holders = holdersOf(incident, now);
  if (!incident || !holders.length) return part;
  return { ...part, problem: { since: incident.since, isOngoing: holders.some((holder) => holder !== SHARED) } };
}

export const listParts = async (db: Db): Promise<PartHealth[]> =>
  Object.values((await loadParts(db)).parts).map((part) => toPartHealth(part));
