// The usual providers, as `init` offers them. docs/reference/models.md has the same as recipes.
import type { ModelSettings } from "./settings.ts";

export interface Preset {
  /** For `init --provider`. */
  name: string;
  label: string;
  endpointUrl: string;
  api?: ModelSettings["api"];
  /** The one to suggest, unless the server's own list lacks it. */
  model?: string;
  /** Where keys are made. A local server has none. */
  keys?: string;
}

export const PRESETS: Preset[] = [
  {
    name: "anthropic",
    label: "Anthropic",
    endpointUrl: "https://api.anthropic.com/v1",
    api: "anthropic",
    model: "claude-sonnet-5-5",
    keys: "https://platform.claude.com/settings/keys",
  },
  {
    name: "openai",
    label: "OpenAI",
    endpointUrl: "https://api.openai.com/v1",
    api: "responses",
    model: "gpt-6-luna",
    keys: "https://platform.openai.com/api-keys",
  },
  {
    name: "gemini",
    label: "Google Gemini",
    endpointUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    model: "gemini-flash-latest",
    keys: "https://aistudio.google.com/apikey",
  },
  {
    name: "openrouter",
    label: "OpenRouter",
    endpointUrl: "https://openrouter.ai/api/v1",
    model: "openai/gpt-oss-120b",
    keys: "https://openrouter.ai/keys",
  },
  {
    name: "groq",
    label: "Groq",
    endpointUrl: "https://api.groq.com/openai/v1",
    model: "openai/gpt-oss-120b",
    keys: "https://console.groq.com/keys",
  },
  {
    name: "mistral",
    label: "Mistral",
    endpointUrl: "https://api.mistral.ai/v1",
    model: "mistral-medium-latest",
    keys: "https://console.mistral.ai",
  },
  {
    name: "deepseek",
    label: "DeepSeek",
    endpointUrl: "https://api.deepseek.com/v1",
    model: "deepseek-flash",
    keys: "https://platform.deepseek.com",
  },
  { name: "xai", label: "xAI", endpointUrl: "https://api.x.ai/v1", keys: "https://console.x.ai" },
  { name: "ollama", label: "Ollama", endpointUrl: "http://localhost:11434/v1", model: "gpt-oss:20b" },
  { name: "llama.cpp", label: "llama.cpp", endpointUrl: "http://localhost:8080/v1", model: "local" },
  { name: "lmstudio", label: "LM Studio", endpointUrl: "http://localhost:1234/v1" },
  { name: "vllm", label: "vLLM", endpointUrl: "http://localhost:8000/v1" },
];

export const presetAt = (endpointUrl?: string): Preset | undefined =>
  PRESETS.find((preset) => preset.endpointUrl === endpointUrl);

/** Hosted providers refuse a prompt that is too long. Any other server may cut it without an error. */
export const mayCut = ({ endpointUrl }: ModelSettings): boolean => Boolean(endpointUrl) && !presetAt(endpointUrl)?.keys;

/** OpenTelemetry's well-known provider names, by the end of a host's name. */
const PROVIDER_NAMES = {
  "anthropic.com": "anthropic",
  "generativelanguage.googleapis.com": "gcp.gemini",
  "aiplatform.googleapis.com": "gcp.vertex_ai",
  "groq.com": "groq",
  "mistral.ai": "mistral_ai",
  "deepseek.com": "deepseek",
  "api.x.ai": "x_ai",
  "openai.azure.com": "azure.ai.openai",
  "services.ai.azure.com": "azure.ai.inference",
  "cohere.ai": "cohere",
  "perplexity.ai": "perplexity",
  "openrouter.ai": "openrouter",
};

export function providerOf({ provider, endpointUrl, api }: ModelSettings): { provider: string; host?: string } {
  if (!endpointUrl) return { provider: !provider || provider === "auto" ? "huggingface" : provider, host: undefined };
  const host = new URL(endpointUrl).hostname;
  const known = Object.entries(PROVIDER_NAMES).find(([end]) => host.endsWith(end))?.[1];
  return { provider: known ?? (api === "anthropic" ? "anthropic" : "openai"), host };
}
