// Reads the options of `new Agent`. They pass the same checks as agent.json, but no file or variable overrides them.

import { z } from "zod";
import { isTool } from "../agent/define-tool.ts";
import type { ToolRule } from "../agent/rules.ts";
import type { Tool } from "../agent/tool.ts";
import { below, type Report, reportRepeatedNames } from "../lib/report.ts";
import { count, text } from "../lib/schemas.ts";
import { resolvePath } from "../lib/text-file.ts";
import type { ServerEntrySettings } from "../mcp/settings.ts";
import type { Catalog } from "../models/settings.ts";
import type { AgentOptions } from "./agent-options.ts";
import { bareToken, Environment } from "./environment.ts";
import { isHuggingFace, readModels } from "./model.ts";
import {
  type BuiltinServers,
  type Builtins,
  deploymentOf,
  listBotFiles,
  NO_HTTP,
  optionKeys,
  readPluginOptions,
} from "./plugin-options.ts";
import { Problems, type Wording } from "./problems.ts";
import { type AgentFile, agentKeys, foreign, foreignKeys, rule, type ServerEntry, serverKeys } from "./schema.ts";
import { secretsOf } from "./secrets.ts";
import { listServerFiles, readServers, serverEntries } from "./servers.ts";
import { AGENT_DEFAULTS } from "./settings.ts";
import { validate } from "./validate.ts";
import { isRecord, Variables } from "./variables.ts";

export interface CheckedOptions {
  catalog: Catalog;
  servers: ServerEntrySettings[];
  tools: Tool[];
  rules: ToolRule[];
  prompt?: string;
  maxSteps: number;
  /** The options of each plug-in, by its name. Absent if none is given any. */
  plugins?: Record<string, unknown>;
  /** Absolute. */
  workspace?: string;
  secrets: string[];
}

const WORDING: Wording = {
  subject: "options",
  manual: "docs/reference/library.md describes every option.",
  unknownKey: "is not an option",
  endpointUrl: "`endpointUrl`",
  apiKey: "`apiKey`",
  types: {
    string: "a string",
    number: "a number",
    int: "an integer",
    boolean: "a boolean",
    array: "an array",
    object: "an object",
    record: "a plain object",
  },
  howToSet: (variable) => `Set ${variable} in the environment.`,
};

const optionsSchema = z.strictObject({
  ...agentKeys.pick({ model: true, models: true, provider: true, endpointUrl: true, apiKey: true }).shape,
  ...agentKeys.pick({ inputs: true, vision: true, contextTokens: true, embeddings: true }).shape,
  tools: z.array(z.unknown()).optional(),
  rules: z.array(rule.extend({ approvers: foreign, selfApprove: foreign })).optional(),
  prompt: z.string().optional(),
  maxSteps: count.optional(),
  workspace: text.optional(),
  history: z.unknown().optional(),
  $schema: foreign,
  ...foreignKeys,
});

