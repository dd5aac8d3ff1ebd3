import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { Agent } from "undici";
import { SignInNeeded } from "../../agent/toolbox.ts";
import { explain } from "../../util/errors.ts";
import { MINUTE, SECOND } from "../../util/limits.ts";
import { currentExchange, type Exchange } from "./exchange.ts";
import { MESSAGE_BYTES, Refused, type Remote, SessionExpired, TOO_LARGE } from "./session.ts";

/** Failures that come before a request's first byte is sent. */
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_.*|.*CERT.*|UNABLE_TO_.*)$/;

/** Node gives up on a response after five silent minutes, but a form stays open for longer. Calls time out by themselves. */
const PATIENT = { dispatcher: new Agent({ headersTimeout: 0, bodyTimeout: 0 }) } as object;

const beforeSending = (error: unknown): never => {
  throw error instanceof SignInNeeded ? error : new Refused(explain(error));
};

function unreachable(error: Error): never {
  const cause = error.cause as NodeJS.ErrnoException | undefined;
  if (!cause) throw error;
  const why = cause.code ?? cause.message;
  if (NEVER_SENT.test(why)) throw new Refused(`The server cannot be reached (${why}).`);
  throw new Error(`The connection to the server broke (${why}).`);
}

const isStream = ({ headers }: Response): boolean => /text\/event-stream/.test(headers.get("content-type") ?? "");

const wantsToken = ({ status, headers }: Response): boolean =>
  status === 401 || (status === 403 && /insufficient_scope/.test(headers.get("www-authenticate") ?? ""));

/** Sends with the owner's token. A refusal means that nothing ran, so with a better token it sends again. */
async function authorized(remote: Remote, url: string | URL, init: RequestInit, renews: boolean): Promise<Response> {
  let token = await remote.bearer?.token().catch(beforeSending);
  for (let tries = 0; ; tries++) {
    const headers = new Headers(remote.headers);
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    if (token) headers.set("authorization", `Bearer ${token}`);
    const response = await fetch(url, { ...init, ...PATIENT, headers }).catch(unreachable);
    if (!renews || !wantsToken(response)) return response;
    await response.body?.cancel();
    if (!remote.bearer) {
      throw new Refused(`The server wants credentials (HTTP ${response.status}): set its "oauth" or "headers".`);
    }
    token = await remote.bearer.renew(response, token, tries).catch(beforeSending);
  }
}

/** Neither SDK notices that a response stream ended without its answer; the call would wait for its timeout. */
function streamEnded(exchange: Exchange): void {
  exchange.streams--;
  const giveUp = (): void => {
    if (exchange.settled || exchange.streams > 0) return;
    exchange.control.abort(new Error("The connection to the server broke."));
  };
  if (!exchange.settled) setTimeout(giveUp, exchange.resumable ? MINUTE / 2 : SECOND).unref();
}

/** The same response, with no message longer than the limit. `watched` is the request whose answer it streams. */
function bounded(response: Response, exchange: Exchange | undefined, watched: Exchange | undefined): Response {
  if (!response.body) return response;
  // A stream that serves no single request carries any number of messages.
  const isStanding = !exchange && isStream(response);
  let bytes = 0;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      const end = isStanding ? chunk.lastIndexOf(0x0a) : -1;
      bytes = end < 0 ? bytes + chunk.length : chunk.length - end;
      if (bytes > MESSAGE_BYTES) {
        exchange?.control.abort(new Error(TOO_LARGE));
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
  return new Response(readable, response);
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
export function fetchFor(remote: Remote, kind: "http" | "sse" | "2026"): FetchLike {
  return async (url, init = {}) => {
    const posts = init.method === "POST";
    const exchange = currentExchange.getStore();
    if (!posts) exchange?.control.signal.throwIfAborted();
    const raw = await authorized(remote, url, init, posts || kind === "sse");
    if (raw.status >= 300 && raw.status < 400) return raw;
    const streams = raw.ok && kind !== "sse" && isStream(raw);
    const response = bounded(raw, exchange, streams ? exchange : undefined);
    // The newer SDK reads protocol errors from the body itself.
    if (response.ok || !posts || kind === "2026") return response;
    return refuse(response, kind === "sse" || new Headers(init.headers).has("mcp-session-id"));
  };
}
