import { z } from "zod";
import { getMetadata } from "./metadata.ts";
import type { ModelSettings } from "./settings.ts";
import { urlOf } from "./transport.ts";

const listing = z.object({ data: z.array(z.object({ id: z.string(), created: z.number().nullish() })) });
/** The list does not say which models can chat. */
const NO_CHAT = /embed|rerank|whisper|transcribe|\btts\b|moderation|dall-e|gpt-image|imagen|realtime/i;

/** The ids at an endpoint's `GET /models`, newest first. Empty if it gives no list, as many servers do not. */
export async function listModels(model: Omit<ModelSettings, "id">): Promise<string[]> {
  if (!model.endpointUrl) return [];
  const url = new URL(urlOf(model.endpointUrl, "/models"));
  if (model.api === "anthropic") url.searchParams.set("limit", "1000");
  const { data = [] } = (await getMetadata(model, url, listing)) ?? {};
  // Gemini lists `models/ID`. An id is shown in a terminal and written to .env, so it must be plain.
  const ids = data
    .sort((a, b) => (b.created ?? 0) - (a.created ?? 0))
    .map(({ id }) => id.replace(/^models\/(?=gem)/, ""));
  return [...new Set(ids)].filter((id) => /^[\w./:@+~-]+$/.test(id) && !NO_CHAT.test(id));
}