/** Throws one `ThreadlingError` that lists every problem. */
export function readOptions(options: AgentOptions, { servers: builtins, plugins }: Builtins): CheckedOptions {
  const problems = new Problems({ wording: WORDING });
  const report = problems.in("");
  if (!isRecord(options)) {
    const what = options === undefined ? "is missing" : "is not an object";
    report(["options"], what, "Write `new Agent({ model, apiKey })`.");
    problems.throwIfAny([]);
  }
  const folder = process.cwd();
  const variables = new Variables(options, folder, new Environment(process.env, problems));
  // A tool's description and a history may hold `${…}` as plain text.
  const { tools: ownTools, history: _history, ...written } = options;
  const expanded = { ...Object(variables.expandAll(written, report)), tools: ownTools ?? undefined };
  const schema = optionsSchema.extend({ ...serverKeys(builtins), ...(optionKeys(plugins) as object) });
  const { tools = [], rules = [], $schema: _schema, ...given } = validate(schema, expanded, report, WORDING);
  const file = { servers: [], ...given };

  const noOverrides = new Environment({}, problems);
  const catalog = readModels(file, noOverrides, variables, report);
  checkKeys(file, catalog, variables, report, Boolean(expanded.apiKey || expanded.endpointUrl || catalog.model.name));
  for (const { entry, path } of serverEntries(file)) {
    checkServer(entry, "workspace" in expanded, builtins, below(report, path));
  }
  const context = {
    report,
    agents: [],
    deployment: deploymentOf({ folder, http: NO_HTTP }),
    variables: () => ({}),
    botFiles: [...listBotFiles(folder, resolvePath(folder, "data")), ...listServerFiles(file, folder)],
  };
  const servers = readServers(file, { ...context, builtins, folder, env: noOverrides, readEnvFile: () => ({}) });
  const checked = {
    catalog,
    servers,
    tools: readTools(tools, below(report, ["tools"])),
    rules: rules.map((one, index) => readRule(one as ToolRule, below(report, ["rules", index]))),
    plugins: Object.keys(plugins).some((name) => Object(given)[name])
      ? readPluginOptions(plugins, given, context)
      : undefined,
    prompt: given.prompt,
    maxSteps: given.maxSteps ?? AGENT_DEFAULTS.maxSteps,
    workspace: given.workspace && resolvePath(folder, given.workspace),
    secrets: secretsOf({ ...catalog, servers }, variables.secrets),
  };
  problems.throwIfAny(checked.secrets);
  return checked;
}

function checkKeys(file: AgentFile, catalog: Catalog, variables: Variables, report: Report, isGiven: boolean): void {
  const { apiKey, endpointUrl } = catalog.server;
  if (!isGiven) report(["apiKey"], "is missing", "Give a Hugging Face token, or your own server as `endpointUrl`.");
  // Reports a variable that is not set.
  if (file.apiKey) variables.expand(file.apiKey, report, ["apiKey"]);
  if (file.apiKey && !apiKey && !endpointUrl) {
    report(["apiKey"], "does not start with hf_", "A provider's own key needs `provider` or `endpointUrl` too.");
  }
  for (const { name, apiKey, endpointUrl } of [{ name: "", ...catalog.server }, ...Object.values(catalog.models)]) {
    if (apiKey !== bareToken(process.env.HF_TOKEN ?? "") || !endpointUrl || isHuggingFace(endpointUrl)) continue;
    const path = name ? ["models", name, "apiKey"] : ["apiKey"];
    report(path, "is HF_TOKEN, which goes to Hugging Face only", "Give this server's own key, or none.");
  }
}

/** Reports server options that only work in the bot. Runs before `readServers`, so that the library's remedies win. */
function checkServer(entry: ServerEntry, hasWorkspace: boolean, { botOnly }: BuiltinServers, report: Report): void {
  const { builtin, args, env, cwd, envFile, oauth } = entry;
  if (builtin && botOnly.includes(builtin))
    report(["builtin"], "is for the bot, since a script has no chat", "Remove this server.");
  if (!hasWorkspace && (builtin || JSON.stringify([args, env, cwd]).includes("${workspace}"))) {
    report([], "needs a folder to work in", "Name one in the option `workspace`.");
  }
  if (envFile) report(["envFile"], "is not read by the library", "Give the variables in `env`.");
  const mode = typeof oauth === "object" ? (oauth.mode ?? "user") : oauth;
  if (mode === "user" || mode === "shared") {
    const remedy = 'Use the mode "client" or "exchange", or give a token in `headers`.';
    report(["oauth"], `has the mode "${mode}", in which a person signs in through the bot`, remedy);
  }
}

function readTools(given: unknown[], report: Report): Tool[] {
  const tools = given.map((value, index) => {
    if (isTool(value)) return value;
    if (isRecord(value) && "match" in value) report([index], "is a rule, not a tool", "Put it in `rules`.");
    else report([index], "is not a tool", "Make it with `tool({ name, description, parameters, run })`.");
    return undefined;
  });
  reportRepeatedNames(tools, report);
  return tools.filter((tool) => tool !== undefined);
}

function readRule(rule: ToolRule, report: Report): ToolRule {
  for (const key of ["approvers", "selfApprove"].filter((one) => one in rule)) {
    report([key], "is for the bot, since a script has no people", "Remove it, and decide when you call `resume`.");
  }
  return rule;
}
