import { readDeployment } from "../../config/deployment.ts";
import { Environment, type Variable } from "../../config/environment.ts";
import { requireModel } from "../../config/index.ts";
import { readModel } from "../../config/model.ts";
import { Problems } from "../../config/problems.ts";
import { defaultAccess, type Settings } from "../../config/settings.ts";
import { Variables } from "../../config/variables.ts";
import { type Check, faultFrom, warning } from "../../lib/check.ts";
import { silentLog } from "../../lib/log.ts";
import { isCredentialName } from "../../lib/secrets.ts";
import { BUILTINS } from "../../loader/settings.ts";
import { checkModel, readsPictures } from "../../models/check.ts";
import { listModels } from "../../models/list.ts";
import { presetAt } from "../../models/presets.ts";
import { askWindow } from "../../models/window.ts";
import { checkDiscord } from "../../platforms/discord/setup.ts";
import { checkSlack } from "../../platforms/slack/setup.ts";
import { safe } from "../checks.ts";

export type Values = Partial<Record<Variable, string>>;
export type Where = "slack" | "discord" | "both" | "terminal";

/** The built-in tools, each with what the interview says of it. */
export const TOOLS = {
  files: "a workspace for each channel",
  browser: "needs Chromium or Chrome",
  chat: "reads and searches channels",
  code: "runs scripts on tables, and draws charts",
  web: "reads pages",
  shell: "runs commands in a sandbox; needs bubblewrap",
};
export const USUAL_TOOLS = BUILTINS.servers.defaults;

/** What `init` is going to write. */
export interface Plan {
  values: Values;
  tools: string[];
  /** A folder of documents, relative to the agent's folder. */
  knowledge?: string;
  /** The model's window, if its server tells. */
  contextTokens?: number;
  /** Whether the model reads pictures, if that was found out. */
  vision?: boolean;
}

/** What the flags, the environment and an earlier `.env` have said. */
export interface Given {
  where?: Where;
  tools?: string[];
  knowledge?: string;
  values: Values;
  check: boolean;
  /** Checks the chosen model, or reports the setting that would override it in `run`. */
  tryModel(values: Values): Promise<Check[]>;
}

/** The variables that belong to each part of the set-up. */
export const PARTS = {
  slack: ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "SLACK_API_URL", "PUBLIC_URL"],
  discord: ["DISCORD_TOKEN", "DISCORD_API_URL"],
  model: ["MODEL_ID", "PROVIDER", "ENDPOINT_URL", "HF_TOKEN", "API_KEY"],
} satisfies Record<string, Variable[]>;

export type Part = keyof typeof PARTS;

export const platformsAt = (where: Where): ("slack" | "discord")[] =>
  (["slack", "discord"] as const).filter((name) => where === name || where === "both");

export const pick = (values: Values, names: readonly Variable[]): Values =>
  Object.fromEntries(names.flatMap((name) => (values[name] ? [[name, values[name]]] : [])));

const secretsAmong = (values: Values): string[] =>
  Object.entries(values).flatMap(([name, value]) => (value && isCredentialName(name) ? [value] : []));

/** Validates the values as the bot does at start, and throws the same errors. */
function settingsFrom(values: Values): Pick<Settings, "slack" | "discord" | "model"> {
  const problems = new Problems();
  const env = new Environment(values, problems);
  const model = readModel({}, env, new Variables({}, ".", env), problems.in("agent.json"));
  const deployment = readDeployment(env, ".");
  problems.throwIfAny(secretsAmong(values));
  return { ...deployment, model };
}

/** What the chosen endpoint offers. Malformed values give nothing here, and are reported by `checkPart`. */
export async function modelsAt(values: Values): Promise<string[]> {
  try {
    const { model } = settingsFrom(pick(values, PARTS.model));
    return await listModels({ ...model, api: presetAt(model.endpointUrl)?.api });
  } catch {
    return [];
  }
}

/** The chosen model's window, if its server tells. The values must have passed `checkPart`. */
export const windowAt = (values: Values): Promise<number | undefined> =>
  askWindow(settingsFrom(pick(values, PARTS.model)).model);

/** Undefined if the server fails. The values must have passed `checkPart`. */
export function visionAt(values: Values): Promise<boolean | undefined> {
  const { model } = settingsFrom(pick(values, PARTS.model));
  return readsPictures({ ...model, api: presetAt(model.endpointUrl)?.api }, silentLog).catch(() => undefined);
}

/** Checks that one part's values are well formed and, with `online`, that its service accepts them. */
export async function checkPart(part: Part, values: Values, online: boolean): Promise<Check[]> {
  async function findings(): Promise<Check[]> {
    const { slack, discord, model } = settingsFrom(pick(values, PARTS[part]));
    if (part === "model") requireModel({ model });
    if (!online) return [];
    if (slack) return checkSlack(slack);
    if (discord) return checkDiscord(discord, defaultAccess());
    if (part !== "model") return [];
    const found = await checkModel({ ...model, api: presetAt(model.endpointUrl)?.api }, silentLog);
    const listed = found.some(isWrongValue) ? await modelsAt(values) : [];
    if (!listed.length || listed.includes(model.id)) return found;
    return [
      ...found,
      warning("Models", `The server lists ${listed.slice(0, 20).join(", ")}.`, "Name one with --model."),
    ];
  }
  const checks = await findings().catch((error: unknown) => [faultFrom("Settings", error, "")]);
  return checks.map((check) => safe(check, secretsAmong(values)));
}

/** Whether the value that was entered is wrong. Other faults, such as a missing scope, can be fixed later. */
export const isWrongValue = ({ name, status }: Check): boolean =>
  status === "fault" && /^(Settings|Model|Discord)$|token|secret/.test(name);
