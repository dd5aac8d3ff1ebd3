// Numbers and times as plain text. Times are in UTC, as budgets are.
import { DAY, HOUR, MINUTE, SECOND } from "../../../lib/limits.ts";

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const SHORT_DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

export const whole = (value: number): string => WHOLE.format(value);
export const compact = (value: number): string => COMPACT.format(value);
export const count = (value: number, noun: string): string => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
export const shortDay = (day: string): string => SHORT_DAY.format(Date.parse(day));
export const exactTime = (at: number): string => `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export function duration(ms: number): string {
  if (ms < SECOND) return `${Math.round(Math.max(ms, 0))} ms`;
  if (ms < MINUTE) return `${(ms / SECOND).toFixed(ms < 10 * SECOND ? 1 : 0)} s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`;
  return ms < 2 * DAY ? `${Math.floor(ms / HOUR)} h` : `${Math.floor(ms / DAY)} days`;
}

export function relative(at: number): string {
  const ms = Date.now() - at;
  if (Math.abs(ms) < MINUTE) return ms < 0 ? "in a moment" : "just now";
  return ms < 0 ? `in ${duration(-ms)}` : `${duration(ms)} ago`;
}
