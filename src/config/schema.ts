// The shape of agent.json, from which `npm run schema` writes agent.schema.json.
// A custom `error` is a remedy: it follows a sentence that names the key.

import { z } from "zod";
import { agentName, count, id, text, when } from "../lib/schemas.ts";
import { APIS } from "../models/settings.ts";
import type { PluginExport } from "../port/options.ts";
import { type BuiltinServers, specOf } from "./plugin-options.ts";

/** Another MCP client's key, so that its file can be pasted in. It is accepted, but never suggested. */
export const foreign = z.unknown().optional().describe("Read by other programs, and ignored here.");
const scalar = z.union([z.string(), z.int(), z.boolean()], { error: "Put the value in double quotes." });
const strings = z.record(z.string(), scalar);

const ids = (description: string): z.ZodOptional<z.ZodArray<typeof id>> => z.array(id).optional().describe(description);

const oauth = z.strictObject({
  mode: z
    .enum(["user", "shared", "client", "exchange"])
    .optional()
    .describe("Whose account is used, and how it signs in. Default user."),
  clientId: text.optional().describe("A client that is registered with the authorisation server."),
  clientSecret: text.optional().describe("That client's secret."),
  clientMetadataUrl: text.optional().describe("user and shared: the address of a client metadata document."),
  scope: text.optional().describe("Scopes to ask for, separated by spaces."),
  issuer: text.optional().describe("The authorisation server's issuer, where it is not the address of its metadata."),
  privateKey: text.optional().describe("client: a PEM key that signs in, in place of a secret."),
  algorithm: text.optional().describe("client: the key's algorithm, such as ES256."),
  idp: z
    .strictObject({ tokenUrl: text, clientId: text, clientSecret: text.optional(), idToken: text })
    .optional()
    .describe("exchange: the identity provider, and the ID token to exchange."),
  callbackPort: foreign,
});

const connection = {
  command: text.optional().describe("The program that is the server."),
  args: z.array(scalar).optional().describe("Its arguments."),
  env: strings.optional().describe("Its environment. It inherits none of the bot's secrets."),
  cwd: text.optional().describe("Its working folder, relative to the agent's."),
  url: text.optional().describe("The address of a remote server."),
  headers: strings.optional().describe("Sent with each request to it."),
};

