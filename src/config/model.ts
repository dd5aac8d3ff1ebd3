import { ThreadlingError } from "../lib/errors.ts";
import { below, type Report, urlFault } from "../lib/report.ts";
import { suggest } from "../lib/suggest.ts";
import { PRESETS } from "../models/presets.ts";
import { type Catalog, chatModelsOf, type ModelSettings, modelNamed } from "../models/settings.ts";
import { Environment, type Variable } from "./environment.ts";
import type { AgentFile, ModelEntry } from "./schema.ts";
import { readHeaders } from "./servers.ts";
import { AGENT_DEFAULTS, type Settings } from "./settings.ts";
import type { Variables } from "./variables.ts";

/**
 * The model client's providers of chat, repeated here so that reading the settings does not load it. A test compares.
 */
export const PROVIDERS = [
  ...["auto", "baseten", "cerebras", "cohere", "deepinfra", "featherless-ai", "fireworks-ai", "groq"],
  ...["hf-inference", "novita", "nscale", "openai", "ovhcloud", "publicai", "scaleway", "together"],
  ...["zai-org"],
];
export const DEFAULT_MODEL = "openai/gpt-oss-120b";
const REMOVED_PROVIDERS = ["nebius", "sambanova", "hyperbolic"];
const WITHOUT_CHAT = ["fal-ai", "replicate", "wavespeed"];
const WITH_SPEECH = ["auto", "hf-inference", "deepinfra", "together"];
const HUGGING_FACE = /(^|\.)(huggingface\.co|hf\.co|huggingface\.cloud)$/;

/** The request fields that `body` must not replace. */
const OWN_FIELDS = ["model", "messages", "input", "system", "tools", "stream"];

export function readModels(file: AgentFile, env: Environment, variables: Variables, report: Report): Catalog {
  const { id, ...server } = readModel(file, env, variables, report);
  const named = Object.entries(file.models ?? {}).map(([name, entry]) => [
    name,
    readNamed(name, entry, { server, env, variables, report: below(report, ["models", name]) }),
  ]);
  const models = Object.fromEntries(named);
  checkFallbacks(models, below(report, ["models"]));
  // If `models` is the only model setting, its first chat model is the default.
  const isImplied = !env.get("MODEL_ID") && !file.model && !server.endpointUrl && !server.apiKey;
  const { vision = AGENT_DEFAULTS.vision, contextTokens = AGENT_DEFAULTS.contextTokens } = file;
  const { embeddings, transcription } = file;
  if (embeddings) checkEmbeddings(embeddings, models, report);
  if (transcription) checkTranscription(transcription, models, report);
  const model =
    (isImplied && chatModelsOf({ models, embeddings, transcription })[0]) || modelNamed({ models, server }, id);
  return { model, models, embeddings, transcription, server, vision, contextTokens };
}

function checkEmbeddings(name: string, models: Catalog["models"], report: Report): void {
  if (!Object.hasOwn(models, name)) {
    report(["embeddings"], 'is not a name in "models"', suggest(name, Object.keys(models), "Add that model."));
  } else if (!models[name]?.endpointUrl) {
    const remedy = "Give the base of an OpenAI-compatible API. Hugging Face's router has no /embeddings.";
    report(["models", name, "endpointUrl"], "is missing, and embeddings need it", remedy);
  }
}

function checkTranscription(name: string, models: Catalog["models"], report: Report): void {
  const model = Object.hasOwn(models, name) && models[name];
  if (!model) {
    report(["transcription"], 'is not a name in "models"', suggest(name, Object.keys(models), "Add that model."));
  } else if (model.provider && !WITH_SPEECH.includes(model.provider)) {
    const remedy = `Use one of ${WITH_SPEECH.join(", ")}, or give its own API as "endpointUrl".`;
    report(
      ["models", name, "provider"],
      `is ${model.provider}, which transcribes nothing through Hugging Face`,
      remedy,
    );
  }
}

