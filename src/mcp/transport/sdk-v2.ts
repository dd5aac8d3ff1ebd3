import {
  type CallToolRequestParams,
  Client,
  ProtocolError,
  type RequestMethod,
  SdkHttpError,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import type { ElicitRequestParams, ServerCapabilities } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { JsonObject } from "../../agent/model.ts";
import { LIMITS } from "../../lib/limits.ts";
import { watchFreshness } from "./freshness.ts";
import { currentRequest, type PendingRequest } from "./requests.ts";
import { CAPABILITIES, CLIENT, type Handshake, NO_TIMEOUT, Refused, type RequestOptions } from "./session.ts";

export { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

function rethrow(error: unknown): never {
  if (error instanceof ProtocolError) throw new Refused(error.message, error.code, error.data);
  if (!(error instanceof SdkHttpError)) throw error;
  const message = `The server answered HTTP ${error.status}. ${error.message}`;
  throw error.status < 500 ? new Refused(message, error.status) : new Error(message);
}

async function request(
  tasks: TasksClientExtension,
  method: string,
  params: JsonObject,
  given: RequestOptions,
): Promise<unknown> {
  const { client } = tasks;
  const options = { ...given, timeout: NO_TIMEOUT };
  if (method === "tools/list") return client.listTools(undefined, { ...options, cacheMode: "bypass" });
  // With a strict schema, an invalid result would make a finished task look failed.
  if (method.startsWith("tasks/")) return client.request({ method, params }, z.looseObject({}), options);
  if (method !== "tools/call") return client.request({ method: method as RequestMethod, params }, options);
  // The output schema is dropped, since a result that violates it would make a finished write look failed.
  const toolDefinition = { ...given.tool, outputSchema: undefined } as Tool;
  const answer = await tasks.callTool(params as CallToolRequestParams, { ...options, toolDefinition });
  // Returns a task in the shape of revision 2025-11-25, so that callers handle only one shape.
  return answer.kind === "task" ? { task: answer.task } : answer.result;
}

/** Over stdio, delivers each response in its request's async context, as HTTP does, so that questions can be traced. */
function trace(transport: Transport): void {
  const causes = new Map<unknown, PendingRequest>();
  const [send, receive] = [transport.send.bind(transport), transport.onmessage];
  transport.send = (message, options) => {
    for (const [id, { settled }] of causes) if (settled) causes.delete(id);
    const cause = currentRequest.getStore();
    if (cause && "id" in message) causes.set(message.id, cause);
    return send(message, options);
  };
  transport.onmessage = (message) => {
    const cause = "method" in message ? undefined : causes.get(message.id);
    if (cause) currentRequest.run(cause, () => receive?.(message));
    else receive?.(message);
  };
}

/** MCP revision 2026-07-28. */
export const handshake: Handshake = async (transport, listener) => {
  const watch = (list: "tools" | "prompts" | "resources") => ({
    autoRefresh: false,
    debounceMs: 0,
    onChanged: (): void => listener.changed(list),
  });
  const tasks = new TasksClientExtension();
  const client = new Client(CLIENT, {
    extensions: [tasks],
    capabilities: CAPABILITIES,
    versionNegotiation: { mode: { pin: "2026-07-28" } },
    listChanged: { tools: watch("tools"), prompts: watch("prompts"), resources: watch("resources") },
    listMaxPages: LIMITS.toolsPerServer,
    logger: {},
  });
  client.setRequestHandler("elicitation/create", ({ params }) => listener.elicit(params as ElicitRequestParams));

  await client.connect(transport as Transport).catch(rethrow);
  if ("pid" in transport) trace(transport as Transport);
  client.onclose = listener.closed;
  const listed = watchFreshness(client, () => listener.changed("tools"));
  return {
    capabilities: (client.getServerCapabilities() ?? {}) as ServerCapabilities,
    instructions: client.getInstructions(),
    tracesQuestions: true,
    async request(method, params, options) {
      let result: JsonObject | undefined;
      try {
        result = (await request(tasks, method, params, options).catch(rethrow)) as JsonObject;
        return result;
      } finally {
        // Also after a failure, as during a deploy. Otherwise no timer would trigger another read of the list.
        if (method === "tools/list" || method === "prompts/list") listed(method, result?.ttlMs);
      }
    },
  };
};
