import { dirname, resolve } from "node:path";
import { z } from "zod";
import { asProxyUrl } from "../lib/network.ts";
import type { Report } from "../lib/report.ts";
import { secretsIn } from "../lib/secrets.ts";
import { suggest } from "../lib/suggest.ts";
import type { OptionsContext } from "../port/options.ts";
import { readDeployment, readStoreSettings, type StoreSettings } from "./deployment.ts";
import { loadEnvironment, readEnvFile } from "./env-file.ts";
import { findAgentFile, readPrompt, readText } from "./files.ts";
import { parseJsonc } from "./jsonc.ts";
import { checkLanguages, readPhrases } from "./languages.ts";
import { readModels } from "./model.ts";
import { type Builtins, deploymentOf, listBotFiles, optionKeys, readPluginOptions, specOf } from "./plugin-options.ts";
import { checkPrices } from "./prices.ts";
import { Problems } from "./problems.ts";
import type { AgentFile, ServerEntry } from "./schema.ts";
import { agentKeys, foreignKeys, serverKeys } from "./schema.ts";
import { keysIn, keysInOptions, secretsOf } from "./secrets.ts";
import { listServerFiles, readServers } from "./servers.ts";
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

/** The shape of agent.json. A built-in plug-in that takes options adds the key that has its name. */
export function agentSchemaWith({ plugins, servers }: Builtins): z.ZodObject {
  return z
    .strictObject({ ...agentKeys.shape, ...serverKeys(servers), ...optionKeys(plugins), ...foreignKeys })
    .meta({ title: "Threadling agent" });
}

/** For a command that needs only the store, and must work whatever is wrong with the other settings. */
export function storeSettingsIn(folder: string | undefined): StoreSettings {
  const problems = new Problems({ concerns: ([key]) => key === "DATA_DIR" || key === "DATABASE_URL" });
  const cwd = process.cwd();
  const path = findAgentFile(folder, cwd, problems);
  const settings = readStoreSettings(loadEnvironment(process.env, [cwd, path ? dirname(path) : cwd], problems), cwd);
  problems.throwIfAny([]);
  return settings;
}

export interface SettingsSource {
  /** The agent's folder, or its JSON file. */
  folder?: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** An agent's file that is not saved yet. It takes the place of `folder`. */
  draft?: { path: string; text: string };
  /** Pass a filtered collector to ignore some problems. */
  problems?: Problems;
}

/** Throws one `ThreadlingError` that lists every problem. */
export function readSettings(options: SettingsSource, builtins: Builtins): Settings {
  const { draft, problems = new Problems() } = options;
  const cwd = resolve(options.cwd);
  const path = draft?.path ?? findAgentFile(options.folder, cwd, problems);
  const folder = path ? dirname(path) : cwd;
  const report = problems.in(path ?? "agent.json");
  const env = loadEnvironment(options.env, [cwd, folder], problems);
  const written = parseJsonc(draft?.text ?? (path && readText(path, problems)) ?? "{}", report) ?? {};
  const variables = new Variables(written, folder, env);
  const expanded = variables.expandAll(written, report);
  const file: AgentFile & Record<string, unknown> = validate(
    agentSchemaWith(builtins),
    expanded,
    report,
    problems.wording,
  );
  const deployment = readDeployment(env, cwd);
  const botFiles = [...listBotFiles(folder, deployment.dataDir), ...listServerFiles(file, folder)];
  const context: OptionsContext = {
    report,
    agents: Object.keys(file.agents ?? {}),
    deployment: deploymentOf({ folder: path && folder, http: deployment.http }),
    variables: (prefix) => env.startingWith(prefix),
    botFiles,
  };
  const specs = Object.entries(builtins.plugins).map(([name, plugin]) => ({ name, ...specOf(plugin) }));
  const readEnv = (envFile: string): Record<string, string> | undefined => readEnvFile(envFile, problems);

  const settings: Omit<Settings, "secrets"> = {
    folder: path && folder,
    prompt: path && readPrompt(folder, problems),
    ...readModels(file, env, variables, report),
    exit: file.exit ?? "first-reply",
    followUps: file.followUps ?? "participants",
    language: file.language ?? "en",
    phrases: path ? readPhrases(folder, problems) : {},
    toolLines: file.toolLines ?? "brief",
    servers: readServers(file, { ...context, builtins: builtins.servers, folder, env, readEnvFile: readEnv }),
    disabledServers: disabledIn(Object(written)),
    tools: file.tools ?? [],
    access: { ...defaultAccess(), ...file.access },
    limits: { ...DEFAULT_LIMITS, ...file.limits },
    channels: file.channels ?? {},
    agents: file.agents ?? {},
    mentions: file.mentions ?? "people",
    plugins: file.plugins ?? [],
    options: readPluginOptions(builtins.plugins, file, context),
    botFiles,
    toolVariables: env.others(),
    environment: env.values(),
    ...deployment,
  };
  checkAgents(settings, report);
  checkPrices(settings, report);
  checkLanguages(settings, report);

  const { slack, discord, secretKey, http, databaseUrl = "" } = settings;
  const secrets = secretsOf(settings, [
    ...[slack?.botToken, slack?.appToken, slack?.signingSecret, discord?.token, secretKey, http.metricsToken],
    ...[env.token("HF_TOKEN"), env.token("API_KEY"), ...variables.secrets, ...secretsIn("url", databaseUrl)],
    ...Object.values(settings.network.variables).flatMap((value) => secretsIn("url", asProxyUrl(value))),
    ...keysIn(settings.toolVariables),
    ...keysInOptions(settings.plugins),
    ...specs.flatMap(({ name, secrets }) => secrets?.(settings.options[name]) ?? []),
  ]);
  env.reportMisspelt();
  problems.throwIfAny(secrets);
  return { ...settings, secrets };
}

/** Reads the raw file, since a disabled entry is dropped before variables are expanded and validated. */
const disabledIn = ({ servers, mcpServers }: AgentFile): Settings["disabledServers"] =>
  [servers, mcpServers]
    .flatMap((list) => Object.entries<ServerEntry | null>(Object(list)))
    .flatMap(([key, entry]) =>
      entry?.disabled ? { name: String(entry.name ?? entry.builtin ?? key), builtin: Boolean(entry.builtin) } : [],
    );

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
