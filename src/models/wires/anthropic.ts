// Anthropic Messages.
import { createAnthropic } from "@ai-sdk/anthropic";
import type { Wire } from "../wire.ts";
import { fetchThrough, piecesFrom, type SdkCall, toCall } from "./ai-sdk.ts";

const CACHE_MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };

export const wire: Wire<SdkCall> = {
  path: "/messages",
  prepare(request, { maxOutputTokens }, quirks) {
    const call = toCall(request, quirks);
    // One mark for the tools and the prompt, which threads share, and one for this thread so far.
    const marked = quirks.has("no-cache-marks") ? [] : [call.prompt[0], call.prompt.at(-1)];
    for (const message of marked) if (message) message.providerOptions = CACHE_MARK;
    // The SDK's eager streaming of arguments switches off Anthropic's check that they are valid JSON.
    return { call: { ...call, maxOutputTokens, providerOptions: { anthropic: { toolStreaming: false } } }, fields: {} };
  },
  // Given no key or address, the SDK would take those of the environment.
  stream: (call, { apiKey = "none", endpointUrl: baseURL }, connection) =>
    piecesFrom(createAnthropic({ apiKey, baseURL, fetch: fetchThrough(connection) }).messages(call.model), call),
};
