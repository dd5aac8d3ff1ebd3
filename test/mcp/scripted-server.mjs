// A stdio MCP server that does what a test says. Its argument is the source of an object of methods.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const helpers = {
  send,
  spawn,
  state: {},
  text: (text) => ({ content: [{ type: "text", text }] }),
  tool: (name, more) => ({ name, inputSchema: { type: "object" }, ...more }),
};
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "scripted", version: "1" },
  }),
  "tools/list": () => ({ tools: [helpers.tool("act"), helpers.tool("look", { annotations: { readOnlyHint: true } })] }),
  ...new Function(...Object.keys(helpers), `return ${process.argv[2]}`)(...Object.values(helpers)),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || !method) return;
  if (!methods[method]) return send({ id, error: { code: -32601, message: "No such method" } });
  try {
    send({ id, result: await methods[method](params ?? {}) });
  } catch (error) {
    send({ id, error });
  }
});
