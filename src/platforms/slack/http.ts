// Slack's payloads as signed HTTP requests.
import type { IncomingMessage, ServerResponse } from "node:http";
import * as bolt from "@slack/bolt/dist/receivers/HTTPModuleFunctions.js";
import { verifySlackRequest } from "@slack/bolt/dist/receivers/verify-request.js";
import { explain } from "../../lib/errors.ts";
import type { Route } from "../../lib/http.ts";
import { LIMITS, MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { BodyRefused, readBody } from "../../lib/request-body.ts";
import type { Api } from "./api.ts";
import type { Handle, Payload } from "./events.ts";
import { EVENTS_PATH } from "./scopes.ts";

const SIGNATURE_MS = 5 * MINUTE;
/** Slack's SSL check is a short form, which need not be signed. */
const SSL_CHECK_BYTES = 200;

function reply(response: ServerResponse, status: number, body?: object): undefined {
  if (response.headersSent) return;
  // The rest of a body that is too large is not read, so the connection cannot be reused.
  const headers = {
    ...(body && { "content-type": "application/json" }),
    ...(status === 413 && { connection: "close" }),
  };
  response.writeHead(status, headers).end(body && JSON.stringify(body));
}

async function isSslCheck(request: IncomingMessage): Promise<boolean> {
  const { "content-type": type, "content-length": length } = request.headers;
  if (type !== "application/x-www-form-urlencoded" || !(Number(length) <= SSL_CHECK_BYTES)) return false;
  return new URLSearchParams(String(await readBody(request, { limit: SSL_CHECK_BYTES }))).has("ssl_check");
}

/** Undefined for Slack's SSL check. Rejects without reading the body if the signature is missing or stale. */
async function signedPayload(
  request: IncomingMessage,
  signingSecret: string,
  now: number,
): Promise<Payload | undefined> {
  const signature = String(request.headers["x-slack-signature"]);
  const seconds = Number(request.headers["x-slack-request-timestamp"]);
  if (!/^v0=[0-9a-f]{64}$/.test(signature) || !(Math.abs(seconds * SECOND - now) <= SIGNATURE_MS)) {
    if (await isSslCheck(request)) return undefined;
    throw new Error("It has no signature of the last five minutes.");
  }
  const rawBody = await readBody(request, { limit: LIMITS.httpBodyBytes });
  const headers = { "x-slack-signature": signature, "x-slack-request-timestamp": seconds };
  verifySlackRequest({ signingSecret, body: String(rawBody), headers, nowMilliseconds: now });
  return bolt.parseHTTPRequestBody(Object.assign(request, { rawBody })) ?? {};
}

/** The route for events, clicks and commands. While `handler` returns undefined, Slack is told to try again. */
export function eventsRoute(signingSecret: string, api: Api, handler: () => Handle | undefined, log: Log): Route {
  let warnedAt = -Infinity;

  function refuse(response: ServerResponse, error: unknown): undefined {
    if (error instanceof SyntaxError) return reply(response, 400);
    if (error instanceof BodyRefused) return reply(response, error.status);
    reply(response, 401);
    // Anyone can send an unsigned request, so the warning is limited to one a minute.
    if (performance.now() - warnedAt < MINUTE) return;
    warnedAt = performance.now();
    log.warn({ problem: explain(error) }, "A request was not signed by Slack. Check SLACK_SIGNING_SECRET");
  }

  return {
    method: "POST",
    path: EVENTS_PATH,
    async handle(request, response): Promise<void> {
      if (Number(request.headers["content-length"]) > LIMITS.httpBodyBytes) return reply(response, 413);
      const body = await signedPayload(request, signingSecret, api.now()).catch((error) => refuse(response, error));
      // Only the first `reply` counts, so the 200 and 503 below do nothing after a refusal or an acknowledgement.
      if (!body) return reply(response, 200);
      if (body.type === "url_verification") return reply(response, 200, { challenge: body.challenge });
      await handler()?.(body, async (payload) => reply(response, 200, payload));
      reply(response, 503);
    },
  };
}
