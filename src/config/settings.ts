import type { ToolRule } from "../agent/rules.ts";
import type { OwnPhrases } from "../lib/language.ts";
import type { Network } from "../lib/network.ts";
import type { ServerEntrySettings } from "../mcp/settings.ts";
import type { Catalog } from "../models/settings.ts";
import type { Access } from "../port/host.ts";

type FollowUps = "participants" | "everyone" | "mention";
export type ToolLines = "brief" | "full" | "none";

export const defaultAccess = (): Access => ({
  users: [],
  channels: [],
  guilds: [],
  admins: [],
  blocked: [],
  guests: false,
});

export interface Limits {
  maxSteps: number;
  dailyTokens: number | null;
  dailyTokensPerUser: number | null;
  dailyCost: number | null;
  /** For one person; a channel may send twice as many. */
  requestsPerMinute: number;
  concurrentRuns: number;
  workspaceMegabytes?: number;
  retentionDays: number | null;
}

interface NamedAgent {
  prompt?: string;
  model?: string;
  /** The names of the only servers that the agent can use. */
  servers?: string[];
  /** With false, the agent has no tools from `tools/` or from users' plug-ins. */
  ownTools?: boolean;
  tools?: ToolRule[];
}

interface ChannelSettings {
  agent?: string;
  model?: string;
  vision?: boolean;
  contextTokens?: number;
  prompt?: string;
  tools?: ToolRule[];
  limits?: Partial<Omit<Limits, "concurrentRuns" | "workspaceMegabytes">>;
  followUps?: FollowUps;
  language?: string;
  toolLines?: ToolLines;
}

export interface SlackSettings {
  botToken: string;
  /** Socket Mode when set; otherwise events come over HTTP, signed with `signingSecret`. */
  appToken?: string;
  signingSecret?: string;
  apiUrl?: string;
}

export interface DiscordSettings {
  token: string;
  apiUrl?: string;
}

/** What comes from the environment alone: where the bot connects, listens and keeps its data. */
export interface Deployment {
  slack?: SlackSettings;
  discord?: DiscordSettings;
  dataDir: string;
  databaseUrl?: string;
  http: { host: string; port: number; publicUrl?: string; metricsToken?: string };
  network: Network;
  secretKey?: string;
  logLevel: string;
}

/** `agent.json`, the prompt file and the environment: checked, merged and with defaults filled in. */
export interface Settings extends Catalog, Deployment {
  /** Absent for the built-in agent. Paths are absolute. */
  folder?: string;
  /** From `AGENTS.md` or `PROMPT.md`. It replaces the default prompt. */
  prompt?: string;
  exit: "first-reply" | "two-replies";
  followUps: FollowUps;
  /** The tag of the language of the bot's own words. */
  language: string;
  /** From the files in `languages/`. */
  phrases: OwnPhrases;
  toolLines: ToolLines;
  servers: ServerEntrySettings[];
  /** The entries with `"disabled": true`. */
  disabledServers: { name: string; builtin: boolean }[];
  tools: ToolRule[];
  access: Access;
  limits: Limits;
  channels: Record<string, ChannelSettings>;
  agents: Record<string, NamedAgent>;
  mentions: "people" | "none";
  /** The plug-ins that agent.json names. Their options are checked once they are imported. */
  plugins: { use: string; options?: Record<string, unknown> }[];
  /** The checked options of each built-in plug-in, by its name. */
  options: Record<string, unknown>;
  /** See `OptionsContext.botFiles`. */
  botFiles: string[];
  /** What else `.env` sets, for the files in `tools/` and for plug-ins. */
  toolVariables: Record<string, string>;
  /** The values from the environment, which the console never shows, whatever they are called. */
  environment: string[];
  /** Every secret value in the settings, for masking. */
  secrets: string[];
}

/** The defaults that the bot and the library share. */
export const AGENT_DEFAULTS = { vision: false, contextTokens: 128_000, maxSteps: 25 };

/** The top-level tool rules, and every channel's and agent's. */
export const allRules = (settings: Settings): ToolRule[] =>
  [settings, ...Object.values(settings.channels), ...Object.values(settings.agents)].flatMap(({ tools = [] }) => tools);
