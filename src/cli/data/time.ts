import { ThreadlingError } from "../../lib/errors.ts";
import { DAY, HOUR, MINUTE } from "../../lib/limits.ts";
import { plain } from "./output.ts";

const UNITS: Record<string, number> = { m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const AGO = /^(\d+) ?([mhdwHDW])$/;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A time as typed after `--since` or `--until`. A date is in UTC, and `until` one includes it. */
export function parseTime(option: "since" | "until", typed: string, now = Date.now()): number {
  const text = typed.trim();
  const [, amount, unit = ""] = AGO.exec(text) ?? [];
  if (amount) return Math.max(0, now - Number(amount) * (UNITS[unit.toLowerCase()] ?? 0));

  const [, date, time, zone = "Z"] = MOMENT.exec(text) ?? [];
  const at = Date.parse(`${date}T${time ?? "00:00"}${zone}`);
  // `Date` would read February 30 as a day in March.
  if (date && !Number.isNaN(at) && new Date(date).toISOString().startsWith(date)) {
    return option === "until" && !time ? at + DAY : at;
  }
  const fault = /^\d\d?[-/.]\d\d?([-/.]\d+)?(\s|$)/.test(text)
    ? "is ambiguous, since countries differ in the order of day and month"
    : "is not a date or time";
  throw new ThreadlingError(
    "time",
    `--${option} ${plain(text)} ${fault}.`,
    "Write 2026-03-01, 2026-03-01T14:30 (UTC), 2026-03-01T14:30+01:00, or how long ago: 30m, 24h, 7d, 2w.",
  );
}
