import { isIP } from "node:net";
import { MAKE_A_SECRET, SHORTEST_SECRET } from "../lib/report.ts";
import { suggest } from "../lib/suggest.ts";
import { resolvePath } from "../lib/text-file.ts";
import type { Environment } from "./environment.ts";
import { readNetwork } from "./network.ts";
import type { Deployment, DiscordSettings, SlackSettings } from "./settings.ts";

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"];
const BOT_TOKEN = "Copy the Bot User OAuth Token (xoxb-…) from the Slack app's OAuth & Permissions page.";
const APP_TOKEN = "Create an app-level token (xapp-…) on the Slack app's Basic Information page.";

export function readDeployment(env: Environment, cwd: string): Deployment {
  const logLevel = env.get("LOG_LEVEL")?.toLowerCase() ?? "info";
  if (!LOG_LEVELS.includes(logLevel)) env.report("LOG_LEVEL", "is not a level", suggest(logLevel, LOG_LEVELS));
  const secretKey = env.get("SECRET_KEY");
  if (secretKey && secretKey.length < SHORTEST_SECRET) {
    env.report("SECRET_KEY", `is shorter than ${SHORTEST_SECRET} characters`, MAKE_A_SECRET);
  }
  return {
    slack: readSlack(env),
    discord: readDiscord(env),
    ...readStoreSettings(env, cwd),
    http: readHttp(env),
    network: readNetwork(env, cwd),
    secretKey,
    logLevel,
  };
}

export type StoreSettings = Pick<Deployment, "dataDir" | "databaseUrl">;

export const readStoreSettings = (env: Environment, cwd: string): StoreSettings => ({
  dataDir: resolvePath(cwd, env.get("DATA_DIR") ?? "data"),
  databaseUrl: readDatabaseUrl(env),
});

function readSlack(env: Environment): SlackSettings | undefined {
  const botToken = env.token("SLACK_BOT_TOKEN");
  const appToken = env.token("SLACK_APP_TOKEN");
  const signingSecret = env.token("SLACK_SIGNING_SECRET");
  if (!botToken) {
    if (appToken || signingSecret) env.report("SLACK_BOT_TOKEN", "is missing, so Slack is half set up", BOT_TOKEN);
    return undefined;
  }
  if (botToken.startsWith("xapp-") && appToken?.startsWith("xoxb-")) {
    const remedy = "The bot token is the one that starts with xoxb-.";
    env.report("SLACK_BOT_TOKEN", "and SLACK_APP_TOKEN are swapped", remedy);
  } else {
    if (!botToken.startsWith("xoxb-")) env.report("SLACK_BOT_TOKEN", "is not a bot token", BOT_TOKEN);
    if (appToken && !appToken.startsWith("xapp-")) env.report("SLACK_APP_TOKEN", "is not an app token", APP_TOKEN);
  }
  if (!appToken && !signingSecret) {
    const remedy = `${APP_TOKEN} Or set SLACK_SIGNING_SECRET to take events over HTTP.`;
    env.report("SLACK_APP_TOKEN", "is missing, so Slack is half set up", remedy);
  }
  return { botToken, appToken, signingSecret, apiUrl: env.url("SLACK_API_URL")?.replace(/\/*$/, "/") };
}

function readDiscord(env: Environment): DiscordSettings | undefined {
  const token = env.token("DISCORD_TOKEN");
  if (!token) return undefined;
  if (/^(\d+$|xox.-|xapp-|hf_)/.test(token)) {
    env.report("DISCORD_TOKEN", "is not a Discord bot token", "Copy it from the Bot page of the developer portal.");
  }
  return { token, apiUrl: env.url("DISCORD_API_URL")?.replace(/\/+$/, "") };
}

function readDatabaseUrl(env: Environment): string | undefined {
  const url = env.get("DATABASE_URL");
  if (!url) return undefined;
  if (!/^postgres(ql)?:\/\//.test(url)) {
    const remedy = "Write postgres://USER:PASSWORD@HOST/DATABASE, or unset it to keep SQLite in DATA_DIR.";
    env.report("DATABASE_URL", "is not a PostgreSQL address", remedy);
  } else if (!URL.canParse(url.replace("@/", "@socket/"))) {
    env.report("DATABASE_URL", "cannot be read", "Check its port, and percent-encode any / ? or # in the password.");
  }
  // `pg` treats these three modes as verify-full, and prints a long warning unless the URL says verify-full.
  return /[?&]uselibpqcompat=true/.test(url)
    ? url
    : url.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/, "verify-full");
}

function readHttp(env: Environment): Deployment["http"] {
  const host = env.get("HOST")?.replace(/^\[(.*)\]$/, "$1") ?? "127.0.0.1";
  if (!isIP(host) && !/^[\w.-]+$/.test(host)) {
    env.report("HOST", "is not a host name or address", "Give one such as 0.0.0.0. The port goes in PORT.");
  }
  const port = env.get("PORT") ?? "8790";
  if (!/^\d+$/.test(port) || Number(port) > 65_535) env.report("PORT", "is not a port", "Give a number up to 65535.");
  const publicUrl = env.url("PUBLIC_URL")?.replace(/\/+$/, "");
  return { host, port: Number(port), publicUrl, metricsToken: env.token("METRICS_TOKEN") };
}
