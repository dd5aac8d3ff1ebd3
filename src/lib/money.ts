/** Two decimals, or as many as it takes to show that a small amount is not nothing. Prices have no currency. */
export const amount = (cost: number): string =>
  cost.toLocaleString(
    "en",
    cost && cost < 0.1
      ? { minimumSignificantDigits: 1, maximumSignificantDigits: 2 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  );

/** `unpriced` counts the tokens whose cost is not known, which is never shown as zero. */
export function shownCost({ cost, unpriced }: { cost: number | null; unpriced: number }): string {
  if (!unpriced) return amount(cost ?? 0);
  return cost ? `at least ${amount(cost)}` : "unknown";
}
