import type { JsonObject } from "../agent/model.ts";

export const APIS = ["chat", "anthropic", "responses"] as const;

export interface ModelSettings {
  id: string;
  /** The wire: Chat Completions (the default), Anthropic Messages or OpenAI Responses. */
  api?: (typeof APIS)[number];
  /** Exactly one of `provider` and `endpointUrl` is set. */
  provider?: string;
  endpointUrl?: string;
  /** The key for this host. `HF_TOKEN` is used only for Hugging Face's hosts. */
  apiKey?: string;
  headers?: Record<string, string>;
  /** Fields for each request, which win over ours. */
  body?: JsonObject;
  maxOutputTokens?: number;
  contextTokens?: number;
  vision?: boolean;
  /** The longest silence, before the first word or between two. */
  timeoutSeconds?: number;
  /** For a million tokens. */
  price?: { input: number; cachedInput?: number; cacheWrite?: number; output: number };
  /** The price of a minute of audio, for a model that transcribes. It wins over `price`. */
  pricePerMinute?: number;
  /** The name of the model that takes over. */
  fallback?: string;
  /** Its key in `models`, if it has one. */
  name?: string;
}

/** Every model of an agent. */
export interface Catalog {
  /** The default one. */
  model: ModelSettings;
  models: Record<string, ModelSettings>;
  /** The name of the model that makes vectors. It answers no chat. */
  embeddings?: string;
  /** The name of the model that turns speech into text. It answers no chat either. */
  transcription?: string;
  /** The server for a model id that is not in `models`. */
  server: Pick<ModelSettings, "provider" | "endpointUrl" | "apiKey">;
  /** `vision` and `contextTokens` are the defaults for a model that does not set them. */
  vision: boolean;
  contextTokens: number;
}

/** The named models that answer chat. */
export const chatModelsOf = (catalog: Pick<Catalog, "models" | "embeddings" | "transcription">): ModelSettings[] =>
  Object.values(catalog.models).filter(({ name }) => name !== catalog.embeddings && name !== catalog.transcription);

/** `name` is a key of `models` or else a model's id. */
export const modelNamed = ({ models, server }: Pick<Catalog, "models" | "server">, name: string): ModelSettings =>
  (Object.hasOwn(models, name) && models[name]) || { id: name, ...server };
