// OpenAI Responses.
import { createOpenAI } from "@ai-sdk/openai";
import { idFrom } from "../../util/ids.ts";
import type { Wire } from "../wire.ts";
import { fetchThrough, piecesFrom, type SdkCall, toCall } from "./ai-sdk.ts";

export const wire: Wire<SdkCall> = {
  path: "/responses",
  prepare(request, { maxOutputTokens }, quirks) {
    const call = toCall(request, quirks);
    // Requests with one key go to one cache, so it names how they begin.
    const promptCacheKey = idFrom(...request.messages.slice(0, 2).map(({ text }) => text));
    return {
      call: {
        ...call,
        maxOutputTokens,
        // A strict tool has the model fill in every optional argument.
        tools: call.tools?.map((tool) => ({ ...tool, strict: false })),
        // Nothing is kept at the provider, so reasoning comes encrypted, and goes back with the history.
        providerOptions: { openai: { store: false, ...(!quirks.has("no-cache-marks") && { promptCacheKey }) } },
      },
      fields: { include: quirks.has("no-include") ? undefined : ["reasoning.encrypted_content"] },
    };
  },
  // Given no key or address, the SDK would take those of the environment.
  stream: (call, { apiKey = "none", endpointUrl: baseURL }, connection) =>
    piecesFrom(createOpenAI({ apiKey, baseURL, fetch: fetchThrough(connection) }).responses(call.model), call),
};
