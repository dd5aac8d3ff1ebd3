// Asks a model's server for the size of its context window.
import { z } from "zod";
import { getMetadata } from "./metadata.ts";
import { mayCut } from "./presets.ts";
import type { ModelSettings } from "./settings.ts";
import { urlOf } from "./transport.ts";

const HUGGING_FACE_ROUTER = "https://router.huggingface.co/v1";

/** llama.cpp gives 0 while it has no model loaded. */
const tokens = z.int().positive().optional().catch(undefined);

const props = z.object({ default_generation_settings: z.object({ n_ctx: tokens }) });
const running = z.object({ models: z.array(z.object({ model: z.string(), context_length: tokens })) });
const offer = z.object({
  provider: z.string(),
  status: z.string().nullish(),
  supports_tools: z.boolean().nullish(),
  context_length: tokens,
});
const listing = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      loaded_context_length: tokens,
      max_model_len: tokens,
      context_length: tokens,
      top_provider: z.object({ context_length: tokens }).nullish(),
      providers: z.array(offer).optional().catch(undefined),
    }),
  ),
});

/**
 * The window that the model is served with, which may be far below the one it was trained for. Undefined if the server
 * does not tell. Ollama and LM Studio tell only for a loaded model, so send the model a request first.
 */
export async function askWindow(settings: ModelSettings): Promise<number | undefined> {
  const { id, provider, apiKey } = settings;
  // A provider's own key does not go through the router.
  const endpointUrl = settings.endpointUrl ?? (apiKey?.startsWith("hf_") ? HUGGING_FACE_ROUTER : undefined);
  if (!endpointUrl) return undefined;
  const listUrl = urlOf(endpointUrl, "/models");

  /** A local server's native API has the same base as its `/v1`. */
  async function getNative<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    return mayCut(settings) && new URL(listUrl).pathname.endsWith("/v1/models")
      ? getMetadata(settings, new URL(`../${path}`, listUrl), schema)
      : undefined;
  }

  const [llamaCpp, ollama, lmStudio, listed] = await Promise.all([
    getNative(`props?${new URLSearchParams({ model: id })}`, props),
    getNative("api/ps", running),
    getNative("api/v0/models", listing),
    getMetadata(settings, new URL(listUrl), listing),
  ]);
  return (
    llamaCpp?.default_generation_settings.n_ctx ??
    ollama?.models.find(({ model }) => model === id || model === `${id}:latest`)?.context_length ??
    lmStudio?.data.find((model) => model.id === id)?.loaded_context_length ??
    windowInList(listed?.data ?? [], id, provider)
  );
}

/** vLLM, OpenRouter and Hugging Face's router. Where a router chooses among providers, the smallest window holds. */
function windowInList(models: z.infer<typeof listing>["data"], id: string, provider?: string): number | undefined {
  // A suffix names a provider, or a way to choose one.
  const [bareId, suffix = provider] = id.split(":");
  const model = models.find((one) => one.id === id) ?? models.find((one) => one.id === bareId);
  if (!model?.providers) return model?.max_model_len ?? model?.top_provider?.context_length ?? model?.context_length;
  const named = model.providers.filter((one) => one.provider === suffix);
  const usable = model.providers.filter((one) => (one.status ?? "live") === "live" && one.supports_tools !== false);
  const windows = (named.length ? named : usable).flatMap((one) => one.context_length ?? []);
  return windows.length ? Math.min(...windows) : undefined;
}
