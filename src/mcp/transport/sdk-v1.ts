import { randomInt } from "node:crypto";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ElicitRequestSchema, ErrorCode, McpError, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { CAPABILITIES, CLIENT, type Handshake, NO_TIMEOUT, Refused } from "./session.ts";

/** MCP revisions up to 2025-11-25. */
export const handshake: Handshake = async (transport, listener) => {
  const client = new Client(CLIENT, { capabilities: CAPABILITIES });
  // A server routes each response by its id within the session, so joining clients must not all count from 0.
  if (transport.sessionId) Object.assign(client, { _requestMessageId: randomInt(2 ** 24, 2 ** 30) });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => listener.elicit(params));
  client.fallbackNotificationHandler = async ({ method }) => {
    for (const list of ["tools", "prompts", "resources"] as const) {
      if (method === `notifications/${list}/list_changed`) listener.changed(list);
    }
  };
  const rethrow = (error: unknown): never => {
    const answered = error instanceof McpError && (error.code !== ErrorCode.ConnectionClosed || client.transport);
    throw answered ? new Refused(error.message, error.code, error.data) : error;
  };

  await client.connect(transport, { timeout: NO_TIMEOUT }).catch(rethrow);
  client.onclose = listener.closed;
  return {
    capabilities: client.getServerCapabilities() ?? {},
    instructions: client.getInstructions(),
    tracesQuestions: "terminateSession" in transport,
    // With a strict schema, one invalid tool would fail the whole list, and an invalid result a finished write.
    request: (method, params, options) =>
      client.request({ method, params }, ResultSchema, { ...options, timeout: NO_TIMEOUT }).catch(rethrow),
  };
};
