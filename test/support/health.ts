import { onTestFinished } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { freePort, json, listen } from "./loopback.ts";

/** Starts the bot, and resolves with a function that reads its health as the console does. */
export async function startWithHealth(team, agent) {
  const read = Object.assign(() => read.host.admin.readHealth(), {
    host: undefined,
    problems: async () =>
      (await read())
        .filter(({ problem }) => problem)
        .map(({ kind, name, failure }) => `${kind} ${name}: ${failure.detail}`)
        .sort(),
  });
  await team.start(agent, { plugins: [{ name: "probe", start: (host) => void Object.assign(read, { host }) }] });
  return read;
}

/** For this test, admins are told as soon as a part is broken. */
export function tellAtOnce() {
  const { brokenMs } = LIMITS;
  Object.assign(LIMITS, { brokenMs: 0 });
  onTestFinished(() => void Object.assign(LIMITS, { brokenMs }));
}

/** An MCP server with the tool `look`. `fault` may give an HTTP status to refuse a method with. */
export async function startService() {
  const tools = [{ name: "look", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }];
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: "Seen." }] },
  };
  function handle(request, response, body) {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    const status = service.fault?.(method);
    if (status) return json(response, status, { refused: params?.arguments, key: request.headers["x-key"] });
    if (id === undefined) return response.writeHead(202).end();
    json(response, 200, { jsonrpc: "2.0", id, result: results[method] });
  }
  let server = await listen(handle, await freePort());
  const service = {
    fault: undefined,
    entry: { name: "crm", url: `${server.origin}/mcp`, headers: { "x-key": "tinplate-key" } },
    stop: () => server.close(),
    async start() {
      server = await listen(handle, server.port);
    },
  };
  onTestFinished(service.stop);
  return service;
}
