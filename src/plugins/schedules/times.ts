import { Cron } from "croner";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Text } from "../../port/index.ts";

/** Repeating, or once. */
export type Timing = { timezone: string } & ({ cron: string } | { at: number });

const SHORTEST_GAP_MINUTES = 5;
/** Enough runs to cross midnight at two an hour. A denser pattern shows its shortest gap sooner. */
const GAPS_CHECKED = 50;
export const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?$/;

/**
 * The due times after `now`. Under daylight saving time, a skipped time fires at the change, and a repeated time fires
 * once.
 */
export function nextTimes(timing: Timing, now: number, count: number): number[] {
  if ("at" in timing) return timing.at > now ? [timing.at] : [];
  return new Cron(timing.cron, { timezone: timing.timezone }).nextRuns(count, new Date(now)).map(Number);
}

/** Caches the next time by pattern and zone, since computing it takes about a millisecond. */
const known = new Map<string, { from: number; next: number }>();

export function nextTime(timing: Timing, now: number): number | null {
  if ("at" in timing) return nextTimes(timing, now, 1)[0] ?? null;
  const key = `${timing.timezone} ${timing.cron}`;
  const span = known.get(key);
  if (span && span.from <= now && now < span.next) return span.next;
  const [next] = nextTimes(timing, now, 1);
  if (next !== undefined) known.set(key, { from: now, next });
  return next ?? null;
}

/** When a schedule that starts or resumes is due. A single time that has passed is due at once. */
export const firstTime = (timing: Timing, now: number): number | null =>
  "at" in timing ? timing.at : nextTime(timing, now);

export const inWords = (at: number, timeZone: string, tag = "en"): string =>
  new Intl.DateTimeFormat(tag === "en" ? "en-GB" : tag, { timeZone, dateStyle: "full", timeStyle: "short" }).format(at);

/** The local time in a zone, as YYYY-MM-DDTHH:MM:SS. */
export const wallClock = (at: number, timeZone: string): string =>
  new Date(at).toLocaleString("sv-SE", { timeZone }).replace(" ", "T");

const AT_FORM = 'Write it as "in 20 minutes", "tomorrow 15:00" or YYYY-MM-DDTHH:MM.';
export const CRON_FORM = 'Write minute, hour, day, month and weekday, such as "0 9 * * 1-5".';

/** What is wrong with a pattern, worded to follow the pattern's name. */
export function cronFault(cron: string): string | undefined {
  // Checked first, because croner would also take a date, or a seventh field for the year.
  if (!/^@\w+$|^[^\s:]+(\s+[^\s:]+){4,5}$/.test(cron)) return "does not have five or six fields";
  try {
    return new Cron(cron, { utcOffset: 0 }).nextRun() ? undefined : "names a time that never comes";
  } catch (error) {
    return `cannot be read (${explain(error).replace("CronPattern: ", "")})`;
  }
}

export function isTimeZone(timeZone: string): boolean {
  try {
    // The first use of Intl is slow, so the default zone avoids it.
    return timeZone === "UTC" || Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** Checks a timing that was asked for in chat. */
export function readTiming(
  { cron, at, timezone }: { cron?: string; at?: string; timezone: string },
  now: number,
): Timing {
  if (!isTimeZone(timezone))
    throw refusal("`timezone` is not a time zone.", "Give an IANA name, such as Europe/Berlin.");
  if (cron && !at) return { timezone, cron: readCron(cron, now) };
  if (at && !cron) return { timezone, at: readTime(at, timezone, now) };
  throw refusal(
    "A schedule needs exactly one of `cron` and `at`.",
    `For once, give only \`at\`. ${AT_FORM} To repeat, give only \`cron\`. ${CRON_FORM}`,
  );
}

export const refusal = (cause: Text, remedy = ""): ThreadlingError => new ThreadlingError("automation", cause, remedy);

function readCron(cron: string, now: number): string {
  const fault = cronFault(cron);
  if (fault) throw refusal(`\`cron\` ${fault}.`, CRON_FORM);
  // Measured in UTC, since daylight saving time may shorten one gap of an acceptable pattern.
  const times = new Cron(cron, { utcOffset: 0 }).nextRuns(GAPS_CHECKED, new Date(now)).map(Number);
  if (times.every((time, n) => time - (times[n - 1] ?? 0) >= SHORTEST_GAP_MINUTES * MINUTE)) return cron;
  const limit = `A schedule made in chat fires at most every ${SHORTEST_GAP_MINUTES} minutes.`;
  throw refusal(limit, "Choose a longer gap, or have an admin put it in agent.json.");
}

function readTime(at: string, timezone: string, now: number): number {
  let time: number | undefined;
  try {
    if (ISO_TIME.test(at)) time = new Cron(at, { timezone }).getOnce()?.getTime();
  } catch {
    // Refused below, like any other form.
  }
  if (time === undefined) throw refusal("`at` is not a date and time.", `${AT_FORM} To repeat, give \`cron\` instead.`);
  // A minute of grace, since "in a minute" may have passed while the call waited for approval.
  if (time >= now - MINUTE) return time;
  const remedy = `It is now ${inWords(now, timezone)} in ${timezone}.`;
  throw refusal(`${inWords(time, timezone)} has passed.`, remedy);
}
