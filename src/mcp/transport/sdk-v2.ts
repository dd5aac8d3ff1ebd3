import {
  type CallToolRequestParams,
  Client,
  ProtocolError,
  type RequestMethod,
  SdkHttpError,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import type { ElicitRequestParams, ServerCapabilities } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../../agent/model.ts";
import { LIMITS } from "../../lib/limits.ts";
import { watchFreshness } from "./freshness.ts";
import { currentRequest, type PendingRequest } from "./requests.ts";
import { CAPABILITIES, CLIENT, type Handshake, NO_TIMEOUT, Refused, type RequestOptions } from "./session.ts";

export { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

function rethrow(error: unknown): never {
  if (error instanceof ProtocolError) throw new Refused(error.message, error.code, error.data);
  if (error instanceof SdkHttpError && error.status < 500) throw new Refused(error.message, error.status);
  throw error;
}

function request(client: Client, method: string, params: JsonObject, given: RequestOptions): Promise<unknown> {
  const options = { ...given, timeout: NO_TIMEOUT };
  if (method === "tools/list") return client.listTools(undefined, { ...options, cacheMode: "bypass" });
  if (method !== "tools/call") return client.request({ method: method as RequestMethod, params }, options);
  // Without its output schema, an odd result cannot hide a finished write.
  const toolDefinition = { ...given.tool, outputSchema: undefined } as Tool;
  return client.callTool(params as CallToolRequestParams, { ...options, toolDefinition });
}

/** Over stdio, hands each response over in its request's context, as HTTP does: it may hold that call's question. */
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
  const client = new Client(CLIENT, {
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
        result = (await request(client, method, params, options).catch(rethrow)) as JsonObject;
        return result;
      } finally {
        // Also after a failure, as during a deploy: otherwise nothing would have the list read again.
        if (method === "tools/list" || method === "prompts/list") listed(method, result?.ttlMs);
      }
    },
  };
};
