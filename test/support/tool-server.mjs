// A stdio MCP server whose calls can be counted. It uses no SDK, so that it starts fast.
// Usage: node tool-server.mjs JOURNAL_FILE
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNgYPgPAAEDAQAIicLsAAAAAElFTkSuQmCC";
const LINE_BYTES = 64;

const journal = (entry) => appendFileSync(process.argv[2], `${JSON.stringify({ ...entry, pid: process.pid })}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });
const answers = new Map();

async function wait({ ms }, progressToken) {
  const began = Date.now();
  const report = () =>
    send({ method: "notifications/progress", params: { progressToken, progress: Date.now() - began, total: ms } });
  const ticker = progressToken === undefined ? undefined : setInterval(report, Math.min(ms / 4, 250));
  await sleep(ms);
  clearInterval(ticker);
  return text(`waited ${ms} ms`);
}

function dump({ kb }) {
  const line = (_, index) => `line ${index + 1} `.padEnd(LINE_BYTES - 1, ".");
  return text(Array.from({ length: (kb * 1024) / LINE_BYTES }, line).join("\n"));
}

async function ask({ schema }) {
  const id = `form-${answers.size}`;
  send({ id, method: "elicitation/create", params: { message: "Please fill this in.", requestedSchema: schema } });
  return text(JSON.stringify(await new Promise((resolve) => answers.set(id, resolve))));
}

const tools = {
  lookup: { about: "Look up a key.", takes: { key: "string" }, run: ({ key }) => text(`value of ${key}`) },
  wait: { about: "Wait, and report progress.", takes: { ms: "number" }, run: wait },
  dump: { about: "Print numbered lines.", takes: { kb: "number" }, run: dump },
  chart: { about: "Draw a chart.", run: () => ({ content: [{ type: "image", mimeType: "image/png", data: PNG }] }) },
  fail: { about: "Always fails.", run: () => ({ ...text("it failed"), isError: true }) },
  ask: { about: "Ask with a form.", takes: { schema: "object" }, run: ask },
  change: {
    about: "Change a target.",
    takes: { target: "string", ms: "number" },
    run: ({ target, ms = 0 }) => sleep(ms, text(`changed ${target}`)),
  },
};

const define = ([name, { about, takes = {} }]) => ({
  name,
  description: about,
  annotations: { readOnlyHint: name !== "change" },
  inputSchema: {
    type: "object",
    properties: Object.fromEntries(Object.entries(takes).map(([key, type]) => [key, { type }])),
  },
});

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "tool-server", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: Object.entries(tools).map(define) }),
  "tools/call": ({ name, arguments: args = {}, _meta }) => {
    journal({ tool: name, args });
    return tools[name].run(args, _meta?.progressToken);
  },
};

async function receive({ id, method, params, result, error }) {
  if (!method) return answers.get(id)?.(result ?? { error });
  if (method === "notifications/cancelled") journal({ tool: "cancelled" });
  if (id === undefined) return;
  if (!methods[method]) return send({ id, error: { code: -32601, message: `No method ${method}` } });
  try {
    send({ id, result: await methods[method](params) });
  } catch ({ message }) {
    send({ id, error: { code: -32602, message } });
  }
}

createInterface({ input: process.stdin })
  .on("line", (line) => receive(JSON.parse(line)))
  .on("close", () => process.exit());
