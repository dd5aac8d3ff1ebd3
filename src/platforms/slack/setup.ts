import type { AppsManifestCreateArguments } from "@slack/web-api";
import type { SlackSettings } from "../../config/settings.ts";
import { type Check, fault, faultFrom, ok, warning } from "../../lib/check.ts";
import { hasCode } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { Api, type Self, TOKENS } from "./api.ts";
import { isRationed, RATION } from "./channel-reader.ts";
import { COMMAND, EVENTS, EVENTS_PATH, SCOPES, scopeRemedy } from "./scopes.ts";

type Manifest = AppsManifestCreateArguments["manifest"];
type BotScopes = NonNullable<NonNullable<Manifest["oauth_config"]>["scopes"]>["bot"];

const DESCRIPTION = "An agent that does tasks with your team's tools. Mention it, and it answers in a thread.";
/** The scopes without which the bot still answers, each with the feature that is lost. */
const OPTIONAL_SCOPES: Record<string, string> = {
  "assistant:write": "it shows no status indicator",
  "im:write": "chat__post cannot write to a person",
  "reactions:read": "thumbs are not kept as feedback (that also takes the events reaction_added and reaction_removed)",
  "usergroups:read": "it cannot read user groups",
};

/**
 * The app's manifest: for Socket Mode or, with `publicUrl`, for HTTP. Guests cannot use an agent app, so `guests` omits
 * that.
 */
export function slackManifest(options: { name?: string; publicUrl?: string; guests?: boolean } = {}): Manifest {
  const name = clip(oneLine(options.name ?? ""), 35) || "Threadling";
  const handle =
    name
      .toLowerCase()
      .match(/[a-z0-9_.]+/g)
      ?.join("-") ?? "threadling";
  const url = options.publicUrl && options.publicUrl.replace(/\/$/, "") + EVENTS_PATH;
  const requestUrl = url ? { request_url: url } : {};
  const command = { command: COMMAND, description: "Help, tools, usage and more", usage_hint: "help" };
  return {
    display_information: { name, description: DESCRIPTION },
    features: {
      bot_user: { display_name: handle, always_online: true },
      ...(!options.guests && { agent_view: { agent_description: DESCRIPTION } }),
      app_home: { home_tab_enabled: true, messages_tab_enabled: true, messages_tab_read_only_enabled: false },
      slash_commands: [{ ...command, should_escape: false, ...(url && { url }) }],
    },
    oauth_config: { scopes: { bot: SCOPES as BotScopes } },
    settings: {
      socket_mode_enabled: !url,
      token_rotation_enabled: false,
      interactivity: { is_enabled: true, ...requestUrl },
      event_subscriptions: { bot_events: Object.keys(EVENTS) as (keyof typeof EVENTS)[], ...requestUrl },
    },
  };
}

export const slackCreateLink = (manifest: Manifest): string =>
  `https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(JSON.stringify(manifest)).replaceAll("'", "%27")}`;

const COPY_AGAIN = "Copy the token again, with nothing around it.";

function checkScopes({ scopes }: Self): Check {
  const name = "Slack scopes";
  if (!scopes) return warning(name, "Slack did not list the token's scopes.");
  const missing = SCOPES.filter((scope) => !scopes.includes(scope));
  if (!missing.length) return ok(name, "The app has every scope that it needs.");
  const finding = missing.every((scope) => scope in OPTIONAL_SCOPES) ? warning : fault;
  const losses = missing.flatMap((scope) =>
    OPTIONAL_SCOPES[scope] ? ` Without ${scope}, ${OPTIONAL_SCOPES[scope]}.` : [],
  );
  return finding(name, `The app lacks ${missing.join(", ")}.${losses.join("")}`, scopeRemedy(missing.join(", ")));
}

const PROBED_CHANNELS = 3;

/** Detects Slack's limit on history, which shows only as a short page, or as a 429 on the second call. */
async function checkHistoryLimit(bot: Api): Promise<Check[]> {
  const limited = warning(
    "Slack history",
    `Slack seems to give this app ${RATION} messages a minute, as it does to apps that are distributed outside its Marketplace. Searches will be partial, and reading a thread or catching up slow.`,
    "Create an app in your own workspace from `threadling manifest`, and leave its public distribution off.",
  );
  const args = { types: "public_channel,private_channel", exclude_archived: true };
  const { channels = [] } = await bot.call("users.conversations", args);
  for (const [n, { id: channel = "" }] of channels.slice(0, PROBED_CHANNELS).entries()) {
    try {
      const page = await bot.call("conversations.history", { channel, limit: 2 * RATION });
      if (page.has_more) return isRationed(page) ? [limited] : [];
    } catch (error) {
      return n > 0 && hasCode(error, "rate-limit") ? [limited] : [];
    }
  }
  return [];
}

async function checkBotToken(bot: Api): Promise<Check[]> {
  const name = "Slack bot token";
  try {
    const self = await bot.self();
    return [
      ok(name, `Signed in as @${self.name} in ${self.teamName}.`),
      checkScopes(self),
      ...(await checkHistoryLimit(bot).catch(() => [])),
    ];
  } catch (error) {
    return [faultFrom(name, error, COPY_AGAIN)];
  }
}

/** An app-level token contains its app's id. */
async function isOfAnotherApp(appToken: string, bot: Api): Promise<boolean> {
  const [, app] = appToken.match(/^xapp-\d+-(A[A-Z0-9]+)-/) ?? [];
  const info = await bot.call("bots.info", { bot: (await bot.self()).bot });
  return Boolean(app && info.bot?.app_id && app !== info.bot.app_id);
}

async function checkAppToken(appToken: string, apiUrl: string | undefined, bot: Api | undefined): Promise<Check> {
  const name = "Slack app token";
  try {
    // This only asks for an address, so a running bot loses no event.
    await new Api(appToken, apiUrl).call("apps.connections.open", {});
  } catch (error) {
    return faultFrom(name, error, COPY_AGAIN);
  }
  if (bot && (await isOfAnotherApp(appToken, bot).catch(() => false))) {
    const detail = `${TOKENS.app.name} and ${TOKENS.bot.name} belong to different apps.`;
    return fault(name, detail, "Copy both from the same app at https://api.slack.com/apps.");
  }
  return ok(name, "It can open Socket Mode connections.");
}

/** No API call can test a signing secret, so only its shape is checked. */
function checkSigningSecret(secret: string): Check {
  const name = "Slack signing secret";
  if (/^[0-9a-f]{32}$/.test(secret)) return ok(name, `Events are taken at ${EVENTS_PATH}.`);
  return (/^(xox|xapp-)/.test(secret) ? fault : warning)(
    name,
    "SLACK_SIGNING_SECRET does not look like a signing secret, which is 32 hexadecimal digits.",
    "Copy the Signing Secret under Basic Information at https://api.slack.com/apps.",
  );
}

/** Checks the tokens that are set. It opens no socket and never rejects. */
export async function checkSlack({ botToken, appToken, signingSecret, apiUrl }: SlackSettings): Promise<Check[]> {
  const bot = botToken ? new Api(botToken, apiUrl) : undefined;
  const checks = await Promise.all([
    bot ? checkBotToken(bot) : [],
    appToken ? checkAppToken(appToken, apiUrl, bot) : signingSecret ? checkSigningSecret(signingSecret) : [],
  ]);
  return checks.flat();
}
