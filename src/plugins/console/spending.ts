import type { UsageShare } from "../../port/index.ts";

/** The total's cost is null if no share has a known cost. */
export function totalOf(shares: UsageShare[]): UsageShare {
  const sum = (key: Exclude<keyof UsageShare, "key">): number =>
    shares.reduce((total, share) => total + (share[key] ?? 0), 0);
  const cost = shares.some((share) => share.cost !== null) ? sum("cost") : null;
  return { key: "", tokens: sum("tokens"), cached: sum("cached"), unpriced: sum("unpriced"), cost };
}
