import type { Tool } from "../../agent/toolbox.ts";
import type { Plugin } from "../../bot/plugin.ts";
import type { ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import { nameOf, prefixOf } from "../../mcp/tools.ts";

export type CodeSettings = CommonSettings & { type: "code" };

const TOOLS: Record<string, Omit<Tool, "id" | "name" | "policy">> = {
  run: {
    description:
      "Run JavaScript for any arithmetic or data work: the body of an async function; no network or imports; 30 s. " +
      "Gives what it logs and returns. Has console.log; files.read(path), .write(path,text), .list(path?), " +
      ".table(path,sheet?) (CSV or xlsx as row objects, numbers typed, dates ISO), " +
      ".writeTable(path,rows or {sheet:rows}) (.csv or .xlsx), in the workspace; " +
      "await tools.NAME(args) (a read-only tool's text).",
    parameters: { type: "object", properties: { code: { type: "string" } }, required: ["code"] },
    // A script may add to a file, so one that a crash interrupts must not run again.
    readOnly: false,
    run: async (args, context) => (await import("./script/tool.ts")).runScript(args, context),
  },
  chart: {
    description:
      "Post a Vega-Lite chart to the thread. Use data.values, or data.url for a workspace CSV, JSON or xlsx#Sheet.",
    parameters: {
      type: "object",
      properties: { spec: { type: "object" }, name: { type: "string" } },
      required: ["spec"],
    },
    readOnly: true,
    run: async (args, context) => (await import("./chart/tool.ts")).drawChart(args, context),
  },
};

/** Scripts and charts. Both are confined to the workspace, so neither needs approval. */
export function code({ name, allowedTools }: CodeSettings, { names }: ServerOptions): Plugin {
  const tools = Object.entries(TOOLS)
    .filter(([word]) => allowedTools?.includes(word) ?? true)
    .map(
      ([word, tool]): Tool => ({
        id: `${name}/${word}`,
        name: nameOf(prefixOf(name, names), word),
        policy: "allow",
        ...tool,
      }),
    );
  return { name: `server:${name}`, tools };
}
