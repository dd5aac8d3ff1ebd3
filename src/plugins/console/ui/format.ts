// Numbers and times as plain text. Times are in UTC, as budgets are.
import { DAY, HOUR, MINUTE, SECOND } from "../../../lib/limits.ts";

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const SHORT_DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const LONG_DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeZone: "UTC" });
const LONG_MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });

export const whole = (value: number): string => WHOLE.format(value);
export const compact = (value: number): string => COMPACT.format(value);
export const count = (value: number, noun: string): string => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
export const shortDay = (day: string): string => SHORT_DAY.format(Date.parse(day));
export const longDay = (day: string): string => LONG_DAY.format(Date.parse(day));
export const longMonth = (month: string): string => LONG_MONTH.format(Date.parse(month));
/** Rounded down by default, so that only a budget that is used up reads 100%. */
export const percentage = (share: number, round = Math.floor): string => `${whole(round(share * 100))}%`;
export const exactTime = (at: number): string => `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export function duration(ms: number): string {
  if (ms < SECOND) return `${Math.round(Math.max(ms, 0))} ms`;
  if (ms < MINUTE) return `${(ms / SECOND).toFixed(ms < 10 * SECOND ? 1 : 0)} s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`;
  const [days, hours, minutes] = [ms / DAY, (ms % DAY) / HOUR, (ms % HOUR) / MINUTE].map(Math.floor);
  const units = days ? [count(days, "day"), hours && `${hours} h`] : [`${hours} h`, minutes && `${minutes} min`];
  return units.filter(Boolean).join(" ");
}

export function relative(at: number): string {
  const ms = Date.now() - at;
  if (Math.abs(ms) < MINUTE) return ms < 0 ? "in a moment" : "just now";
  return ms < 0 ? `in ${duration(-ms)}` : `${duration(ms)} ago`;
}
