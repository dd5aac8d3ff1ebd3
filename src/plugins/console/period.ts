// Days and ranges of days, as `YYYY-MM-DD`. They are UTC days, because usage and budgets are recorded by those.
import { z } from "zod";
import { DAY } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { dayOf } from "../../lib/time.ts";
import type { Fields } from "./view.ts";

export const SPANS = ["1", "7", "30", "90"];

export interface Period {
  /** The first and the last day. */
  from: string;
  to: string;
  /** The query fields that select this period. */
  query: Fields;
}

export const addDays = (day: string, days: number): string => dayOf(Date.parse(day) + days * DAY);

/** Counts both ends. Zero if `to` is before `from`. */
export const countDays = (from: string, to: string): number =>
  Math.max(0, (Date.parse(to) - Date.parse(from)) / DAY + 1);

export const listDays = (from: string, to: string): string[] =>
  Array.from({ length: countDays(from, to) }, (_, n) => addDays(from, n));

export const earlier = (...days: [string, string]): string => days.sort()[0];
export const later = (...days: [string, string]): string => days.sort()[1];

export const monthOf = (day: string): string => day.slice(0, 7);
export const monthBefore = (month: string): string => monthOf(addDays(`${month}-01`, -1));

const isDay = (text: string): boolean => z.iso.date().safeParse(text).success;

function wholeMonth(month: string): Period {
  const last = ["31", "30", "29"].find((day) => isDay(`${month}-${day}`)) ?? "28";
  return { from: `${month}-01`, to: `${month}-${last}`, query: { month } };
}

/** Says what is wrong with the two dates of a form, either of which may be empty. */
export function findRangeProblem({ from, to }: Fields): string | undefined {
  const wrong = [from, to].find((day) => day && !isDay(day));
  if (wrong) return `“${clip(wrong, 30)}” is not a date. Write a day of the calendar as ${dayOf(Date.now())}.`;
  if (from && to && from > to)
    return `The range starts on ${from}, which is after its end, ${to}. Choose an earlier start.`;
  return undefined;
}

/** A range without `from` starts at `firstUsed`, and a range without `to` ends today. */
export function periodIn({ month, from, to, days }: Fields, firstUsed: string): Period | { problem: string } {
  const today = dayOf(Date.now());
  if (from || to) {
    const last = to || today;
    const first = from || earlier(firstUsed, last);
    const problem = findRangeProblem({ from, to });
    if (problem) return { problem };
    if (first > last)
      return { problem: `The range starts on ${first}, which is after today. Choose an earlier start.` };
    return { from: first, to: last, query: { from, to } };
  }
  if (month) {
    if (isDay(`${month}-01`)) return wholeMonth(month);
    return { problem: `“${clip(month, 30)}” is not a month. Write it as ${monthOf(today)}.` };
  }
  const span = SPANS.find((one) => one === days) ?? "30";
  return { from: addDays(today, 1 - Number(span)), to: today, query: { days: span } };
}
