import { ENGLISH } from "./language.ts";
import { COMMON } from "./phrases.ts";

/** The tolerance for comparing costs. They are floating-point numbers, so ten times 0.1 falls just short of 1. */
export const ROUNDING = 1e-9;

/** Two decimals, or as many as it takes to show that a small amount is not nothing. Prices have no currency. */
export const amount = (cost: number, locale = "en"): string =>
  cost.toLocaleString(
    locale,
    cost && cost < 0.1
      ? { minimumSignificantDigits: 1, maximumSignificantDigits: 2 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  );

/** `unpriced` counts the tokens whose cost is not known, which is never shown as zero. */
export function shownCost({ cost, unpriced }: { cost: number | null; unpriced: number }, language = ENGLISH): string {
  const known = amount(cost ?? 0, language.tag);
  if (!unpriced) return known;
  return language.say(cost ? COMMON.atLeast({ cost: known }) : COMMON.unknown());
}
