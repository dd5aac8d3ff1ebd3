// The `code` server: scripts, totals and charts. All are confined to the workspace, so none needs approval.

import { z } from "zod";
import { requiredText } from "../../lib/arguments.ts";
import { LIMITS } from "../../lib/limits.ts";
import { type Host, type Plugin, type ServerEntry, tool, toolResult } from "../../port/index.ts";
import { chartOf, chartParameters } from "./chart/plain.ts";
import { TITLES } from "./title-phrases.ts";

const tools = [
  tool({
    name: "run",
    title: TITLES.run(),
    description:
      "Calculate with JavaScript: any arithmetic (plus, minus, times, divided, percent, 5%), or other work on data. " +
      "Gives the last value, and what it logs. Examples: `(17 + 4) * 23 / 9`; " +
      "`files.table(path).reduce((sum, row) => sum + row.price, 0)`. " +
      "Has files.table(path,sheet?) (CSV or xlsx as row objects, numbers typed, dates ISO), " +
      ".writeTable(path,rows or {sheet:rows}) (.csv or .xlsx), .read(path), .write(path,text), .list(path?); " +
      "await tools.NAME(args) (a read-only tool's text). No network or imports; 30 s.",
    parameters: z.object({ code: z.string() }),
    // A script may add to a file, so one that a crash interrupts must not run again.
    readOnly: false,
    policy: "allow",
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: async ({ code }, context) => toolResult(await (await import("./script/tool.ts")).runScript(code, context)),
  }),
  tool({
    name: "totals",
    title: TITLES.totals(),
    mainArgument: "file",
    description:
      "Get the sum, total, average, count, highest and lowest of each column of a CSV or xlsx table, in all and by group.",
    parameters: z.object({ file: requiredText(1000).describe("Path, or path#Sheet") }),
    readOnly: true,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: async ({ file }, context) => (await import("./totals.ts")).totalsOf(file, context),
  }),
  tool({
    name: "chart",
    title: TITLES.chart(),
    description:
      "Draw a bar, line or pie chart (graph, plot) in the thread, of labels and values, or of a table's file.",
    parameters: chartParameters,
    rareArguments: ["x", "y", "title", "spec", "name"],
    readOnly: true,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    async run(args, context) {
      const { findTable, permitChart } = await import("./access.ts");
      const file = args.file && (await findTable(context, args.file));
      // If the model gives both a file and values, use the file: the values may have been copied wrongly.
      const chart = chartOf(file ? { ...args, file, values: [] } : args);
      await permitChart(context, chart.spec);
      return toolResult(await (await import("./chart/tool.ts")).drawChart(chart, args.name, context));
    },
  }),
];

export default (host: Host<ServerEntry>): Plugin => ({ name: host.options.name, tools });
