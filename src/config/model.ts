import type { ModelSettings } from "../models/index.ts";
import { ThreadlingError } from "../util/errors.ts";
import { type Environment, urlFault, type Variable } from "./environment.ts";
import { type Report, suggest } from "./problems.ts";
import type { AgentFile } from "./schema.ts";
import type { Variables } from "./variables.ts";

/** The model client's list, repeated here so that reading the settings does not load the client. A test compares. */
export const PROVIDERS = [
  ...["auto", "baseten", "cerebras", "cohere", "deepinfra", "fal-ai", "featherless-ai", "fireworks-ai", "groq"],
  ...["hf-inference", "novita", "nscale", "openai", "ovhcloud", "publicai", "replicate", "scaleway", "together"],
  ...["wavespeed", "zai-org"],
];
const REMOVED_PROVIDERS = ["nebius", "sambanova", "hyperbolic"];
const HUGGING_FACE = /(^|\.)(huggingface\.co|hf\.co|huggingface\.cloud)$/;

/** `env` wins over the file. */
export function readModel(file: AgentFile, env: Environment, variables: Variables, report: Report): ModelSettings {
  const { wording } = env.problems;
  const reportAt = (variable: Variable, key: string, what: string, remedy: string): void =>
    env.get(variable) ? env.report(variable, what, remedy) : report([key], what, remedy);
  const id = env.get("MODEL_ID") ?? file.model ?? "openai/gpt-oss-120b";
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
  } else if (!PROVIDERS.includes(provider)) {
    const remedy = `${suggest(provider, PROVIDERS)} For any other server, set ${wording.endpointUrl}.`;
    reportAt("PROVIDER", "provider", "is not a Hugging Face provider", remedy);
  }
  // Hugging Face's router takes only hf_ tokens. The client sends any other key straight to the named provider.
  const routed = (key?: string): string | undefined => (key?.startsWith("hf_") ? key : undefined);
  if (hfToken && !routed(hfToken) && !ownKey) {
    env.report("HF_TOKEN", "does not start with hf_", "Copy the whole token. A provider's own key goes in API_KEY.");
  }
  return { id, provider, apiKey: (provider === "auto" ? routed(ownKey) : ownKey) ?? routed(hfToken) };
}

function keyInFile({ apiKey }: AgentFile, variables: Variables, report: Report = () => {}): string | undefined {
  const key = apiKey && variables.expand(apiKey, report, ["apiKey"]);
  return key && !key.includes("${") ? key : undefined;
}

export function isHuggingFace(url: string): boolean {
  if (urlFault(url)) return false;
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" && HUGGING_FACE.test(hostname);
}

/** For the commands that talk to the model. The others work without one. */
export function requireModel({ model }: { model: ModelSettings }): void {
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