interface Context {
  /** The top-level model server. */
  server: Catalog["server"];
  env: Environment;
  variables: Variables;
  report: Report;
}

function readNamed(name: string, entry: ModelEntry, context: Context): ModelSettings {
  const { endpointUrl: _url, provider: _provider, apiKey: _key, headers, id = name, ...rest } = entry;
  const { report } = context;
  const server = serverOf(entry, context);
  if (entry.api && entry.api !== "chat" && !server.endpointUrl) {
    const usual = PRESETS.find(({ api }) => api === entry.api)?.endpointUrl;
    report(["endpointUrl"], `is missing, and the API "${entry.api}" needs it`, `Give one such as "${usual}".`);
  } else if (!server.endpointUrl && !server.apiKey) {
    report(["apiKey"], "is missing", 'Give a Hugging Face token or the provider\'s key, or a server as "endpointUrl".');
  }
  for (const field of OWN_FIELDS.filter((one) => Object.hasOwn(entry.body ?? {}, one))) {
    report(["body", field], "is written by the agent itself", "Remove it.");
  }
  return { ...rest, id, name, ...server, ...(headers && { headers: readHeaders({ headers }, report) }) };
}

/** The top-level key serves only the top-level server. `HF_TOKEN` serves any of Hugging Face's. */
function serverOf(entry: ModelEntry, { server, env, variables, report }: Context): Catalog["server"] {
  const bare = (url?: string): string | undefined => url?.replace(/\/+$/, "");
  const isTopLevel = entry.endpointUrl
    ? bare(entry.endpointUrl) === bare(server.endpointUrl)
    : !entry.provider || entry.provider.toLowerCase() === server.provider;
  const ownKey = keyInFile(entry, variables, report);
  if (ownKey && /[^!-~]/.test(ownKey))
    report(["apiKey"], "holds a space or another stray character", "Paste the key alone.");
  if (isTopLevel && !entry.apiKey) return server;
  const written = isTopLevel ? { ...server, apiKey: entry.apiKey } : entry;
  const { id: _, ...own } = readModel(
    written,
    new Environment({ HF_TOKEN: env.get("HF_TOKEN") }, env.problems),
    variables,
    report,
  );
  return own;
}

function checkFallbacks(models: Catalog["models"], report: Report): void {
  const next = new Map(Object.entries(models).map(([name, { fallback }]) => [name, fallback]));
  for (const [name, fallback] of next) {
    if (fallback && !next.has(fallback)) {
      const others = [...next.keys()].filter((other) => other !== name);
      report([name, "fallback"], 'is not a name in "models"', suggest(fallback, others, "Add that model."));
    }
    const chain = new Set<string>();
    for (let at = fallback; at && !chain.has(at); at = next.get(at)) chain.add(at);
    if (!chain.has(name)) continue;
    report([name, "fallback"], `leads in a cycle (${[name, ...chain].join(" → ")})`, "Remove one of these fallbacks.");
    return;
  }
}