const server = z.strictObject({
  name: text
    .regex(/^[^/*]+$/, "Leave out / and *.")
    .optional()
    .describe("Its name in rules and tool names."),
  builtin: text.optional(),
  type: z
    .enum(["stdio", "http", "sse", "streamable-http", "streamableHttp"])
    .optional()
    .describe("By default stdio with a command, and http with a url."),
  ...connection,
  openapi: text
    .optional()
    .describe("An OpenAPI 3 document, as a file or an address. Each operation becomes a tool, which calls url."),
  envFile: text.optional().describe("A file of further variables for its environment."),
  oauth: z
    .union([z.enum(["user", "shared"]), oauth], { error: 'Write "user", "shared" or an object with a "mode".' })
    .optional()
    .describe("user: each person signs in. shared: an admin signs in for the team."),
  scope: z.enum(["shared", "channel", "thread"]).optional().describe("Who shares one process of it."),
  allowedTools: z.array(text).optional().describe("The only tools to take from it. Absent means all."),
  allowed_tools: z.array(text).optional().describe("The same as allowedTools."),
  disabled: z.boolean().optional().describe("Leaves the server out."),
  config: z
    .strictObject({
      ...connection,
      options: z.object({ requestInit: z.object({ headers: strings.optional() }).optional() }).optional(),
    })
    .optional()
    .describe("The connection, as early versions of tiny-agents nest it."),
  description: foreign,
  version: foreign,
  gallery: foreign,
  dev: foreign,
  icon: foreign,
  sandbox: foreign,
  sandboxEnabled: foreign,
  timeout: foreign,
  autoApprove: foreign,
  alwaysAllow: foreign,
  transport: foreign,
  transportType: foreign,
});

export const rule = z.strictObject({
  match: text
    .regex(/[/*]/, 'Write "SERVER/TOOL", such as "files/write_file" or "files/*".')
    .describe("SERVER/TOOL, where * stands for any text."),
  policy: z.enum(["allow", "ask", "deny"]).describe("Run it, wait for approval, or hide it."),
  when: when.optional().describe("The arguments for which it holds: by dotted path, a value, a text with * or a list."),
  locked: z.boolean().optional().describe("Tried before any channel's or agent's rule, and no grant covers it."),
  private: z.boolean().optional().describe("After such a result, outward calls in that thread ask."),
  outward: z.boolean().optional().describe("Whether the tool can carry data out."),
  approvers: ids("Who may approve. By default the task's starter and the admins."),
  selfApprove: z.boolean().optional().describe("false bars everyone who addressed the bot in the task."),
});

const perMillion = z.number().min(0);

const model = z.strictObject({
  id: text.optional().describe("Its id at its server. By default its name here."),
  api: z.enum(APIS).optional().describe("Chat Completions (the default), Anthropic Messages or OpenAI Responses."),
  provider: text.optional().describe("A Hugging Face inference provider."),
  endpointUrl: text.optional().describe("The base of its API. With no provider either, the top-level one and its key."),
  apiKey: text.optional().describe("Its key, best as ${env:NAME}."),
  headers: strings.optional().describe("Sent with each request to it."),
  body: z.record(z.string(), z.json()).optional().describe("Fields for each request, such as temperature."),
  maxOutputTokens: count.optional().describe("The most that one reply may take, with its reasoning."),
  contextTokens: count.optional().describe("The size of its context window."),
  vision: z.boolean().optional().describe("Whether it can read pictures."),
  timeoutSeconds: z
    .number()
    .positive()
    .max(86_400, "Give up to a day's.")
    .optional()
    .describe("How long it may be silent."),
  price: z
    .strictObject({
      input: perMillion,
      cachedInput: perMillion.optional(),
      cacheWrite: perMillion.optional(),
      output: perMillion,
    })
    .optional()
    .describe("For a million tokens."),
  pricePerMinute: z.number().min(0).optional().describe("Of a recording, for the model under transcription."),
  fallback: text.optional().describe("The name of the model that takes over while this one is down."),
});

/** The limits that a channel can set too. */
const channelLimits = {
  maxSteps: count.optional().describe("Model requests before the bot asks whether to go on. Default 25."),
  dailyTokens: z.int().min(0).nullable().optional().describe("Tokens a day, for everyone together."),
  dailyTokensPerUser: z.int().min(0).nullable().optional().describe("Tokens a day for each person."),
  dailyCost: z.number().min(0).nullable().optional().describe("Cost a day, in the unit of the models' prices."),
  requestsPerMinute: count.optional().describe("For one person; a channel may send twice as many. Default 300."),
  retentionDays: z.number().positive().nullable().optional().describe("Days after which an idle thread is removed."),
};

/** The keys that the top level and a channel share. */
const behaviour = {
  model: text.optional().describe("A name from models, or a model's id. Default openai/gpt-oss-120b."),
  vision: z.boolean().optional().describe("Whether the model can read pictures. Default false."),
  contextTokens: count.optional().describe("The size of the model's context window. Default 128000."),
  toolLines: z
    .enum(["brief", "full", "none"])
    .optional()
    .describe("How tool calls are shown: in plain words, with exact arguments, or not at all. Default brief."),
  followUps: z
    .enum(["participants", "everyone", "mention"])
    .optional()
    .describe("Whose replies in a thread address the bot without a mention. Default participants."),
  language: text
    .optional()
    .describe("Of the bot's own words: en, de, fr, es, pt, ja, zh, or one in languages/. Default en."),
  tools: z.array(rule).optional().describe("Rules for tools. The first match wins, and a channel's come first."),
};

const namedAgent = z.strictObject({
  prompt: z.string().optional().describe("Replaces the default prompt."),
  model: behaviour.model,
  servers: z.array(text).optional().describe("The names of the only servers that it has. Absent means all."),
  ownTools: z.boolean().optional().describe("With false, it has none from tools/ or from your plug-ins. Default true."),
  tools: z.array(rule).optional().describe("Rules that come after a channel's and before the top-level ones."),
});

const channelSettings = z.strictObject({
  ...behaviour,
  agent: agentName,
  prompt: z.string().optional().describe("Added to the agent's prompt."),
  limits: z.strictObject(channelLimits).optional().describe("Limits for this channel."),
});

const input = z.object({
  id: text.describe("${input:my-key} reads the variable MY_KEY."),
  description: z.string().optional(),
  password: z.boolean().optional().describe("Whether to mask its value."),
  default: z.string().optional().describe("Used when the variable is not set."),
});

const plugin = z.strictObject(
  {
    use: text.describe("A file, from the agent's folder, or the name of an npm package that is installed there."),
    options: z.record(z.string(), z.json()).optional().describe("What the plug-in gets as host.options."),
  },
  {
    error: ({ code }) =>
      code === "invalid_type" ? 'Write { "use": "./FILE.ts" } or { "use": "PACKAGE" }.' : undefined,
  },
);

/** The keys that a built-in server adds to its entry. */
export function keysOfServer(builtin: PluginExport | undefined): z.ZodRawShape {
  const { schema } = specOf(builtin);
  return schema instanceof z.ZodObject ? schema.shape : {};
}

type ServerList = ServerEntry[] | Record<string, ServerEntry>;

/** The two top-level keys that list servers. */
export function serverKeys({ all, defaults }: BuiltinServers): {
  servers: z.ZodOptional<z.ZodType<ServerList>>;
  mcpServers: z.ZodOptional<z.ZodType<Record<string, ServerEntry>>>;
} {
  const entry: z.ZodType<ServerEntry> = server.extend({
    builtin: z.enum(Object.keys(all)).optional().describe("One of the servers that come with the bot."),
    ...(Object.assign({}, ...Object.values(all).map(keysOfServer)) as object),
  });
  return {
    servers: z
      .union([z.array(entry), z.record(z.string(), entry)], { error: "Write a list of servers in [ ]." })
      .optional()
      .describe(`MCP servers, as a list or by name. By default ${defaults.join(", ")}.`),
    mcpServers: z.record(z.string(), entry).optional().describe("MCP servers by name, as other clients list them."),
  };
}

/** The top-level keys, apart from `serverKeys` and those of the built-in plug-ins. */
export const agentKeys = z.object({
  $schema: z.string().optional().describe("Where editors find this schema."),
  ...behaviour,
  provider: text.optional().describe("A Hugging Face inference provider. Default auto."),
  endpointUrl: text.optional().describe("The base of an OpenAI-compatible API. It wins over provider."),
  apiKey: text.optional().describe("The model's key, best as ${env:NAME}."),
  models: z.record(text, model).optional().describe("Models by name, each with its own server and settings."),
  embeddings: text
    .optional()
    .describe("A name from models, asked at /embeddings. Documents are then found by meaning too."),
  transcription: text.optional().describe("A name from models that turns voice messages and recordings into text."),
  exit: z.enum(["first-reply", "two-replies"]).optional().describe("two-replies nudges the model once to go on."),
  plugins: z.array(plugin).optional().describe("Your own plug-ins, and those from npm."),
  inputs: z.array(input).optional().describe("Values for ${input:ID}, read from the environment."),
  access: z
    .strictObject({
      users: ids("Only these people, Discord roles or Slack user groups."),
      channels: ids("Only these channels."),
      guilds: ids("Only these Discord servers."),
      admins: ids("Who may approve and manage for others."),
      blocked: ids("People, bots, Discord roles or Slack user groups who are never heard."),
      guests: z.boolean().optional().describe("Admits Slack guests and Slack Connect users. Default false."),
    })
    .optional()
    .describe("Who is heard. Every list that is not empty must match."),
  limits: z
    .strictObject({
      ...channelLimits,
      concurrentRuns: count.optional().describe("Threads at work. Default 250."),
      workspaceMegabytes: count
        .optional()
        .describe("What one workspace may hold. Default 2048, or half of a smaller disk."),
    })
    .optional()
    .describe("Limits for the whole bot."),
  mentions: z.enum(["people", "none"]).optional().describe("Whether the model may notify people. Default people."),
  agents: z
    .record(text, namedAgent)
    .optional()
    .describe("Agents by name, for channels, schedules, webhooks and watches."),
  channels: z.record(id, channelSettings).optional().describe("Settings for single channels, by id."),
});

/** The top-level keys that other programs write into the same file. */
export const foreignKeys = {
  name: foreign,
  description: foreign,
  globalShortcut: foreign,
  isUsingBuiltInNodeForMcp: foreign,
  preferences: foreign,
  sandbox: foreign,
};

export type AgentFile = z.infer<typeof agentKeys> & { servers?: ServerList; mcpServers?: Record<string, ServerEntry> };
export type ModelEntry = z.infer<typeof model>;
export type ServerEntry = z.infer<typeof server>;
export type Input = z.infer<typeof input>;
