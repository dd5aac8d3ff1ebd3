import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { SignInNeeded } from "../../agent/toolbox.ts";
import { explain } from "../../util/errors.ts";
import { type Endpoint, type Handshake, Refused, type Remote, type Session } from "./session.ts";

/** Shakes hands over a transport, which the caller owns from then on. */
type Attempt = (transport: Transport, handshake: Handshake) => Promise<Session>;
type Kind = "http" | "sse" | "2026";

/** Servers turn `initialize` down with one of these codes, or answer it with a revision that this SDK lacks. */
const NEWER_REVISION = /-(32022|32020|32601|32602)\b|protocol version is not supported/;
const wantsNewer = (error: unknown): boolean => NEWER_REVISION.test(explain(error));
const wantsSse = (error: unknown): boolean => error instanceof Refused && [400, 404, 405].includes(error.code ?? 0);

async function httpTransport(kind: Kind, url: URL, fetch: FetchLike): Promise<Transport> {
  if (kind === "2026")
    return new (await import("./sdk-v2.ts")).StreamableHTTPClientTransport(url, { fetch }) as Transport;
  if (kind === "http") {
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    return new StreamableHTTPClientTransport(url, { fetch });
  }
  const { SSEClientTransport, SseError } = await import("@modelcontextprotocol/sdk/client/sse.js");
  const transport = new SSEClientTransport(url, { fetch });
  // The session ends with its stream. Left alone, the transport would open a new one and skip the handshake.
  transport.onerror = (error) => void (error instanceof SseError && queueMicrotask(() => transport.close()));
  return transport;
}

async function dialHttp(remote: Remote, kind: Kind, attempt: Attempt): Promise<Session> {
  const { handshake } = await (kind === "2026" ? import("./sdk-v2.ts") : import("./sdk-v1.ts"));
  const send = (await import("./fetch.ts")).fetchFor(remote, kind);
  // Some transports reword what `fetch` throws, and the cause is needed whole.
  let cause: unknown;
  const fetch: FetchLike = (url, init) =>
    send(url, init).catch((error: unknown) => {
      cause = error;
      throw error;
    });
  return attempt(await httpTransport(kind, new URL(remote.url), fetch), handshake).catch((error: unknown) => {
    throw cause ?? error;
  });
}

/** Finds the transport and the revision that a server speaks, and loads the code for those alone. */
export async function dial(endpoint: Endpoint, attempt: Attempt): Promise<Session> {
  if (endpoint.type === "stdio") {
    const [{ ProcessTransport }, { handshake }] = await Promise.all([import("./process.ts"), import("./sdk-v1.ts")]);
    return attempt(new ProcessTransport(endpoint), handshake).catch(async (error: unknown) => {
      if (!wantsNewer(error)) throw error;
      return attempt(new ProcessTransport(endpoint), (await import("./sdk-v2.ts")).handshake);
    });
  }
  return dialHttp(endpoint, endpoint.type, attempt).catch((error: unknown) => {
    if (endpoint.type === "sse") throw error;
    if (wantsNewer(error)) return dialHttp(endpoint, "2026", attempt);
    if (!wantsSse(error)) throw error;
    return dialHttp(endpoint, "sse", attempt).catch((second: unknown) => {
      throw second instanceof SignInNeeded ? second : error;
    });
  });
}
