// The shape of agent.json, from which `npm run schema` writes agent.schema.json and docs/reference/settings.md.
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
    .describe("Whose account the bot uses at the server. Default `user`."),
  clientId: text
    .optional()
    .describe(
      "A client that you registered, with the redirect URL `PUBLIC_URL/oauth/callback`. The modes `client` and " +
        "`exchange` need one.",
    ),
  clientSecret: text.optional().describe("That client's secret."),
  clientMetadataUrl: text
    .optional()
    .describe(
      "For `user` and `shared`: the HTTPS address of a client metadata document. With neither this nor " +
        "`clientId`, the bot registers itself at each sign-in.",
    ),
  scope: text.optional().describe("Scopes to ask for beside those that the server names, separated by spaces."),
  issuer: text
    .optional()
    .describe(
      "The issuer that the authorisation server's metadata must name, if it differs from that server's address.",
    ),
  privateKey: text.optional().describe("For `client`: a PKCS #8 key in PEM, in place of `clientSecret`."),
  algorithm: text.optional().describe("For `client`: the key's algorithm. Default `RS256`."),
  idp: z
    .strictObject({
      tokenUrl: text.describe("The identity provider's token endpoint."),
      clientId: text.describe("The bot's client at that provider."),
      clientSecret: text.optional().describe("That client's secret, if it has one."),
      idToken: text.describe("The ID token of the account to use."),
    })
    .optional()
    .describe("For `exchange`: the identity provider, and the ID token to exchange."),
  callbackPort: foreign,
});

const connection = {
  command: text.optional().describe("The program that runs a local server. No shell is involved."),
  args: z.array(scalar).optional().describe("The program's arguments."),
  env: strings
    .optional()
    .describe(
      "The program's variables. Of the bot's own it inherits only `HOME`, `LOGNAME`, `PATH`, `SHELL`, `TERM`, " +
        "`USER` and those for proxies and certificates.",
    ),
  cwd: text.optional().describe("The program's working folder, relative to the agent's."),
  url: text.optional().describe("The address of a remote server, or the base of an OpenAPI server."),
  headers: strings.optional().describe("Headers for each request to a remote server."),
};

