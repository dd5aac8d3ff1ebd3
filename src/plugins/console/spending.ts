import { DAY } from "../../lib/limits.ts";
import { dayOf } from "../../lib/time.ts";
import type { UsageShare } from "../../port/index.ts";

/** The last days, oldest first, with today. */
export function lastDays(count: number): [first: string, ...rest: string[]] {
  const first = Date.now() - (count - 1) * DAY;
  return [dayOf(first), ...Array.from({ length: count - 1 }, (_, n) => dayOf(first + (n + 1) * DAY))];
}

export function totalOf(shares: UsageShare[]): UsageShare {
  const sum = (key: Exclude<keyof UsageShare, "key">): number =>
    shares.reduce((total, share) => total + (share[key] ?? 0), 0);
  const cost = shares.some((share) => share.cost !== null) ? sum("cost") : null;
  return { key: "", tokens: sum("tokens"), cached: sum("cached"), unpriced: sum("unpriced"), cost };
}
