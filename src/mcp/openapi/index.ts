// An OpenAPI document as an MCP session in this process, so that everything above a connection serves both alike.
// A call goes through request.ts, http.ts and response.ts.

import { explain } from "../../lib/errors.ts";
import type { Api } from "../settings.ts";
import { Refused, type Session } from "../transport/session.ts";
import { isAddress, objectOf, readDocument } from "./document.ts";
import { send } from "./http.ts";
import { operationsOf } from "./operations.ts";
import { requestOf } from "./request.ts";
import { invalid } from "./reserved.ts";
import { resultOf } from "./response.ts";

/** Reads the document, and sends nothing to the API. `closed` ends the calls that are under way. */
export async function connect(api: Api, opening: AbortSignal, closed: AbortSignal): Promise<Session> {
  // The keys are the API's, so a document on another host is asked for without them.
  const isOwn = isAddress(api.openapi) && new URL(api.openapi).origin === new URL(api.url).origin;
  const document = await readDocument(api.openapi, opening, isOwn ? api.headers : {});
  const { offered, routes, omitted } = await operationsOf(document, api);
  return {
    capabilities: { tools: {} },
    tracesQuestions: false,
    omitted,
    async request(method, { name, arguments: args }, { signal }) {
      if (method === "tools/list") return { tools: [...offered.values()].map(({ tool }) => tool) };
      const operation = method === "tools/call" && offered.get(String(name));
      if (!operation) throw new Refused("The API has no such operation.");
      let request: ReturnType<typeof requestOf>;
      try {
        request = requestOf(api, operation, objectOf(args), routes);
      } catch (error) {
        // Such as a header's name that HTTP does not allow. Any other error would count as an unknown outcome.
        if (error instanceof Refused) throw error;
        invalid(explain(error));
      }
      const response = await send(request.url, { ...request, signal: AbortSignal.any([signal, closed]) });
      return resultOf(response, operation.tool.annotations?.readOnlyHint === true);
    },
  };
}
