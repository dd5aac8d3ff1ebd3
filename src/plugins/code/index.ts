// The `code` server: scripts and charts. Both are confined to the workspace, so neither needs approval.
import { z } from "zod";
import { LIMITS } from "../../lib/limits.ts";
import { type Host, type Plugin, type ServerEntry, tool, toolResult } from "../../port/index.ts";

const tools = [
  tool({
    name: "run",
    description:
      "Run JavaScript for any arithmetic or data work: the body of an async function; no network or imports; 30 s. " +
      "Gives what it logs and returns. Has console.log; files.read(path), .write(path,text), .list(path?), " +
      ".table(path,sheet?) (CSV or workbook as row objects, numbers typed, dates ISO), " +
      ".writeTable(path,rows or {sheet:rows}) (.csv or .xlsx), in the workspace; " +
      "await tools.NAME(args) (a read-only tool's text).",
    parameters: z.object({ code: z.string() }),
    // A script may add to a file, so one that a crash interrupts must not run again.
    readOnly: false,
    policy: "allow",
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: async ({ code }, context) => toolResult(await (await import("./script/tool.ts")).runScript(code, context)),
  }),
  tool({
    name: "chart",
    description:
      "Post a Vega-Lite chart to the thread. Use data.values, or data.url for a workspace CSV, JSON or xlsx#Sheet.",
    // Some models send an object as its JSON text, and null for what they leave out.
    parameters: z.object({
      spec: z.unknown().meta({ type: "object" }),
      name: z.unknown().meta({ type: "string" }).optional(),
    }),
    readOnly: true,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    async run(args, context) {
      await (await import("./access.ts")).permitChart(context, args.spec);
      return toolResult(await (await import("./chart/tool.ts")).drawChart(args, context));
    },
  }),
];

export default (host: Host<ServerEntry>): Plugin => ({ name: host.options.name, tools });
