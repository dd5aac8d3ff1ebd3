import type { ToolRule } from "../agent/rules.ts";

export type FollowUps = "participants" | "everyone" | "mention";

export interface ModelSettings {
  id: string;
  /** Exactly one of `provider` and `endpointUrl` is set. */
  provider?: string;
  endpointUrl?: string;
  /** The key that this host may see: `HF_TOKEN` only for Hugging Face's. */
  apiKey?: string;
}

export type OAuthSettings =
  | { mode: "user" | "shared"; clientId?: string; clientSecret?: string; clientMetadataUrl?: string; scope?: string }
  | { mode: "client"; clientId: string; clientSecret?: string; privateKey?: string; algorithm?: string; scope?: string }
  /** Cross-app access: an identity provider's ID token is exchanged for the server's. */
  | {
      mode: "exchange";
      clientId: string;
      clientSecret?: string;
      scope?: string;
      idp: { tokenUrl: string; clientId: string; clientSecret?: string; idToken: string };
    };

/** Everything is expanded but `${workspace}`, which may stand in `args`, `env` and `cwd`. */
export type ServerSettings = {
  /** Unique, and free of "/" and "*". */
  name: string;
  scope: "shared" | "channel" | "thread";
  /** Absent means all. */
  allowedTools?: string[];
} & (
  | { type: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd?: string }
  /** `http` falls back to SSE. */
  | { type: "http" | "sse"; url: string; headers: Record<string, string>; oauth?: OAuthSettings }
  | { type: "files" }
  | { type: "browser"; allowHosts: string[]; executablePath?: string }
);

export interface Access {
  users: string[];
  channels: string[];
  guilds: string[];
  admins: string[];
  guests: boolean;
}

export interface Limits {
  maxSteps: number;
  dailyTokens: number | null;
  dailyTokensPerUser: number | null;
  /** For one person; a channel may send twice as many. */
  requestsPerMinute: number;
  concurrentRuns: number;
  retentionDays: number | null;
}

interface ChannelSettings {
  model?: string;
  vision?: boolean;
  contextTokens?: number;
  prompt?: string;
  tools?: ToolRule[];
  limits?: Partial<Omit<Limits, "concurrentRuns">>;
  followUps?: FollowUps;
}

export interface ScheduleSettings {
  name: string;
  cron: string;
  timezone: string;
  place: Place;
  prompt: string;
}

export interface WebhookSettings {
  name: string;
  secret: string;
  place: Place;
  prompt: string;
  /** A dotted path into the payload. Deliveries with the same value there share a thread. */
  threadKey?: string;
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

/** `agent.json`, the prompt file and the environment: checked, merged and with defaults filled in. */
export interface Settings {
  /** Absent for the built-in agent. Paths are absolute. */
  folder?: string;
  /** From `AGENTS.md` or `PROMPT.md`. It replaces the default prompt. */
  prompt?: string;
  model: ModelSettings;
  vision: boolean;
  contextTokens: number;
  exit: "first-reply" | "two-replies";
  followUps: FollowUps;
  servers: ServerSettings[];
  tools: ToolRule[];
  access: Access;
  limits: Limits;
  channels: Record<string, ChannelSettings>;
  schedules: ScheduleSettings[];
  webhooks: WebhookSettings[];
  slack?: SlackSettings;
  discord?: DiscordSettings;
  dataDir: string;
  databaseUrl?: string;
  http: { host: string; port: number; publicUrl?: string; metricsToken?: string };
  secretKey?: string;
  logLevel: string;
  /** Every secret value above, for masking. */
  secrets: string[];
}

/** Those at the top, and every channel's. */
export const allRules = (settings: Settings): ToolRule[] =>
  [settings, ...Object.values(settings.channels)].flatMap(({ tools = [] }) => tools);
