import { z } from "zod";
import type { ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import type { Plugin } from "../../port/plugin.ts";
import { serverTool, toolsOf } from "../in-process.ts";

export type CodeSettings = CommonSettings & { type: "code" };

const TOOLS = {
  run: serverTool({
    description:
      "Run JavaScript for any arithmetic or data work: the body of an async function; no network or imports; 30 s. " +
      "Gives what it logs and returns. Has console.log; files.read(path), .write(path,text), .list(path?), " +
      ".table(path,sheet?) (CSV or xlsx as row objects, numbers typed, dates ISO), " +
      ".writeTable(path,rows or {sheet:rows}) (.csv or .xlsx), in the workspace; " +
      "await tools.NAME(args) (a read-only tool's text).",
    parameters: z.object({ code: z.string() }),
    // A script may add to a file, so one that a crash interrupts must not run again.
    readOnly: false,
    run: async ({ code }, context) => (await import("./script/tool.ts")).runScript(code, context),
  }),
  chart: serverTool({
    description:
      "Post a Vega-Lite chart to the thread. Use data.values, or data.url for a workspace CSV, JSON or xlsx#Sheet.",
    // Some models send an object as its JSON text, and null for what they leave out.
    parameters: z.object({
      spec: z.unknown().meta({ type: "object" }),
      name: z.unknown().meta({ type: "string" }).optional(),
    }),
    readOnly: true,
    run: async (args, context) => (await import("./chart/tool.ts")).drawChart(args, context),
  }),
};

/** Scripts and charts. Both are confined to the workspace, so neither needs approval. */
export const code = (settings: CodeSettings, options: ServerOptions): Plugin => ({
  name: `server:${settings.name}`,
  tools: toolsOf(settings, options, TOOLS),
});
