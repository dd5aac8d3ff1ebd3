import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as clack from "@clack/prompts";
import { readDeployment } from "../../config/deployment.ts";
import { loadEnvironment } from "../../config/env-file.ts";
import { Environment, VARIABLES } from "../../config/environment.ts";
import { PROVIDERS } from "../../config/model.ts";
import { readNetwork } from "../../config/network.ts";
import { Problems } from "../../config/problems.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { type Network, useNetwork } from "../../lib/network.ts";
import { suggest } from "../../lib/suggest.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { loadSettings } from "../../loader/settings.ts";
import { PRESETS, presetAt } from "../../models/presets.ts";
import { describe } from "../checks.ts";
import { checkBuiltins } from "../doctor/builtins.ts";
import { answer, cancelled } from "../setup/prompts.ts";
import { filesFor, writeAgent } from "./files.ts";
import { interview } from "./interview.ts";
import { modelFrom, modelInFile, overrides } from "./model.ts";
import {
  checkPart,
  type Given,
  isWrongValue,
  PARTS,
  type Plan,
  pick,
  platformsAt,
  TOOLS,
  USUAL_TOOLS,
  type Values,
  visionAt,
  type Where,
  windowAt,
} from "./plan.ts";

interface InitOptions {
  platform?: Where;
  model?: string;
  provider?: string;
  endpointUrl?: string;
  tools?: string;
  knowledge?: string;
  yes?: boolean;
  force?: boolean;
  check: boolean;
}

const TOKENS = { slack: "SLACK_BOT_TOKEN", discord: "DISCORD_TOKEN" } as const;

/** Nothing is written until everything is known. */
export async function init(path: string, options: InitOptions): Promise<void> {
  const folder = resolvePath(process.cwd(), path);
  const attended = process.stdin.isTTY && process.stdout.isTTY && !options.yes;
  const known = givenBy(withPreset(options), folder);
  await useNetwork(networkFor(folder));
  if (attended) clack.intro("Set up Threadling");
  const names = options.force ? filesFor(folder) : await writable(folder, attended);
  const kept = names.includes("agent.json") ? undefined : modelInFile(folder);
  const given: Given = {
    ...known,
    async tryModel(values) {
      const faults = overrides(values, kept);
      return faults.length ? faults : checkPart("model", values, options.check);
    },
  };
  const plan = attended
    ? await interview(names.includes("agent.json") ? given : { ...given, tools: [] })
    : await unattended(given);
  const asksModel = options.check && names.includes("agent.json");
  const found = asksModel ? await learnAboutModel(plan.values, attended ? clack.log.info : console.log) : {};
  try {
    const values = { ...plan.values, ...pick(given.values, ["SECRET_KEY"]) };
    writeAgent(folder, names, { ...plan, values, ...found });
  } catch (error) {
    if (error instanceof ThreadlingError) throw error;
    const cause = `Could not write in ${folder}: ${explain(error)}.`;
    throw new ThreadlingError("init", cause, "Name a folder that you can write.");
  }
  const settings = loadSettings({ folder, cwd: folder, env: process.env });
  for (const check of checkBuiltins(settings)) (attended ? clack.log.info : console.log)(describe(check));
  const { slack, discord } = settings;
  const there = relative(process.cwd(), folder) && ` in ${folder}`;
  const next = slack || discord ? "`threadling doctor`, then `threadling run`" : "`threadling chat`";
  const invite = slack ? " In Slack, /invite the bot to a channel and mention it." : "";
  (attended ? clack.outro : console.log)(`Wrote ${names.join(", ")}. Next${there}: ${next}.${invite}`);
}

async function learnAboutModel(
  values: Values,
  tell: (text: string) => void,
): Promise<Pick<Plan, "contextTokens" | "vision">> {
  const contextTokens = await windowAt(values);
  if (contextTokens) tell(`The model's window is ${contextTokens} tokens.`);
  const vision = await visionAt(values);
  if (vision === undefined) tell("A test picture got no answer. `threadling doctor` tries again.");
  else
    tell(
      vision ? "The model reads pictures, so `vision` is on." : "The model does not read pictures, so `vision` is off.",
    );
  return { contextTokens, vision };
}

/**
 * Expands a preset's name. A Hugging Face provider of the same name wins, but `openai` only with an `openai/ID` model.
 */
function withPreset({ provider, ...options }: InitOptions): InitOptions {
  const name = provider?.toLowerCase() ?? "";
  const isRouted = name === "openai" ? options.model?.startsWith("openai/") : PROVIDERS.includes(name);
  const preset = isRouted ? undefined : PRESETS.find((one) => one.name === name);
  if (name && !preset && !PROVIDERS.includes(name)) {
    const names = new Set([...PRESETS.map((one) => one.name), ...PROVIDERS]);
    const remedy = `${suggest(name, [...names])} For any other server, give --endpoint-url.`;
    throw new ThreadlingError("usage", `There is no provider "${provider}".`, remedy);
  }
  if (!preset) return { provider, ...options };
  const { endpointUrl, label, model = options.model } = preset;
  if (!model) throw new ThreadlingError("usage", `${label} has no usual model.`, "Name one with --model.");
  return { model, ...options, endpointUrl };
}

