// Which model an earlier set-up names, whose key it holds, and what would override a new choice.
import { join } from "node:path";
import { loadEnvironment } from "../../config/env-file.ts";
import { Environment } from "../../config/environment.ts";
import { readText } from "../../config/files.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { readModel } from "../../config/model.ts";
import { Problems } from "../../config/problems.ts";
import { agentKeys } from "../../config/schema.ts";
import { Variables } from "../../config/variables.ts";
import { type Check, fault } from "../../lib/check.ts";
import type { ModelSettings } from "../../models/settings.ts";
import { PARTS, pick, type Values } from "./plan.ts";

const modelKeys = agentKeys.pick({ model: true, provider: true, endpointUrl: true, apiKey: true });
type ModelKeys = ReturnType<typeof modelKeys.parse>;

/** What the folder's agent.json says of the model. Undefined if it cannot be read. */
export function modelInFile(folder: string): ModelKeys | undefined {
  const problems = new Problems();
  const ignore = (): void => {};
  const written = parseJsonc(readText(join(folder, "agent.json"), problems) ?? "{}", ignore);
  if (!written) return undefined;
  const variables = new Variables(written, folder, loadEnvironment(process.env, [folder], problems));
  const keys = modelKeys.safeParse(variables.expandAll(written, ignore)).data;
  return keys?.apiKey ? { ...keys, apiKey: variables.expand(keys.apiKey, ignore, []) } : keys;
}

/** The server that receives the key. Undefined if the values name no server. */
function recipientOf({ ENDPOINT_URL, PROVIDER }: Values, key: string): string | undefined {
  if (ENDPOINT_URL) return ENDPOINT_URL.replace(/\/+$/, "");
  if (key.startsWith("hf_")) return "Hugging Face";
  return PROVIDER?.toLowerCase();
}

/** The key of `earlier`, unless it was given for another server than that of `next`. */
export function keyFor(next: Values, earlier: Values): string | undefined {
  const key = earlier.API_KEY;
  const owner = key && recipientOf(earlier, key);
  return !owner || owner === recipientOf(next, key) ? key : undefined;
}

/** The flags over the environment, over the folder's `.env`, over its agent.json. */
export function modelFrom(flags: Values, folder: string): Values {
  const valuesIn = (env: Environment): Values =>
    pick(Object.fromEntries(PARTS.model.map((name) => [name, env.get(name)])), PARTS.model);
  const file = modelInFile(folder);
  const inEnvFile = valuesIn(loadEnvironment({}, [folder], new Problems()));
  const stored: Values = { PROVIDER: file?.provider, ENDPOINT_URL: file?.endpointUrl, ...inEnvFile };
  const next: Values = { ...stored, ...valuesIn(new Environment(process.env, new Problems())), ...flags };
  if (Boolean(next.ENDPOINT_URL) === Boolean(stored.ENDPOINT_URL)) next.MODEL_ID ??= file?.model;
  // If agent.json cannot be read, the stored key's server is unknown, so the key is not reused.
  if (next.API_KEY === stored.API_KEY) next.API_KEY = file && keyFor(next, stored);
  return next;
}

/** Faults where `run` would not use the chosen values, because the environment or a kept agent.json wins. */
export function overrides(chosen: Values, kept: ModelKeys = {}): Check[] {
  function resolve(file: ModelKeys, real: NodeJS.ProcessEnv): ModelSettings {
    const env = new Environment(real, new Problems(), new Map([[".env", pick(chosen, PARTS.model)]]));
    return readModel(file, env, new Variables({}, ".", env), () => {});
  }
  const [meant, used] = [resolve({}, {}), resolve(kept, process.env)];
  const settings = [
    ["endpointUrl", "ENDPOINT_URL", "endpointUrl"],
    ["provider", "PROVIDER", "provider"],
    ["id", "MODEL_ID", "model"],
    ["apiKey", "API_KEY", "apiKey"],
  ] as const;
  const [, variable, key] = settings.find(([setting]) => meant[setting] !== used[setting]) ?? [];
  if (!variable) return [];
  const exported = [variable, ...(key === "apiKey" ? ["HF_TOKEN"] : [])].find((name) => process.env[name]);
  const source = exported ? `${exported} in the environment` : `"${key}" in agent.json`;
  const reuse = exported === "API_KEY" ? " If that key is meant for this server too, delete it from .env instead." : "";
  const remedy = `${exported ? "Unset" : "Remove"} it, and run \`threadling init\` again.${reuse}`;
  return [fault("Model", `\`threadling run\` would use ${source}, not what is chosen here.`, remedy)];
}
