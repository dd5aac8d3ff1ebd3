import { Cron } from "croner";
import { ThreadlingError } from "../../lib/errors.ts";
import { DAY, HOUR, MINUTE } from "../../lib/limits.ts";
import { localTime } from "../../lib/time.ts";

const UNITS: Record<string, number> = { m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY, mo: 30 * DAY, y: 365 * DAY };
const SPAN =
  /^(?:(?:last|past) )?(\d{1,5}|an?)? ?(mo(?:nths?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?)(?: ago)?$/;
const ISO = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d)(:\d\d)?(\.\d+)? ?(z|utc|[+-]\d\d:?\d\d)?)?$/;
const WEEKDAY = /^(?:last )?(mon|tue|wed|thu|fri|sat|sun)(?:(?:s|nes|rs|ur)?day)?$/;

function fromIso(text: string, timezone: string): number | undefined {
  const [, date, time = "00:00", seconds = ":00", fraction = "", offset] = ISO.exec(text) ?? [];
  const local = `${date}T${time}${seconds}`;
  // `Date` would take 30 February for a day in March.
  if (!date || !new Date(`${local}Z`).toJSON()?.startsWith(date)) return undefined;
  if (offset) return Date.parse(local + fraction + offset.replace(/z|utc/, "Z"));
  return new Cron(local, { timezone }).getOnce()?.getTime();
}

/** The date of "today", "yesterday" or the latest such weekday. */
function dateOf(word: string, zone: string, now: number): string | undefined {
  const today = Date.parse(localTime(now, zone).split(" ")[1] ?? "");
  const weekday = WEEKDAY.exec(word)?.[1];
  const days = [0, 1, 2, 3, 4, 5, 6, 7].map((back) => new Date(today - back * DAY));
  const named = days
    .slice(word.startsWith("last") ? 1 : 0)
    .find((day) => weekday && day.toUTCString().toLowerCase().startsWith(weekday));
  return (named ?? days[["today", "yesterday"].indexOf(word)])?.toJSON().slice(0, 10);
}

/** A date or time in the asker's zone, a day's name, or a span such as "7d". */
function parseTime(given: string, zone: string, now: number): number | undefined {
  const text = given.toLowerCase();
  const [, count, unit] = SPAN.exec(text) ?? [];
  const span = unit && (Number(count) || 1) * (UNITS[unit.slice(0, unit.startsWith("mo") ? 2 : 1)] ?? 0);
  return span ? Math.max(0, now - span) : fromIso(dateOf(text, zone, now) ?? text, zone);
}

function refuse(message: string, zone: string, now: number): never {
  const day = dateOf("yesterday", zone, now);
  const remedy = `Leave it out, or give a span such as 7d, a date such as ${day}, or a time such as ${day}T09:00.`;
  throw new ThreadlingError("arguments", message, remedy);
}

export function parseSince(given: string, zone: string, now: number): number {
  const time = parseTime(given, zone, now);
  return time !== undefined && time <= now ? time : refuse("`since` is not a time in the past.", zone, now);
}

export function parseBefore(given: string, zone: string, now: number): number {
  const time = parseTime(given, zone, now);
  return time !== undefined && time > 0 ? time : refuse("`before` is not a time.", zone, now);
}
