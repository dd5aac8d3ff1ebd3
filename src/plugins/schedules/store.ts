// One row for each schedule. Its owner, channel and next time are labels.
import { inBatches } from "../../lib/batches.ts";
import type { Packed } from "../../lib/language.ts";
import { type Collection, channelKey, type Host, type Place, type Row, type Source } from "../../port/index.ts";
import type { Timing } from "./times.ts";

export interface Schedule {
  id: string;
  /** The version of its row when it was read. */
  version: number;
  /** Who made it in chat. Null for one from the settings. */
  owner: string | null;
  /** When the schedule is next due. Null while it is paused. */
  nextAt: number | null;
  ownerName?: string;
  /** Its name in the settings. */
  name?: string;
  /** The heading of its posts, if one was given in chat. */
  title?: string;
  prompt: string;
  /** The sources of `prompt`, for a schedule made in chat. */
  sources?: Source[];
  timing: Timing;
  /** Stored without `title`, which may quote a person who is later erased. */
  place: Place;
  /** The named agent that runs it. A schedule made in chat keeps the agent that created it. */
  agent?: string;
  /** Whether the answer tags the owner. Defaults to true for a one-off schedule. */
  remind?: boolean;
  /** Why it is paused, worded to follow "Paused". */
  paused?: Packed;
  /** The id of the trigger that is being sent, which may not be stored yet. */
  firing?: string;
  last?: { thread: string; at: number };
  /** Consecutive failed runs, not counting the run in `last`. */
  failures?: number;
}

export type NewSchedule = Omit<Schedule, "version">;
type Value = Omit<NewSchedule, "id" | "owner" | "nextAt" | "sources">;

const rows = (host: Host): Collection<Value> => host.collection("schedules");

const fromRow = ({ key, version, value, owner, dueAt, madeFrom }: Row<Value>): Schedule => ({
  ...value,
  id: key,
  version,
  owner: owner?.id ?? null,
  nextAt: dueAt ?? null,
  ...(madeFrom && { sources: madeFrom.sources }),
});

const write = (host: Host, { id, version, owner, nextAt, sources, ...value }: Schedule): Promise<boolean> =>
  rows(host).put(id, value, {
    owner: owner === null ? undefined : { platform: value.place.platform, id: owner },
    channel: channelKey(value.place),
    madeFrom: sources && { platform: value.place.platform, sources },
    dueAt: nextAt ?? undefined,
    ifVersion: version,
  });

/** Resolves with false if its id is taken. */
export const addSchedule = (host: Host, schedule: NewSchedule): Promise<boolean> =>
  write(host, { ...schedule, version: 0 });

/** Compare-and-set: undefined if the stored schedule is no longer `before`. */
export async function changeSchedule(
  host: Host,
  before: Schedule,
  to: Partial<NewSchedule>,
): Promise<Schedule | undefined> {
  const changed = { ...before, ...to };
  return (await write(host, changed)) ? { ...changed, version: before.version + 1 } : undefined;
}

export const removeSchedule = (host: Host, id: string): Promise<boolean> => rows(host).delete(id);

/** Without `before` it adds a schedule, and without `to` it removes one. */
export type ScheduleChange = { before?: undefined; to: NewSchedule } | { before: Schedule; to?: Partial<NewSchedule> };

/** Resolves with false if another writer changed one of the schedules first. */
export async function changeSchedules(host: Host, changes: ScheduleChange[]): Promise<boolean> {
  const written = await inBatches(changes, async ({ before, to }) => {
    if (!before) return addSchedule(host, to);
    if (to) return Boolean(await changeSchedule(host, before, to));
    await removeSchedule(host, before.id);
    return true;
  });
  return written.every(Boolean);
}

export async function getSchedule(host: Host, id: string): Promise<Schedule | undefined> {
  const row = await rows(host).get(id);
  return row && fromRow(row);
}

/** The schedules of one place's channel or, without a place, all. */
export async function listSchedules(host: Host, place?: Place): Promise<Schedule[]> {
  return (await rows(host).list({ channel: place && channelKey(place) })).map(fromRow);
}

/** Up to `count` due schedules of the platforms that this process serves, the longest overdue first. */
export async function listDueSchedules(host: Host, now: number, count: number): Promise<Schedule[]> {
  // Other platforms' schedules stay due and sort first, so the limit grows until the list reaches past them.
  for (let limit = count; ; limit *= 10) {
    const due = await rows(host).list({ dueBy: now, limit });
    const served = due.filter(({ value }) => host.platforms.includes(value.place.platform));
    if (served.length >= count || due.length < limit) return served.slice(0, count).map(fromRow);
  }
}
