import type { IncomingMessage, ServerResponse } from "node:http";
import { HTTPModuleFunctions as bolt, isRawBodyError } from "@slack/bolt";
import { explain } from "../../util/errors.ts";
import type { Route } from "../../util/http.ts";
import { LIMITS, MINUTE } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import type { Handle, Payload } from "./events.ts";
import { EVENTS_PATH } from "./scopes.ts";

function reply(response: ServerResponse, status: number, body?: object): undefined {
  if (response.headersSent) return;
  // The rest of a body that is too large is never read, so its connection cannot serve again.
  const headers = {
    ...(body && { "content-type": "application/json" }),
    ...(status === 413 && { connection: "close" }),
  };
  response.writeHead(status, headers).end(body && JSON.stringify(body));
}

/** Events, clicks and commands over HTTP. While `handler` gives none, Slack is told to try again. */
export function eventsRoute(signingSecret: string, handler: () => Handle | undefined, log: Log): Route {
  let warnedAt = 0;

  async function verified(request: IncomingMessage, response: ServerResponse): Promise<Payload | undefined> {
    if (Number(request.headers["content-length"]) > LIMITS.httpBodyBytes) return reply(response, 413);
    try {
      const options = { signingSecret, bodyLimit: LIMITS.httpBodyBytes };
      return bolt.parseHTTPRequestBody(await bolt.parseAndVerifyHTTPRequest(options, request)) ?? {};
    } catch (error) {
      if (error instanceof SyntaxError) return reply(response, 400);
      if (isRawBodyError(error)) return reply(response, error.statusCode);
      reply(response, 401);
      // Anyone can send such a request, so it may not flood the log.
      if (Date.now() - warnedAt < MINUTE) return;
      warnedAt = Date.now();
      log.warn(
        { problem: explain(error) },
        "A request was not signed by Slack. Check SLACK_SIGNING_SECRET and the clock",
      );
    }
  }

  return {
    method: "POST",
    path: EVENTS_PATH,
    async handle(request, response): Promise<void> {
      const body = await verified(request, response);
      if (!body) return;
      if (body.type === "url_verification") return reply(response, 200, { challenge: body.challenge });
      await handler()?.(body, async (payload) => reply(response, 200, payload));
      reply(response, 503);
    },
  };
}
