// The order of a chart's labels. Vega-Lite sorts alphabetically, which would put April before January.

/** Vega-Lite compiles a sort list into one nested expression, so the list must stay short. */
const MAX_SORTED = 200;
const CALENDAR =
  /^(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|q[1-4](?=.\d))\b/i;

/** Vega-Lite's `sort`: a list, null for the order of the data, or undefined where its own order is right. */
export function sortOf(values: unknown[], isAxis: boolean): string[] | null | undefined {
  if (values.every((value) => typeof value !== "string")) return undefined;
  const labels = values.map(String);
  // Such as 2024-03 and 2024-Q1.
  if (labels.every((label) => /^\d{4}(\W?[QH]\d|-W?\d\d\b.*)?$/.test(label))) return undefined;
  if (labels.every((label) => CALENDAR.test(label))) return null;
  // Stacked bars are sorted alphabetically, and their legend should match.
  if (!isAxis) return undefined;
  // Such as Week 9 and Week 10.
  const isNumbered = new Set(labels.map((label) => label.replace(/\d+/, "0"))).size === 1;
  const byNumber = labels.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  return isNumbered && labels.length <= MAX_SORTED && byNumber.join() !== labels.join() ? byNumber : null;
}
