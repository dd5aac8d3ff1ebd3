// OpenAI Responses.
import { createOpenAI } from "@ai-sdk/openai";
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { idFrom } from "../../lib/ids.ts";
import type { Connection, Wire } from "../wire.ts";
import { fetchThrough, piecesFrom, type SdkCall, toCall } from "./ai-sdk.ts";

/** From GPT-5.6 a cache matches only at a breakpoint. Without one after the prompt, each thread would write it anew. */
const HAS_BREAKPOINTS = /gpt-(5\.[6-9]|[6-9])/;

export const wire: Wire<SdkCall> = {
  path: "/responses",
  prepare(request, { maxOutputTokens }, quirks) {
    const call = toCall(request, quirks);
    const [first] = call.prompt;
    const shared = first?.role === "system" && HAS_BREAKPOINTS.test(request.model) && !quirks.has("no-breakpoint");
    if (shared) first.providerOptions = { openai: { promptCacheBreakpoint: { mode: "explicit" } } };
    // Requests with the same key go to the same cache, so the key is a hash of the request's start.
    const promptCacheKey = idFrom(...request.messages.slice(0, shared ? 1 : 2).map(({ text }) => text));
    return {
      call: {
        ...call,
        maxOutputTokens,
        includeRawChunks: true,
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
    piecesFrom(
      createOpenAI({ apiKey, baseURL, fetch: fetchThrough(typed(connection), mender()) }).responses(call.model),
      call,
    ),
};

/** The SDK leaves out the type of a message, without which llama.cpp refuses the assistant's. */
const typed = (connection: Connection): Connection => ({
  ...connection,
  post(url, init) {
    const body = JSON.parse(String(init.body));
    const input = body.input.map((item: JsonObject) => ({ type: "message", ...item }));
    return connection.post(url, { ...init, body: JSON.stringify({ ...body, input }) });
  },
});

/** Fills in what the SDK insists on and other servers, such as llama.cpp, leave out of a stream's events. */
function mender(): (event: JsonObject) => JsonObject {
  const positions = new Map<unknown, number>();
  return (event) => {
    const { response, item } = event;
    if (isObject(response)) return { ...event, response: { id: "", created_at: 0, model: "", ...response } };
    const id = isObject(item) ? (item.id ?? item.call_id) : event.item_id;
    if (!positions.has(id)) positions.set(id, positions.size);
    // The SDK would send back reasoning whose encrypted content is empty, and the server would refuse it.
    const whole = isObject(item) && { item: { ...item, id, encrypted_content: item.encrypted_content || null } };
    return { output_index: positions.get(id), ...event, ...whole };
  };
}
