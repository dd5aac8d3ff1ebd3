import { randomUUID } from "node:crypto";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { onTestFinished } from "vitest";
import { json, listen } from "../support/loopback.ts";

/** server-everything on loopback: Streamable HTTP at `/mcp`, and SSE alone at `/sse`. */
export async function serveEverything() {
  const sessions = new Map();
  /** `{ id, method, headers }` of each message. */
  const seen = [];
  const attach = (id, transport) => {
    const { server, cleanup } = createServer();
    sessions.set(id, transport);
    cleanups.push(() => server.close().then(() => cleanup(id)));
    return server.connect(transport);
  };
  const cleanups = [];
  const http = await listen(async (request, response, raw) => {
    const { pathname, searchParams } = new URL(request.url, http.origin);
    const body = raw.length > 0 ? JSON.parse(raw) : undefined;
    if (pathname === "/sse") {
      if (body) return json(response, 405, {});
      const transport = new SSEServerTransport("/message", response);
      return attach(transport.sessionId, transport);
    }
    const id = request.headers["mcp-session-id"] ?? searchParams.get("sessionId") ?? randomUUID();
    if (body?.method === "initialize" && pathname === "/mcp") {
      await attach(id, new StreamableHTTPServerTransport({ sessionIdGenerator: () => id }));
    }
    const transport = sessions.get(id);
    if (!transport) return json(response, 404, { error: "no such session" });
    seen.push({ id: body?.id, method: body?.method, headers: request.headers });
    await (transport.handleRequest ?? transport.handlePostMessage).call(transport, request, response, body);
  });
  onTestFinished(() => Promise.all([http.close(), ...cleanups.map((cleanup) => cleanup())]));
  return { ...http, sessions, count: (method) => seen.filter((one) => one.method === method).length, seen };
}