/** The top-level model. `env` wins over the file. */
export function readModel(
  file: Pick<AgentFile, "model" | "provider" | "endpointUrl" | "apiKey">,
  env: Environment,
  variables: Variables,
  report: Report,
): ModelSettings {
  const { wording } = env.problems;
  const reportAt = (variable: Variable, key: string, what: string, remedy: string): void =>
    env.get(variable) ? env.report(variable, what, remedy) : report([key], what, remedy);
  const id = env.get("MODEL_ID") ?? file.model ?? DEFAULT_MODEL;
  if (/^https?:/.test(id)) {
    reportAt(
      "MODEL_ID",
      "model",
      "is an address",
      `Give the model's id here, and its server in ${wording.endpointUrl}.`,
    );
  }
  const endpointUrl = env.get("ENDPOINT_URL") ?? file.endpointUrl;
  const hfToken = env.token("HF_TOKEN");
  // A hosted model's missing key is reported by `requireModel`. For an endpoint, only the file shows that it needs one.
  const ownKey = env.token("API_KEY") ?? keyInFile(file, variables, endpointUrl ? report : undefined);

  if (endpointUrl) {
    const fault = urlFault(endpointUrl);
    if (fault) reportAt("ENDPOINT_URL", "endpointUrl", ...fault);
    const trusted = isHuggingFace(endpointUrl);
    if (!trusted && ownKey && ownKey === hfToken && !env.get("API_KEY")) {
      report(["apiKey"], "is HF_TOKEN, which goes to Hugging Face only", "Put this server's key in API_KEY.");
    }
    return { id, endpointUrl, apiKey: ownKey ?? (trusted ? hfToken : undefined) };
  }

  const provider = (env.get("PROVIDER") ?? file.provider ?? "auto").toLowerCase();
  if (REMOVED_PROVIDERS.includes(provider)) {
    const remedy = `Use "auto", or give its own API as ${wording.endpointUrl} with ${wording.apiKey}.`;
    reportAt("PROVIDER", "provider", `is ${provider}, which Hugging Face no longer offers`, remedy);
  } else if (WITHOUT_CHAT.includes(provider)) {
    reportAt("PROVIDER", "provider", `is ${provider}, which serves no chat models`, 'Use "auto", or another provider.');
  } else if (!PROVIDERS.includes(provider)) {
    const own = PRESETS.find(({ name }) => name === provider)?.endpointUrl;
    const remedy = own
      ? `Remove it, and set ${wording.endpointUrl} to ${own}.`
      : `${suggest(provider, PROVIDERS)} For any other server, set ${wording.endpointUrl}.`;
    reportAt("PROVIDER", "provider", "is not a Hugging Face provider", remedy);
  }
  // Hugging Face's router takes only hf_ tokens. The client sends any other key straight to the named provider.
  const routed = (key?: string): string | undefined => (key?.startsWith("hf_") ? key : undefined);
  if (hfToken && !routed(hfToken) && !ownKey) {
    env.report("HF_TOKEN", "does not start with hf_", "Copy the whole token. A provider's own key goes in API_KEY.");
  }
  return { id, provider, apiKey: (provider === "auto" ? routed(ownKey) : ownKey) ?? routed(hfToken) };
}

function keyInFile(
  { apiKey }: { apiKey?: string },
  variables: Variables,
  report: Report = () => {},
): string | undefined {
  const key = apiKey && variables.expand(apiKey, report, ["apiKey"]);
  return key && !key.includes("${") ? key : undefined;
}

export function isHuggingFace(url: string): boolean {
  if (urlFault(url)) return false;
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" && HUGGING_FACE.test(hostname);
}

/** For the commands that talk to the model. The others work without one. */
export function requireModel(settings: Pick<Settings, "model"> & Partial<Settings>): void {
  const { model, server, models = {}, channels = {}, agents = {} } = settings;
  const names = Object.keys(models);
  // Any other name is an id at the top-level server. Without such a server, it must be misspelt.
  if (names.length && !server?.apiKey && !server?.endpointUrl) {
    const choosers = [...Object.values(channels), ...Object.values(agents)];
    const wanted = [model.name ?? model.id, ...choosers.map((one) => one.model)];
    const stray = wanted.find((name) => name && !names.includes(name));
    if (stray) {
      const remedy = `${suggest(stray, names)} A plain id needs HF_TOKEN or ENDPOINT_URL.`;
      throw new ThreadlingError("settings", `The model "${stray}" is no name in models.`, remedy);
    }
  }
  if (model.apiKey || model.endpointUrl) return;
  const remedy = [
    "Put one of these in .env, or run `threadling init`:",
    "",
    "  # A hosted model, with a token from https://huggingface.co/settings/tokens",
    "  HF_TOKEN=hf_...",
    "",
    "  # Or any OpenAI-compatible server, with API_KEY if it needs one",
    "  ENDPOINT_URL=http://localhost:11434/v1",
    "  MODEL_ID=gpt-oss:20b",
  ];
  throw new ThreadlingError("settings", "No model is set up.", remedy.join("\n"));
}
