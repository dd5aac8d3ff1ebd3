// An OpenAPI document as an in-process MCP session, so that `Connection` treats APIs and MCP servers alike.
// job.ts reads the operations. A call goes through request.ts, http.ts and response.ts.

import { explain } from "../../lib/errors.ts";
import { OutOfBounds, runIsolated } from "../../lib/isolate.ts";
import { LIMITS, MB, MINUTE } from "../../lib/limits.ts";
import type { Api } from "../settings.ts";
import { Refused, type Session } from "../transport/session.ts";
import { isAddress, objectOf, readBytes } from "./document.ts";
import { redirectTarget, send } from "./http.ts";
import type job from "./job.ts";
import type { Operation, Operations, Route } from "./operations.ts";
import { type ApiRequest, requestOf } from "./request.ts";
import { configuredNames, invalid } from "./reserved.ts";
import { resultOf } from "./response.ts";

const JOB_BOUNDS = { ms: MINUTE, memoryBytes: 2048 * MB, outputBytes: LIMITS.openApiBytes };

/** Reads the document, and sends nothing to the API. `closed` aborts the running calls. */
export async function connect(api: Api, opening: AbortSignal, closed: AbortSignal): Promise<Session> {
  const { offered, routes, omitted } = await loadOperations(api, opening);
  return {
    capabilities: { tools: {} },
    tracesQuestions: false,
    omitted,
    async request(method, { name, arguments: args }, { signal }) {
      if (method === "tools/list") return { tools: offered.map(({ tool }) => tool) };
      const operation = method === "tools/call" && offered.find((one) => one.name === name);
      if (!operation) throw new Refused("The API has no such operation.");
      let request: ApiRequest;
      try {
        request = requestOf(api, operation, objectOf(args), routes);
      } catch (error) {
        // Nothing was sent, so every error must be a `Refused`: any other would give a write an unknown outcome.
        if (error instanceof Refused) throw error;
        invalid(explain(error));
      }
      const response = await sendCall({ ...request, signal: AbortSignal.any([signal, closed]) }, operation, routes);
      return resultOf(response, operation.readOnly);
    },
  };
}

async function loadOperations(api: Api, signal: AbortSignal): Promise<Operations> {
  const { openapi: source, allowedTools } = api;
  // The headers hold the API's keys, so a document on another host is requested without them.
  const isAtApi = isAddress(source) && new URL(source).origin === new URL(api.url).origin;
  const bytes = await readBytes(source, signal, isAtApi ? api.headers : {});
  const offered: Operation[] = [];
  const rest = await runIsolated<typeof job>(
    "mcp/openapi/job.ts",
    { bytes, source, allowedTools, configured: configuredNames(api) },
    { ...JOB_BOUNDS, signal, answer: async (batch) => offered.push(...batch) },
  ).catch((error: unknown) => {
    throw error instanceof OutOfBounds ? new Error(`The OpenAPI document cannot be read: ${error.message}.`) : error;
  });
  return { ...rest, offered };
}

const withoutSlash = (path: string): string => path.replace(/\/+$/, "");

/**
 * Follows only a redirect that adds or removes the path's trailing slash, as Django and FastAPI send. Any other could
 * carry the keys to another host, or reach an operation or an argument that the rules deny.
 */
async function sendCall(request: ApiRequest, operation: Operation, routes: Route[]): Promise<Response> {
  const response = await send(request.url, request);
  const [url, target] = [new URL(request.url), redirectTarget(response)];
  if (target?.host !== url.host || withoutSlash(target.pathname) !== withoutSlash(url.pathname)) return response;
  // Only 307 and 308 promise that a write has not run.
  const mayRepeat = operation.readOnly || response.status === 307 || response.status === 308;
  const isOtherOperation = routes.some(
    ({ method, path }) =>
      method === operation.method && path !== operation.path && withoutSlash(path) === withoutSlash(operation.path),
  );
  if (!mayRepeat || isOtherOperation || target.pathname === url.pathname) return response;
  await response.body?.cancel();
  url.pathname = target.pathname;
  return send(url.href, request);
}
