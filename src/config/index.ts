import { dirname, resolve } from "node:path";
import { z } from "zod";
import { asProxyUrl } from "../lib/network.ts";
import { inheritedVariables } from "../lib/process-env.ts";
import { below, type Report } from "../lib/report.ts";
import { secretsIn } from "../lib/secrets.ts";
import { suggest } from "../lib/suggest.ts";
import { type PluginSettings, SECTIONS } from "../plugins/index.ts";
import { readDeployment, readStoreSettings, type StoreSettings } from "./deployment.ts";
import { loadEnvironment, readEnvFile } from "./env-file.ts";
import { findAgentFile, readPrompt, readText } from "./files.ts";
import { parseJsonc } from "./jsonc.ts";
import { readModels, requireModel } from "./model.ts";
import { Problems } from "./problems.ts";
import { agentKeys, foreignKeys } from "./schema.ts";
import { headerValuesIn, keysIn, secretsOf } from "./secrets.ts";
import type { Section } from "./section.ts";
import { readServers } from "./servers.ts";
import { AGENT_DEFAULTS, defaultAccess, type Limits, type Settings } from "./settings.ts";
import { validate } from "./validate.ts";
import { Variables } from "./variables.ts";

export { requireModel } from "./model.ts";

const DEFAULT_LIMITS: Limits = {
  maxSteps: AGENT_DEFAULTS.maxSteps,
  dailyTokens: null,
  dailyTokensPerUser: null,
  dailyCost: null,
  requestsPerMinute: 300,
  concurrentRuns: 250,
  retentionDays: null,
};

const sections = Object.entries(SECTIONS) as [keyof PluginSettings, Section][];
const sectionKeys: object = Object.fromEntries(sections.map(([key, { schema }]) => [key, schema.optional()]));

export const agentSchema = z
  .strictObject({ ...agentKeys.shape, ...sectionKeys, ...foreignKeys })
  .meta({ title: "Threadling agent" });

/** For a command, from where it was started. */
export const settingsIn = (folder: string | undefined): Settings =>
  loadSettings({ folder, cwd: process.cwd(), env: inheritedVariables() });

/** The same, for a bot, which cannot do without a model. */
export function botSettingsIn(folder: string | undefined): Settings {
  const settings = settingsIn(folder);
  requireModel(settings);
  return settings;
}

/** Hears of a file that cannot be read at all, and of the store's two variables. */
class StoreProblems extends Problems {
  override in(file: string): Report {
    return (key, what, remedy) => {
      if (!key.length || key[0] === "DATA_DIR" || key[0] === "DATABASE_URL") super.in(file)(key, what, remedy);
    };
  }
}

/** For a command that needs only the store, and must work whatever is wrong with the other settings. */
export function storeSettingsIn(folder: string | undefined): StoreSettings {
  const [problems, cwd] = [new StoreProblems(), process.cwd()];
  const path = findAgentFile(folder, cwd, problems);
  const settings = readStoreSettings(loadEnvironment(process.env, [cwd, path ? dirname(path) : cwd], problems), cwd);
  problems.throwIfAny([]);
  return settings;
}

/** `folder` may also be the agent's JSON file. Throws one `ThreadlingError` that lists every problem. */
export function loadSettings(options: { folder?: string; cwd: string; env: NodeJS.ProcessEnv }): Settings {
  const problems = new Problems();
  const cwd = resolve(options.cwd);
  const path = findAgentFile(options.folder, cwd, problems);
  const folder = path ? dirname(path) : cwd;
  const report = problems.in(path ?? "agent.json");
  const env = loadEnvironment(options.env, [cwd, folder], problems);
  const written = parseJsonc((path && readText(path, problems)) ?? "{}", report) ?? {};
  const variables = new Variables(written, folder, env);
  const file = validate(agentSchema, variables.expandAll(written, report), report, problems.wording);

  const settings: Omit<Settings, "secrets"> = {
    folder: path && folder,
    prompt: path && readPrompt(folder, problems),
    ...readModels(file, env, variables, report),
    exit: file.exit ?? "first-reply",
    followUps: file.followUps ?? "participants",
    servers: readServers(file, { folder, env, report, readEnvFile: (envFile) => readEnvFile(envFile, problems) }),
    tools: file.tools ?? [],
    access: { ...defaultAccess(), ...file.access },
    limits: { ...DEFAULT_LIMITS, ...file.limits },
    channels: file.channels ?? {},
    agents: file.agents ?? {},
    mentions: file.mentions ?? "people",
    toolVariables: env.others(),
    ...readSections(file, report),
    ...readDeployment(env, cwd),
  };
  checkAgents(settings, report);
  for (const [key, section] of sections) section.check?.(settings[key], settings, below(report, [key]));

  const { slack, discord, secretKey, http, databaseUrl = "" } = settings;
  const secrets = secretsOf(settings, [
    ...[slack?.botToken, slack?.appToken, slack?.signingSecret, discord?.token, secretKey, http.metricsToken],
    ...[env.token("HF_TOKEN"), env.token("API_KEY"), ...variables.secrets, ...secretsIn("url", databaseUrl)],
    ...Object.values(settings.network.variables).flatMap((value) => secretsIn("url", asProxyUrl(value))),
    ...headerValuesIn(settings.otel).flatMap((value) => secretsIn("key", value)),
    ...keysIn(settings.toolVariables),
    ...sections.flatMap(([key, section]) => section.secrets?.(settings[key]) ?? []),
  ]);
  env.reportMisspelt();
  problems.throwIfAny(secrets);
  return { ...settings, secrets };
}

function checkAgents({ agents, channels, servers }: Omit<Settings, "secrets">, report: Report): void {
  const [names, serverNames] = [Object.keys(agents), servers.map(({ name }) => name)];
  for (const [id, { agent }] of Object.entries(channels)) {
    if (agent === undefined || names.includes(agent)) continue;
    report(["channels", id, "agent"], "is no name in agents", suggest(agent, names, "Add it there."));
  }
  for (const [name, agent] of Object.entries(agents)) {
    for (const server of agent.servers?.filter((one) => !serverNames.includes(one)) ?? []) {
      report(["agents", name, "servers"], `names ${server}, which is not in servers`, suggest(server, serverNames));
    }
  }
}

function readSections(file: Record<string, unknown>, report: Report): PluginSettings {
  const read = sections.map(([key, section]) => [key, section.read(file[key], below(report, [key]))]);
  return Object.fromEntries(read);
}

/** As if agent.json had none of the plug-ins' keys, and so no schedules or webhooks. */
export const withoutPluginSettings = (settings: Settings): Settings => ({ ...settings, ...readSections({}, () => {}) });
