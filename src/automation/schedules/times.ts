import { BotError, explain } from "../../core/errors.ts";
import { MINUTE } from "../../core/limits.ts";
import type { Timing } from "../../store/schedules.ts";

const SHORTEST_GAP_MINUTES = 5;
/** Enough to pass midnight for a pattern that fires twice an hour; a denser one repeats its gaps sooner. */
const GAPS_CHECKED = 50;
const CRON = /^@\w+$|^[^\s:]+(\s+[^\s:]+){4,5}$/;
const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?$/;

/** The due times after `now`. A time that the clocks skip comes at the change; one that they repeat comes once. */
export async function nextTimes(timing: Timing, now: number, count: number): Promise<number[]> {
  if ("at" in timing) return timing.at > now ? [timing.at] : [];
  const { Cron } = await import("croner");
  return new Cron(timing.cron, { timezone: timing.timezone }).nextRuns(count, new Date(now)).map(Number);
}

export const nextTime = async (timing: Timing, now: number): Promise<number | null> =>
  (await nextTimes(timing, now, 1))[0] ?? null;

/** When a schedule that starts or resumes is due. A single time that has passed is still owed. */
export const firstTime = async (timing: Timing, now: number): Promise<number | null> =>
  "at" in timing ? timing.at : nextTime(timing, now);

export const inWords = (at: number, timeZone: string): string =>
  new Intl.DateTimeFormat("en-GB", { timeZone, dateStyle: "full", timeStyle: "short" }).format(at);

/** Checks a timing that was asked for in chat. */
export async function readTiming(
  asked: { cron?: string; at?: string; timezone: string },
  now: number,
): Promise<Timing> {
  const { cron, at } = asked;
  const timezone = readZone(asked.timezone);
  if (cron && !at) return { timezone, cron: await readCron(cron, now) };
  if (at && !cron) return { timezone, at: await readTime(at, timezone, now) };
  throw new BotError(
    "schedule",
    "A schedule needs exactly one of `cron` and `at`.",
    "`cron` repeats, and `at` is once.",
  );
}

function readZone(timeZone: string): string {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return timeZone;
  } catch {
    throw new BotError("schedule", "`timezone` is not a time zone.", "Give an IANA name, such as Europe/Berlin.");
  }
}

async function readCron(cron: string, now: number): Promise<string> {
  const { Cron } = await import("croner");
  const fault = (what: string): BotError =>
    new BotError("schedule", `\`cron\` ${what}.`, 'Write minute, hour, day, month and weekday, such as "0 9 * * 1-5".');
  if (!CRON.test(cron)) throw fault("does not have five or six fields");
  let times: number[];
  try {
    // In UTC, since a change of the clocks may shorten one gap of a harmless pattern.
    times = new Cron(cron, { utcOffset: 0 }).nextRuns(GAPS_CHECKED, new Date(now)).map(Number);
  } catch (error) {
    throw fault(`cannot be read (${explain(error).replace("CronPattern: ", "")})`);
  }
  if (!times.length) throw fault("names a time that never comes");
  if (times.every((time, n) => time - (times[n - 1] ?? 0) >= SHORTEST_GAP_MINUTES * MINUTE)) return cron;
  const limit = `A schedule made in chat fires at most every ${SHORTEST_GAP_MINUTES} minutes.`;
  throw new BotError("schedule", limit, "Choose a longer gap, or have an admin put it in agent.json.");
}

async function readTime(at: string, timezone: string, now: number): Promise<number> {
  const { Cron } = await import("croner");
  let time: number | undefined;
  try {
    if (ISO_TIME.test(at)) time = new Cron(at, { timezone }).getOnce()?.getTime();
  } catch {
    // Refused below, like any other form.
  }
  if (time === undefined)
    throw new BotError("schedule", "`at` is not a date and time.", "Write it as YYYY-MM-DDTHH:MM.");
  // "In a minute" should survive its approval.
  if (time >= now - MINUTE) return time;
  const remedy = `It is now ${inWords(now, timezone)} in ${timezone}.`;
  throw new BotError("schedule", `${inWords(time, timezone)} has passed.`, remedy);
}
