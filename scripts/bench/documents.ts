// Times long documents through the built reader, each in its limited process as in the bot.
import { readFileSync } from "node:fs";
import { convert } from "../../src/lib/formats/convert.ts";
import { MB } from "../../src/lib/limits.ts";
import { longWorkbook } from "../../test/support/documents.ts";
import { longPdf } from "../../test/support/pdf.ts";
import { amount, interleave, table } from "./figures.ts";

const CASES = [
  ...[200, 2000].map((pages) => ({
    name: `A PDF of ${amount(pages)} pages`,
    kind: "pdf",
    make: () => longPdf(pages),
    gives: `[page ${pages}]`,
  })),
  ...[100_000, 1_000_000].map((rows) => ({
    name: `A workbook of ${amount(rows)} rows and 5 columns`,
    kind: "office",
    make: () => longWorkbook(rows),
    gives: `${rows} rows and 5 columns`,
  })),
];

/** The highest memory that the reader's process has had, in MB. */
function peakOfReader() {
  const pids = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").split(" ").filter(Boolean);
  const peaks = pids.map((pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("isolate-child")) return 0;
      return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
    } catch {
      // It has just ended.
      return 0;
    }
  });
  return Math.max(0, ...peaks);
}

/** A Markdown table. A file that meets a limit is a result too. */
export async function documents({ runs }) {
  const rows = [];
  for (const { name, kind, make, gives } of CASES) {
    const data = Buffer.from(make());
    let result = "read";
    const [{ ms, peak }] = await interleave([data], runs, async () => {
      let peak = 0;
      const watch = setInterval(() => {
        peak = Math.max(peak, peakOfReader());
      }, 10);
      const from = performance.now();
      const content = await convert({ kind, name, data, scripts: true }, new AbortController().signal).catch(
        (error) => {
          result = `refused: ${error.message}`;
        },
      );
      clearInterval(watch);
      if (content && !content.text.includes(gives)) throw new Error(`${name} gave: ${content.text.slice(0, 300)}`);
      return { ms: performance.now() - from, peak };
    });
    rows.push([name, amount(data.length / MB, "MB"), amount(ms, "ms"), amount(peak, "MB"), result]);
  }
  return table(["File", "Size", `Time, median of ${runs}`, "The reader's peak memory", "Result"], rows);
}
