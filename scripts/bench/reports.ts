// Times the conversion of reports, each in a new process as in the bot.
import { shareReport } from "../../src/plugins/share-file/convert.ts";
import { amount, interleave, table } from "./figures.ts";

const PARAGRAPH = "Refunds **fell** in the third quarter, and the [survey](https://example.com) says why. ".repeat(8);
const tableOf = (rows) =>
  table(
    ["Order", "Day", "Region", "Units", "Price", "Total"],
    Array.from({ length: rows }, (_, n) => [`order-${n}`, "2026-03-01", "North", n % 7, "12.50", n]),
  );
const sections = (count) => `## Findings\n\n${PARAGRAPH}\n\n${PARAGRAPH}\n\n${tableOf(10)}\n\n`.repeat(count);

const REPORTS = {
  "A section with a table": sections(1),
  "100 such sections": sections(100),
  "A table of 3,000 rows and 6 columns": tableOf(3000),
};

export async function reports({ runs }) {
  const rows = [];
  for (const [name, markdown] of Object.entries(REPORTS)) {
    const medians = await interleave(["docx", "pdf"], runs, async (format) => {
      const from = performance.now();
      await shareReport("report.md", Buffer.from(markdown), format, { signal: new AbortController().signal });
      return { ms: performance.now() - from };
    });
    rows.push([name, ...medians.map(({ ms }) => amount(ms, "ms"))]);
  }
  return table(["Report", "Word", "PDF"], rows);
}
