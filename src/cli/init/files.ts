import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { DEFAULT_PROMPT } from "../../bot/agents.ts";
import { secretsIn } from "../../lib/secrets.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { presetAt } from "../../models/presets.ts";
import { withVariables } from "../setup/edit-env.ts";
import { envFiles, newSecretKey, saveAll, schemaFrom, textAsSaved } from "../setup/files.ts";
import { PARTS, type Plan, type Values } from "./plan.ts";

/** A new AGENTS.md would hide a PROMPT.md. */
export const filesFor = (folder: string): string[] =>
  existsSync(join(folder, "PROMPT.md")) ? [".env", "agent.json"] : [".env", "agent.json", "AGENTS.md"];

/** Writes `.env`, and whichever of agent.json and AGENTS.md are in `names`. */
export function writeAgent(folder: string, names: string[], plan: Plan): void {
  const { values, tools, knowledge, contextTokens, vision } = plan;
  const { MODEL_ID: model, PROVIDER: provider, ENDPOINT_URL: endpointUrl, ...secrets } = values;
  // agent.json is committed, so the model goes to .env if its address holds a key, or if agent.json is kept.
  const inAgent = names.includes("agent.json") && !secretsIn("url", endpointUrl ?? "").length;
  const api = presetAt(endpointUrl)?.api;
  const agent = {
    $schema: schemaFrom(folder),
    ...(inAgent && { model, ...(endpointUrl ? { endpointUrl } : { provider }) }),
    // It takes the endpoint and the key from the top level.
    ...(inAgent && api && model ? { models: { [model]: { api, vision: vision ?? true } } } : vision && { vision }),
    contextTokens,
    servers: tools.map((builtin) => ({ builtin })),
    ...(knowledge && { knowledge: [{ name: "handbook", path: knowledge }] }),
  };
  const env = envText(textAsSaved(join(folder, ".env")) ?? "", inAgent ? secrets : values);
  const others = Object.entries({ "agent.json": JSON.stringify(agent, null, 2), "AGENTS.md": DEFAULT_PROMPT })
    .filter(([name]) => names.includes(name))
    .map(([name, text]) => ({ path: join(folder, name), text: `${text}\n` }));

  mkdirSync(folder, { recursive: true });
  if (knowledge && names.includes("agent.json")) mkdirSync(resolvePath(folder, knowledge), { recursive: true });
  saveAll([...envFiles(folder, env), ...others]);
}

/** Other lines stay, and above all SECRET_KEY, without which stored sign-ins could not be read. */
const envText = (earlier: string, values: Values): string =>
  withVariables(earlier, {
    // Removes the earlier model's variables, since they would override the new model in agent.json.
    ...Object.fromEntries(PARTS.model.map((name) => [name, undefined])),
    ...values,
    SECRET_KEY: parse(earlier).SECRET_KEY || values.SECRET_KEY || newSecretKey(),
  });
