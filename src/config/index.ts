import { dirname, resolve } from "node:path";
import { readSchedules, readWebhooks, reportWeakSecrets } from "./automation.ts";
import { readDeployment } from "./deployment.ts";
import { Environment } from "./environment.ts";
import { findAgentFile, readPrompt, readText } from "./files.ts";
import { parseJsonc } from "./jsonc.ts";
import { readModel } from "./model.ts";
import { Problems } from "./problems.ts";
import { secretsOf } from "./secrets.ts";
import { readServers } from "./servers.ts";
import type { Access, Limits, Settings } from "./settings.ts";
import { validate } from "./validate.ts";
import { Variables } from "./variables.ts";

export { requireModel } from "./model.ts";

const DEFAULT_ACCESS: Access = { users: [], channels: [], guilds: [], admins: [], guests: false };
const DEFAULT_LIMITS: Limits = {
  maxSteps: 25,
  dailyTokens: null,
  dailyTokensPerUser: null,
  requestsPerMinute: 300,
  concurrentRuns: 100,
  retentionDays: null,
};

/** For a command, from where it was started. */
export const settingsIn = (folder: string | undefined): Settings =>
  loadSettings({ folder, cwd: process.cwd(), env: process.env });

/** `folder` may also be the agent's JSON file. Throws one `ThreadlingError` that lists every problem. */
export function loadSettings(options: { folder?: string; cwd: string; env: NodeJS.ProcessEnv }): Settings {
  const problems = new Problems();
  const cwd = resolve(options.cwd);
  const path = findAgentFile(options.folder, cwd, problems);
  const folder = path ? dirname(path) : cwd;
  const report = problems.in(path ?? "agent.json");
  const env = new Environment(options.env, [cwd, folder], problems);
  const written = parseJsonc((path && readText(path, problems)) ?? "{}", report) ?? {};
  const variables = new Variables(written, folder, env);
  const file = validate(variables.expandAll(written, report), report);

  const settings: Omit<Settings, "secrets"> = {
    folder: path && folder,
    prompt: path && readPrompt(folder, problems),
    model: readModel(file, env, variables, report),
    vision: file.vision ?? false,
    contextTokens: file.contextTokens ?? 128_000,
    exit: file.exit ?? "first-reply",
    followUps: file.followUps ?? "participants",
    servers: readServers(file, { folder, env, problems, report }),
    tools: file.tools ?? [],
    access: { ...structuredClone(DEFAULT_ACCESS), ...file.access },
    limits: { ...DEFAULT_LIMITS, ...file.limits },
    channels: file.channels ?? {},
    schedules: readSchedules(file, report),
    webhooks: readWebhooks(file, report),
    ...readDeployment(env, cwd),
  };
  reportWeakSecrets(settings, report);
  const secrets = secretsOf(settings, [env.token("HF_TOKEN"), env.token("API_KEY"), ...variables.secrets]);
  env.reportMisspelt();
  problems.throwIfAny(secrets);
  return { ...settings, secrets };
}
