// Times scripts and a chart through the built tools, each in a new process as in the bot.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import code from "../../src/plugins/code/index.ts";
import { runTool } from "../../test/support/run-tool.ts";
import { amount, interleave, table, verdict } from "./figures.ts";

const RUNS = 5;
const ROWS = 100_000;
const REGIONS = ["North", "South", "West", "East"];

const [run, , chart] = code({ options: { name: "code" } }).tools;

function writeOrders(workspace, name, quote) {
  const rowOf = (n) => [`order-${n}`, `2024-01-${10 + (n % 20)}`, REGIONS[n % 4], n % 7, `${n % 1000}.25`];
  const rows = [["id", "day", "region", "units", "total"], ...Array.from({ length: ROWS }, (_, n) => rowOf(n))];
  writeFileSync(join(workspace, name), rows.map((row) => row.map((cell) => quote + cell + quote).join()).join("\n"));
  return { code: `return files.table("${name}").reduce((sum, row) => sum + row.total, 0)` };
}

const bars = {
  data: { values: REGIONS.map((region, n) => ({ region, total: n + 1 })) },
  mark: "bar",
  encoding: { x: { field: "region" }, y: { field: "total" } },
};

/** A Markdown table. */
export async function scripts() {
  const workspace = mkdtempSync(join(tmpdir(), "threadling-bench-"));
  const context = { workspace, threadWorkspace: workspace, signal: new AbortController().signal };
  try {
    const sum = { tool: run, gives: "49975000", goalMs: 3000 };
    const cases = [
      { name: "A trivial script", tool: run, args: { code: "return 6 * 7" }, gives: "42", goalMs: 300 },
      { name: "A sum over a CSV of 100,000 rows and 5 columns", ...sum, args: writeOrders(workspace, "plain.csv", "") },
      { name: "The same with every cell quoted", ...sum, args: writeOrders(workspace, "quoted.csv", '"') },
      { name: "A bar chart", tool: chart, args: { spec: bars }, gives: "The chart goes" },
    ];
    const medians = await interleave(cases, RUNS, async ({ name, tool, args, gives }) => {
      const from = performance.now();
      const { text } = await runTool(tool, args, context);
      if (!text.startsWith(gives)) throw new Error(`${name} gave: ${text}`);
      return { ms: performance.now() - from };
    });
    const rows = cases.map(({ name, goalMs }, n) => [
      name,
      amount(medians[n].ms, "ms"),
      ...(goalMs ? [`under ${amount(goalMs, "ms")}`, verdict(medians[n].ms < goalMs)] : ["", ""]),
    ]);
    return table(["Figure", `Median of ${RUNS}`, "Goal", "Result"], rows);
  } finally {
    rmSync(workspace, { recursive: true });
  }
}