const server = z.strictObject({
  name: text
    .regex(/^[^/*]+$/, "Leave out / and *.")
    .optional()
    .describe("The server's name in rules and tool names. By default it comes from the package, script or host."),
  builtin: text.optional(),
  type: z
    .enum(["stdio", "http", "sse", "streamable-http", "streamableHttp"])
    .optional()
    .describe("The transport. By default `stdio` with a `command`, and `http` with a `url`. `http` falls back to SSE."),
  ...connection,
  openapi: text
    .optional()
    .describe("An OpenAPI 3 document, as a file or an address. Each operation becomes a tool, which calls `url`."),
  envFile: text.optional().describe("A file of further variables for the program, relative to the agent's folder."),
  oauth: z
    .union([z.enum(["user", "shared"]), oauth], { error: 'Write "user", "shared" or an object with a "mode".' })
    .optional()
    .describe("How the bot signs in to a remote server. A text stands for an object with that `mode`."),
  scope: z
    .enum(["shared", "channel", "thread"])
    .optional()
    .describe(
      "Who shares one process or session. Default `shared`; `thread` for `browser`, and `channel` for the other " +
        "built-in servers.",
    ),
  allowedTools: z.array(text).optional().describe("The only tools to take from the server. By default all."),
  allowed_tools: z.array(text).optional().describe("The same as `allowedTools`."),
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
    .describe(
      "`SERVER/TOOL` in any letter case, where `*` stands for any text. Your own tools are `local/NAME`, and " +
        "the bot's are `builtin/NAME`.",
    ),
  policy: z.enum(["allow", "ask", "deny"]).describe("Whether the call runs, waits for an approval or is refused."),
  when: when
    .optional()
    .describe(
      "The arguments for which the rule holds. Each dotted path has a value, a text with `*`, or a list of those.",
    ),
  locked: z
    .boolean()
    .optional()
    .describe("The rule is tried before any channel's or agent's, and no grant covers its calls."),
  private: z.boolean().optional().describe("The tool's results are private, so outward calls in that thread then ask."),
  outward: z
    .boolean()
    .optional()
    .describe("Whether the tool can carry data out. `false` overrides the tool's default."),
  approvers: ids("The people, roles or user groups who may approve. By default the task's starter and the admins."),
  selfApprove: z
    .boolean()
    .optional()
    .describe("With `false`, nobody who took part in the task may approve. Default `true`."),
});

const perMillion = z.number().min(0);

const model = z.strictObject({
  id: text.optional().describe("The model's id at its server. By default its name here."),
  api: z
    .enum(APIS)
    .optional()
    .describe("Chat Completions, Anthropic's Messages or OpenAI's Responses. Default `chat`."),
  provider: text.optional().describe("A Hugging Face inference provider."),
  endpointUrl: text
    .optional()
    .describe(
      "The base of the model's API. With neither this nor `provider`, the top-level endpoint and key are used.",
    ),
  apiKey: text
    .optional()
    .describe("The key for this model, best written as `${env:NAME}`. It goes to no other endpoint."),
  headers: strings.optional().describe("Headers for each request, such as a gateway's key."),
  body: z
    .record(z.string(), z.json())
    .optional()
    .describe(
      "Fields for each request in the API's own spelling, such as `temperature`. They replace the bot's own. A " +
        "request without tools leaves out `tool_choice` and `parallel_tool_calls`.",
    ),
  maxOutputTokens: count
    .optional()
    .describe(
      "The longest reply, reasoning included. By default the server decides. For `anthropic` it is the model's " +
        "ceiling, or 4,096 if the model is not a Claude.",
    ),
  contextTokens: count.optional().describe("The size of this model's context window. By default the top-level value."),
  vision: z
    .boolean()
    .optional()
    .describe("Whether this model reads pictures. By default the top-level value, but `false` for a fallback."),
  timeoutSeconds: z
    .number()
    .positive()
    .max(86_400, "Give up to a day's.")
    .optional()
    .describe("The longest silence before or between words. Default 300; for `chat`, 120 once output has begun."),
  price: z
    .strictObject({
      input: perMillion.describe("The price of input tokens."),
      cachedInput: perMillion.optional().describe("The price of tokens read from a cache. By default `input`."),
      cacheWrite: perMillion
        .optional()
        .describe("The price of tokens written to a cache. By default 1.25 times `input`."),
      output: perMillion.describe("The price of output tokens."),
    })
    .optional()
    .describe("The prices of a million tokens, in any one currency."),
  pricePerMinute: z
    .number()
    .min(0)
    .optional()
    .describe("The price of a minute of speech, for the `transcription` model. It wins over `price`."),
  fallback: text.optional().describe("The name of the model that takes over while this one is down."),
});

/** The limits that a channel can set too. */
const channelLimits = {
  maxSteps: count
    .optional()
    .describe("How many model requests a task makes before it asks whether to go on. Default 25."),
  dailyTokens: z
    .int()
    .min(0)
    .nullable()
    .optional()
    .describe("Tokens a day for the whole bot, or for the channel. By default unlimited."),
  dailyTokensPerUser: z
    .int()
    .min(0)
    .nullable()
    .optional()
    .describe("Tokens a day for each person. By default unlimited."),
  dailyCost: z
    .number()
    .min(0)
    .nullable()
    .optional()
    .describe(
      "Cost a day for the whole bot, or for the channel. Every model that may answer under it needs a `price`. " +
        "By default unlimited.",
    ),
  requestsPerMinute: count
    .optional()
    .describe("Requests a minute from one person. A channel may send twice as many. Default 300."),
  retentionDays: z
    .number()
    .positive()
    .nullable()
    .optional()
    .describe("Days after which an idle thread is removed. By default, and with `null`, threads are kept."),
};

/** The keys that the top level and a channel share. */
const behaviour = {
  model: text.optional().describe("A name from `models`, or a model's id. Default `openai/gpt-oss-120b`."),
  vision: z.boolean().optional().describe("Whether pictures are sent to the model. Default `false`."),
  contextTokens: count
    .optional()
    .describe("The size of the model's context window. Threads are shortened to fit it. Default 128000."),
  toolLines: z
    .enum(["brief", "full", "none"])
    .optional()
    .describe(
      "Whether tool calls are shown in plain words, with up to 1,000 characters of their arguments, or only " +
        "when a write's outcome is unknown. Default `brief`.",
    ),
  followUps: z
    .enum(["participants", "everyone", "mention"])
    .optional()
    .describe(
      "Who can follow up in a thread without a mention: those who have addressed the bot there, anyone " +
        "admitted, or nobody. Default `participants`.",
    ),
  language: text
    .optional()
    .describe(
      "The language of the bot's own words: `en`, `de`, `fr`, `es`, `pt`, `ja`, `zh`, or one in `languages/`. A " +
        "region may follow, as in `de-CH`. Default `en`.",
    ),
  tools: z
    .array(rule)
    .optional()
    .describe("Rules that say whether a tool call runs, asks or is refused. The first that fits decides."),
};

const namedAgent = z.strictObject({
  prompt: z.string().optional().describe("Replaces the default prompt and `AGENTS.md`."),
  model: text.optional().describe("A name from `models`, or a model's id. By default the top-level model."),
  servers: z
    .array(text)
    .optional()
    .describe(
      "The names of the only servers that the agent can reach, also through a search, script or playbook. By " +
        "default all.",
    ),
  ownTools: z
    .boolean()
    .optional()
    .describe("With `false`, the agent has no tools from `tools/` or from your plug-ins. Default `true`."),
  tools: z.array(rule).optional().describe("Rules that come after a channel's and before the top-level ones."),
});

const channelSettings = z.strictObject({
  ...behaviour,
  agent: agentName,
  prompt: z.string().optional().describe("Text that is added to the agent's prompt."),
  limits: z
    .strictObject(channelLimits)
    .optional()
    .describe("Limits for this channel: any of `limits` but `concurrentRuns` and `workspaceMegabytes`."),
});

const input = z.object({
  id: text.describe("The input's name. `${input:my-key}` reads the variable `MY_KEY`."),
  description: z.string().optional().describe("A note for whoever reads the file."),
  password: z.boolean().optional().describe("Whether to mask its value."),
  default: z.string().optional().describe("Used when the variable is not set."),
});

const plugin = z.strictObject(
  {
    use: text.describe("A file, from the agent's folder, or the name of an npm package that is installed there."),
    options: z.record(z.string(), z.json()).optional().describe("What the plug-in gets as `host.options`."),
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
    builtin: z.enum(Object.keys(all)).optional().describe("Switches on a server that comes with the bot."),
    ...(Object.assign({}, ...Object.values(all).map(keysOfServer)) as object),
  });
  return {
    servers: z
      .union([z.array(entry), z.record(z.string(), entry)], { error: "Write a list of servers in [ ]." })
      .optional()
      .describe(`Tool servers, as a list or by name. They replace the default list, which is ${defaults.join(", ")}.`),
    mcpServers: z
      .record(z.string(), entry)
      .optional()
      .describe("The same as `servers` by name, as other MCP clients write it."),
  };
}

/** The top-level keys, apart from `serverKeys` and those of the built-in plug-ins. */
export const agentKeys = z.object({
  $schema: z.string().optional().describe("Where editors find this schema."),
  ...behaviour,
  provider: text.optional().describe("A Hugging Face inference provider. Default `auto`."),
  endpointUrl: text.optional().describe("The base of an OpenAI-compatible API. It wins over `provider`."),
  apiKey: text.optional().describe("The model's key, best written as `${env:NAME}`."),
  models: z.record(text, model).optional().describe("Models by name, each with its own server and settings."),
  embeddings: text
    .optional()
    .describe("The name of a model in `models` that serves `/embeddings`. Documents are then found by meaning too."),
  transcription: text
    .optional()
    .describe("The name of a model in `models` that turns voice messages and recordings into text."),
  exit: z
    .enum(["first-reply", "two-replies"])
    .optional()
    .describe(
      "With `two-replies`, a model that answers after using tools is asked once more whether it is done, which " +
        "costs one request a task. Default `first-reply`.",
    ),
  plugins: z.array(plugin).optional().describe("Your own plug-ins, and those from npm."),
  inputs: z
    .array(input)
    .optional()
    .describe("Declares the values of `${input:ID}`. They are read from the environment, and never asked for."),
  access: z
    .strictObject({
      users: ids("Admits only these people, Discord roles or Slack user groups. A listed guest is admitted."),
      channels: ids("Admits requests only in these channels. DMs then need `users`."),
      guilds: ids(
        "Admits requests only in these Discord servers. An app that anyone may invite admits nobody without it.",
      ),
      admins: ids(
        "Who may decide in anyone's task, manage automation, playbooks and shared sign-ins, and open the console. " +
          "They must be admitted too.",
      ),
      blocked: ids(
        "People, bots, Discord roles or Slack user groups that are never heard, whatever another list says.",
      ),
      guests: z
        .boolean()
        .optional()
        .describe(
          "Also admits Slack's guests, and people from other organisations or other workspaces of an Enterprise " +
            "Grid. Default `false`.",
        ),
    })
    .optional()
    .describe("Who may use the bot. Every list that is not empty must match."),
  limits: z
    .strictObject({
      ...channelLimits,
      concurrentRuns: count.optional().describe("How many threads one process works on at once. Default 250."),
      workspaceMegabytes: count
        .optional()
        .describe("The quota of each workspace. Default 2048, or half of a smaller disk."),
    })
    .optional()
    .describe("Budgets, rates and retention."),
  mentions: z
    .enum(["people", "none"])
    .optional()
    .describe("Whether the model may notify people by tagging them. Default `people`."),
  agents: z
    .record(text, namedAgent)
    .optional()
    .describe("Agents by name, which a channel, schedule, webhook or watch can choose."),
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
