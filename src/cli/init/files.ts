import { randomBytes } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "dotenv";
import { DEFAULT_PROMPT } from "../../bot/agents.ts";
import { readText } from "../../config/files.ts";
import { Problems } from "../../config/problems.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { PACKAGE_ROOT } from "../../lib/package.ts";
import { secretsIn } from "../../lib/secrets.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { presetAt } from "../../models/presets.ts";
import { PARTS, type Plan, type Values } from "./plan.ts";

const SCHEMA = join(PACKAGE_ROOT, "agent.schema.json");
const IGNORED = [".env", "/data/"];
const OWNER_ONLY = 0o600;

/** A new AGENTS.md would hide a PROMPT.md. */
export const filesFor = (folder: string): string[] =>
  existsSync(join(folder, "PROMPT.md")) ? [".env", "agent.json"] : [".env", "agent.json", "AGENTS.md"];

/** Writes `.env`, and those of the others that are named. */
export function writeAgent(folder: string, names: string[], plan: Plan): void {
  const { values, tools, knowledge, contextTokens, vision } = plan;
  const { MODEL_ID: model, PROVIDER: provider, ENDPOINT_URL: endpointUrl, ...secrets } = values;
  // agent.json is for git, so an address with a key in it stays in .env. So does the model of an agent.json that is kept.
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
  const envFile = join(folder, ".env");
  const env = envText(textOf(envFile), inAgent ? secrets : values);

  mkdirSync(folder, { recursive: true });
  if (knowledge && names.includes("agent.json")) mkdirSync(resolvePath(folder, knowledge), { recursive: true });
  ignoreInGit(join(folder, ".gitignore"));
  if (existsSync(envFile)) chmodSync(envFile, OWNER_ONLY);
  writeFileSync(envFile, env, { mode: OWNER_ONLY });
  if (names.includes("agent.json")) writeFileSync(join(folder, "agent.json"), `${JSON.stringify(agent, null, 2)}\n`);
  if (names.includes("AGENTS.md")) writeFileSync(join(folder, "AGENTS.md"), `${DEFAULT_PROMPT}\n`);
}

function textOf(file: string): string {
  const problems = new Problems();
  const text = readText(file, problems);
  problems.throwIfAny([]);
  return text ?? "";
}

function schemaFrom(folder: string): string {
  const path = relative(folder, SCHEMA);
  return isAbsolute(path) ? pathToFileURL(SCHEMA).href : path.split(sep).join("/");
}

/** Other lines stay, and above all SECRET_KEY, without which stored sign-ins could not be read. */
function envText(earlier: string, values: Values): string {
  const all = {
    ...values,
    SECRET_KEY: parse(earlier).SECRET_KEY || values.SECRET_KEY || randomBytes(32).toString("hex"),
  };
  // Every variable of an earlier model goes too, since it would override the new one in agent.json.
  const replaced = new RegExp(`^\\s*(export\\s+)?(${[...Object.keys(all), ...PARTS.model].join("|")})\\s*[=:]`);
  const kept = earlier.split("\n").filter((line) => !replaced.test(line));
  const lines = Object.entries(all).flatMap(([name, value]) => (value ? [assignment(name, value)] : []));
  return `${[kept.join("\n").trim(), lines.join("\n")].filter(Boolean).join("\n\n")}\n`;
}

/** Bare where that is safe, since `docker --env-file` takes quotes as part of the value. */
function assignment(name: string, value: string): string {
  const quotes = /^[\w@%+=:,./-]+$/.test(value) ? [""] : ["'", '"', "`"].filter((quote) => !value.includes(quote));
  const line = quotes.map((quote) => `${name}=${quote}${value}${quote}`).find((one) => parse(one)[name] === value);
  if (line) return line;
  throw new ThreadlingError("settings", `${name} holds characters that a .env file cannot.`, "Use another value.");
}

function ignoreInGit(file: string): void {
  const text = textOf(file);
  const present = text.split("\n").map((line) => line.trim().replace(/^\//, ""));
  const missing = IGNORED.filter((pattern) => !present.includes(pattern.replace(/^\//, "")));
  if (missing.length) appendFileSync(file, `${/[^\n]$/.test(text) ? "\n" : ""}${missing.join("\n")}\n`);
}
