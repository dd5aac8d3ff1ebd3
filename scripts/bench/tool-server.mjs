// A stdio MCP server with any number of small, instant tools. Usage: node tool-server.mjs COUNT
import { createInterface } from "node:readline";

const tools = Array.from({ length: Number(process.argv[2]) }, (_, n) => ({
  name: `lookup_${n}`,
  description: `Look up a record in register ${n} by its key, and return its text.`,
  annotations: { readOnlyHint: true },
  inputSchema: {
    type: "object",
    properties: { key: { type: "string" }, bytes: { type: "number", description: "The size of the result." } },
    required: ["key"],
  },
}));

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "registers", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ arguments: { key, bytes = 0 } }) => ({
    content: [{ type: "text", text: `value of ${key}\n`.padEnd(bytes, "one more line of the record\n") }],
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: methods[method]?.(params) ?? {} }));
}
