import { randomUUID } from "node:crypto";
import { json, listen } from "../support/loopback.ts";

export const FORMS = ["2025-11-25", "the extension"];
const EXTENSION = "io.modelcontextprotocol/tasks";
const AT = "2026-01-01T00:00:00Z";

/**
 * An HTTP server whose tools `build` (a write) and `report` (a read) run as tasks, in either form. Each task works until
 * `settle` changes it. The plain read `status` gives `statusOf(args)`. `seen` has every request, and while `down` is set each gets that HTTP status.
 */
export async function serveTasks(form, onTask = () => {}) {
  const isOld = form === FORMS[0];
  const tasks = new Map();
  const execution = isOld ? { taskSupport: "required" } : undefined;
  const tools = ["build", "report", "status"].map((name) => ({
    name,
    inputSchema: { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } },
    annotations: { readOnlyHint: name !== "build" },
    execution: name === "status" ? undefined : execution,
  }));
  const fail = (code, message, data) => {
    throw { code, message, data };
  };
  const find = ({ taskId }) => tasks.get(taskId) ?? fail(-32602, "Task not found");
  const describe = ({ args, answers, result, error, inputRequests, ...task }) => ({
    ...{ ...task, createdAt: AT, lastUpdatedAt: AT },
    ...(isOld ? { ttl: null, pollInterval: 250 } : { ttlMs: null, pollIntervalMs: 250, result, error, inputRequests }),
  });
  const cached = { ttlMs: 3_600_000, cacheScope: "private" };
  const methods = {
    initialize: () =>
      isOld
        ? {
            protocolVersion: form,
            capabilities: { tools: {}, tasks: { cancel: {}, requests: { tools: { call: {} } } } },
            serverInfo: { name: "tasks", version: "1" },
          }
        : fail(-32022, "Unsupported", { supported: ["2026-07-28"] }),
    "server/discover": () => ({
      ...cached,
      supportedVersions: ["2026-07-28"],
      capabilities: { tools: {}, extensions: { [EXTENSION]: {} } },
    }),
    "tools/list": () => ({ tools, ...(!isOld && cached) }),
    "tools/call"({ name, arguments: args, task: asked, _meta }) {
      if (name === "status") return completed(server.statusOf(args)).result;
      const declared = _meta?.["io.modelcontextprotocol/clientCapabilities"]?.extensions?.[EXTENSION];
      if (!(isOld ? asked : declared)) fail(-32021, "This tool runs only as a task");
      const task = { taskId: randomUUID(), status: "working", statusMessage: "compiling", args, answers: [] };
      tasks.set(task.taskId, task);
      onTask(task);
      return isOld ? { task: describe(task) } : { ...describe(task), resultType: "task" };
    },
    "tasks/get": (params) => describe(find(params)),
    "tasks/result": (params) => find(params).result ?? fail(find(params).error.code, find(params).error.message),
    "tasks/update": (params) => find(params).answers.push(params.inputResponses) && {},
    "tasks/cancel": (params) => describe(Object.assign(find(params), { status: "cancelled" })),
  };

  const server = {
    tasks,
    seen: [],
    down: undefined,
    statusOf: (_args) => "running",
    count: (method) => server.seen.filter((one) => one.method === method).length,
    /** Changes the newest task. */
    settle: (change) => Object.assign([...tasks.values()].at(-1), change),
    finish: (text) => server.settle(completed(text)),
  };
  const http = await listen((request, response, body) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    server.seen.push({ method, headers: request.headers });
    if (server.down || id === undefined) return response.writeHead(server.down ?? 202).end();
    try {
      const result = (methods[method] ?? (() => fail(-32601, "No such method")))(params);
      json(response, 200, { jsonrpc: "2.0", id, result: { ...(!isOld && { resultType: "complete" }), ...result } });
    } catch (error) {
      json(response, error.code === -32022 ? 400 : 200, { jsonrpc: "2.0", id, error });
    }
  });
  return Object.assign(server, { url: http.origin, close: http.close });
}

export const completed = (text) => ({ status: "completed", result: { content: [{ type: "text", text }] } });