function networkFor(folder: string): Network {
  const problems = new Problems();
  const network = readNetwork(loadEnvironment(process.env, [folder], problems), folder);
  problems.throwIfAny([]);
  return network;
}

function givenBy(
  { platform, model, provider, endpointUrl, tools, knowledge, check }: InitOptions,
  folder: string,
): Omit<Given, "tryModel"> {
  const problems = new Problems();
  const env = loadEnvironment(process.env, [folder], problems);
  // Checked first, so that no token is sent to a malformed address.
  for (const name of ["SLACK_API_URL", "DISCORD_API_URL", "PUBLIC_URL"] as const) env.url(name);
  const values: Values = Object.fromEntries(VARIABLES.map((name) => [name, env.get(name)]));
  readDeployment(new Environment(pick(values, ["SECRET_KEY"]), problems), folder);
  problems.throwIfAny([]);
  const flags = {
    ...(model && { MODEL_ID: model }),
    ...((provider || endpointUrl) && { PROVIDER: provider, ENDPOINT_URL: endpointUrl }),
  };
  Object.assign(values, modelFrom(flags, folder));
  if (env.get("API_KEY") && !values.API_KEY) console.log("The API_KEY in .env is for another server, and is left out.");
  return {
    where: platform,
    tools: tools === undefined ? undefined : toolsIn(tools),
    knowledge: knowledge?.trim(),
    values,
    check,
  };
}

function toolsIn(list: string): string[] {
  const names = list.split(/[\s,]+/).filter((name) => name && name !== "none");
  const stray = names.find((name) => !Object.hasOwn(TOOLS, name));
  if (stray)
    throw new ThreadlingError(
      "usage",
      `There is no built-in tool "${stray}".`,
      suggest(stray, [...Object.keys(TOOLS), "none"]),
    );
  return [...new Set(names)];
}

/** The files that are new, or that the person agrees to replace. */
async function writable(folder: string, attended: boolean): Promise<string[]> {
  const names = filesFor(folder);
  const existing = names.filter((name) => existsSync(join(folder, name)));
  if (existing.length && !attended) {
    const remedy = "Nothing was written. Add --force to replace them, or name another folder.";
    throw new ThreadlingError("exists", `These are in ${folder} already: ${existing.join(", ")}.`, remedy);
  }
  const kept: string[] = [];
  for (const name of existing) {
    const isEnv = name === ".env";
    const message = isEnv ? ".env exists. Set its tokens and model, and keep the rest?" : `${name} exists. Replace it?`;
    if (await answer(clack.confirm({ message, initialValue: isEnv }))) continue;
    if (isEnv) throw cancelled();
    kept.push(name);
  }
  return names.filter((name) => !kept.includes(name));
}

async function unattended({ where, tools = USUAL_TOOLS, knowledge, values, check, tryModel }: Given): Promise<Plan> {
  const found = platformsAt("both").filter(
    (name) => values[TOKENS[name]] || (name === "slack" && values.SLACK_APP_TOKEN),
  );
  const platforms = where ? platformsAt(where) : found;
  const missing = platforms.map((name) => TOKENS[name]).filter((name) => !values[name]);
  if (missing.length) {
    const remedy =
      "Put it in the environment, or run `threadling init` in a terminal. `threadling manifest` makes the app.";
    throw new ThreadlingError("settings", `Not set: ${missing.join(", ")}.`, remedy);
  }
  if (!values.HF_TOKEN && !values.API_KEY && !values.ENDPOINT_URL) {
    throw new ThreadlingError("settings", "No model is named.", "Set HF_TOKEN, or add --endpoint-url and --model.");
  }
  const preset = presetAt(values.ENDPOINT_URL);
  if (preset?.keys && !values.API_KEY) {
    throw new ThreadlingError(
      "settings",
      "Not set: API_KEY.",
      `Make a key at ${preset.keys}, and put it in the environment.`,
    );
  }
  const parts = [...platforms, "model" as const];
  const checks = (
    await Promise.all([...platforms.map((name) => checkPart(name, values, check)), tryModel(values)])
  ).flat();
  for (const finding of checks) console.log(describe(finding));
  if (checks.some(isWrongValue)) {
    const skip = check ? " --no-check writes tokens without trying them." : "";
    throw new ThreadlingError("refused", "Nothing was written.", `Correct what is marked ✗.${skip}`);
  }
  const variables = parts.flatMap((part) => PARTS[part]);
  return { values: pick(values, variables), tools, knowledge };
}
