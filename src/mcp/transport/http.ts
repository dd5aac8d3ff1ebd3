import { setMaxListeners } from "node:events";
import { json } from "node:stream/consumers";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { SignInNeeded } from "../../agent/tool.ts";
import { explain } from "../../lib/errors.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { newDispatcher } from "../../lib/network.ts";
import { currentRequest, type PendingRequest } from "./requests.ts";
import type { Attempt, Remote, Session } from "./session.ts";
import { MESSAGE_BYTES, Refused, SessionExpired, TOO_LARGE, wantsNewerRevision } from "./session.ts";

/** Streamable HTTP, the SSE transport that it replaced, or Streamable HTTP in revision 2026-07-28. */
type Kind = "http" | "sse" | "2026";

/** Failures that come before a request's first byte is sent. */
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_.*|.*CERT.*|UNABLE_TO_.*|bad port)$/;

/** Finds the transport and the revision that a server speaks. `closed` ends every socket, also one still connecting. */
export async function connect(remote: Remote, attempt: Attempt, closed: AbortSignal): Promise<Session> {
  setMaxListeners(0, closed);
  // Node gives up on a response after five silent minutes, but a form stays open for longer.
  const dispatcher = await newDispatcher({ headersTimeout: 0, bodyTimeout: 0, connect: { signal: closed } });

  async function connectAs(kind: Kind): Promise<Session> {
    const { handshake } = await (kind === "2026" ? import("./sdk-v2.ts") : import("./sdk-v1.ts"));
    // Some transports wrap the error from `fetch`, but the fallbacks below need its class and code.
    let cause: unknown;
    const fetch: FetchLike = (url, init) =>
      send(remote, kind, url, { ...init, dispatcher } as object).catch((error: unknown) => {
        cause = error;
        throw error;
      });
    return attempt(await transportFor(kind, remote, fetch), handshake).catch((error: unknown) => {
      throw cause ?? error;
    });
  }

  return connectAs(remote.type).catch((error: unknown) => {
    if (remote.type === "sse") throw error;
    if (wantsNewerRevision(error)) return connectAs("2026");
    if (!(error instanceof Refused && [400, 404, 405].includes(error.code ?? 0))) throw error;
    return connectAs("sse").catch((second: unknown) => {
      throw second instanceof SignInNeeded ? second : error;
    });
  });
}

async function transportFor(kind: Kind, { url: address, session }: Remote, fetch: FetchLike): Promise<Transport> {
  const url = new URL(address);
  if (kind === "2026")
    return new (await import("./sdk-v2.ts")).StreamableHTTPClientTransport(url, { fetch }) as Transport;
  if (kind === "http") {
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    const transport = new StreamableHTTPClientTransport(url, { fetch, sessionId: session?.id });
    if (session?.revision) transport.setProtocolVersion(session.revision);
    return transport;
  }
  const { SSEClientTransport, SseError } = await import("@modelcontextprotocol/sdk/client/sse.js");
  const transport = new SSEClientTransport(url, { fetch });
  // The session ends with its stream. Left alone, the transport would open a new one and skip the handshake.
  transport.onerror = (error) => void (error instanceof SseError && queueMicrotask(() => transport.close()));
  return transport;
}

const beforeSending = (error: unknown): never => {
  throw error instanceof SignInNeeded ? error : new Refused(explain(error));
};

export function unreachable(error: Error): never {
  const cause = error.cause as NodeJS.ErrnoException | undefined;
  if (!cause) throw error;
  const why = cause.code ?? cause.message;
  if (NEVER_SENT.test(why)) throw new Refused(`The server cannot be reached (${why}).`);
  throw new Error(`The connection to the server broke (${why}).`);
}

const isStream = ({ headers }: Response): boolean => /text\/event-stream/.test(headers.get("content-type") ?? "");

const wantsToken = ({ status, headers }: Response): boolean =>
  status === 401 || (status === 403 && /insufficient_scope/.test(headers.get("www-authenticate") ?? ""));

/** Sends with the owner's token. A 401 or 403 means that nothing ran, so the request is retried with a new token. */
async function authorized(remote: Remote, url: string | URL, init: RequestInit, renews: boolean): Promise<Response> {
  let token = await remote.bearer?.token().catch(beforeSending);
  for (let tries = 0; ; tries++) {
    const headers = new Headers(remote.headers);
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    if (token) headers.set("authorization", `Bearer ${token}`);
    const response = await fetch(url, { ...init, headers }).catch(unreachable);
    if (!renews || !wantsToken(response)) return response;
    await response.body?.cancel();
    if (!remote.bearer) {
      throw new Refused(
        `The server wants credentials (HTTP ${response.status}): check the key in its "headers", or set its "oauth".`,
        401,
      );
    }
    token = await remote.bearer.renew(response, token, tries).catch(beforeSending);
  }
}

/** Neither SDK notices that a response stream ended without its answer; the call would wait for its timeout. */
function streamEnded(pending: PendingRequest): void {
  pending.streams--;
  const giveUp = (): void => {
    if (pending.settled || pending.streams > 0) return;
    pending.control.abort(new Error("The connection to the server broke."));
  };
  if (!pending.settled) setTimeout(giveUp, pending.resumable ? MINUTE / 2 : SECOND).unref();
}

/** The same response, with no message longer than the limit. `watched` is the request whose answer it streams. */
function bounded(response: Response, pending?: PendingRequest, watched?: PendingRequest): Response {
  if (!response.body) return response;
  // A stream that serves no single request carries any number of messages.
  const isShared = !pending && isStream(response);
  let bytes = 0;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      const end = isShared ? chunk.lastIndexOf(0x0a) : -1;
      bytes = end < 0 ? bytes + chunk.length : chunk.length - end;
      if (bytes > MESSAGE_BYTES) {
        pending?.control.abort(new Error(TOO_LARGE));
        throw new Error(TOO_LARGE);
      }
      output.enqueue(chunk);
    },
  });
  const piped = response.body.pipeTo(writable, { signal: watched?.control.signal }).catch(() => {});
  if (watched) {
    watched.streams++;
    void piped.then(() => streamEnded(watched));
  }
  const limited = new Response(readable, response);
  // The stream consumer decodes chunk by chunk, whereas `Response.json` blocks while it decodes the whole body.
  return Object.assign(limited, { json: () => json(limited.body ?? readable) });
}

async function refuse(response: Response, inSession: boolean): Promise<never> {
  const { status } = response;
  const body = await response.text().catch(() => "");
  const message = `The server answered HTTP ${status}: ${body}`;
  // The specification says 404 for an unknown session; many servers say 400.
  if (inSession && (status === 404 || (status === 400 && /session|not initialized/i.test(body)))) {
    throw new SessionExpired(message, status);
  }
  throw status < 500 ? new Refused(message, status) : new Error(message);
}

/** The `fetch` under a transport: credentials, the size limit, and errors that tell whether a request may have run. */
async function send(remote: Remote, kind: Kind, url: string | URL, init: RequestInit): Promise<Response> {
  const posts = init.method === "POST";
  const pending = currentRequest.getStore();
  if (!posts) pending?.control.signal.throwIfAborted();
  const raw = await authorized(remote, url, init, posts || kind === "sse");
  if (raw.status >= 300 && raw.status < 400) return raw;
  const streams = raw.ok && kind !== "sse" && isStream(raw);
  const response = bounded(raw, pending, streams ? pending : undefined);
  // The newer SDK reads protocol errors from the body itself.
  if (response.ok || !posts || kind === "2026") return response;
  return refuse(response, kind === "sse" || new Headers(init.headers).has("mcp-session-id"));
}
