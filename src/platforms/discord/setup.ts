import type { Check } from "../../core/check.ts";
import { explain } from "../../core/errors.ts";
import { SECOND } from "../../core/limits.ts";
import type { Access, DiscordSettings } from "../../core/settings.ts";
import { INTENT_OFF, REACH_DISCORD, TOKEN_REFUSED } from "./faults.ts";

/** Each permission that the adapter needs, with its bit. */
const PERMISSIONS = Object.entries({
  "View Channels": 1n << 10n,
  "Send Messages": 1n << 11n,
  "Attach Files": 1n << 15n,
  "Read Message History": 1n << 16n,
  "Create Public Threads": 1n << 35n,
  "Send Messages in Threads": 1n << 38n,
});
const ADMINISTRATOR = 1n << 3n;
/** Message Content, as granted to a reviewed app and to a small one. */
const MESSAGE_CONTENT_FLAGS = (1 << 18) | (1 << 19);
const ID = /^\d{17,20}$/;

interface Application {
  id: string;
  name: string;
  flags?: number;
  bot_public: boolean;
  interactions_endpoint_url?: string | null;
}

interface Guild {
  id: string;
  name: string;
  permissions?: string;
}

export function discordInviteLink(applicationId: string): string {
  const permissions = PERMISSIONS.reduce((all, [, bit]) => all | bit, 0n);
  const query = { client_id: applicationId, scope: "bot applications.commands", permissions: String(permissions) };
  return `https://discord.com/oauth2/authorize?${new URLSearchParams(query)}`;
}

/** People also paste a token as the header spells it. */
export const bareToken = (token: string): string => token.trim().replace(/^Bot\s+/i, "");

/** A bot token opens with the bot's id, which is also its application's. */
export function applicationIdOf(token: string): string | undefined {
  const [first = "", ...rest] = bareToken(token).split(".");
  const id = Buffer.from(first, "base64url").toString();
  return rest.length === 2 && ID.test(id) ? id : undefined;
}

/** Finds what would leave the bot silent. It spends none of the day's gateway logins. */
export async function checkDiscord(settings: DiscordSettings, access: Access): Promise<Check[]> {
  try {
    const application = await get<Application>(settings, "/applications/@me");
    const guilds = await get<Guild[]>(settings, "/users/@me/guilds");
    return [
      ok("Discord token", `It belongs to ${application.name}.`),
      ...checkApplication(application, access),
      ...checkGuilds(guilds, access, discordInviteLink(application.id)),
    ];
  } catch (error) {
    if (error !== TOKEN_REFUSED) {
      return [
        fault("Discord", `Discord cannot be reached: ${explain((error as Error).cause ?? error)}.`, REACH_DISCORD),
      ];
    }
    const hint = applicationIdOf(settings.token) ? "" : " It looks like another value, such as the client secret.";
    return [fault("Discord token", TOKEN_REFUSED.message + hint, TOKEN_REFUSED.remedy)];
  }
}

function* checkApplication(application: Application, access: Access): Generator<Check> {
  yield (application.flags ?? 0) & MESSAGE_CONTENT_FLAGS
    ? ok("Discord intent", "Message Content is on.")
    : fault("Discord intent", INTENT_OFF.message, INTENT_OFF.remedy);
  if (!application.bot_public) yield ok("Discord invites", "Only the app's owner can invite the bot.");
  else if (access.guilds.length > 0) yield ok("Discord invites", "Only the servers in access.guilds are admitted.");
  else {
    yield fault(
      "Discord invites",
      "Anyone may invite this bot to a server, so it admits nobody.",
      "In the Developer Portal, set Installation > Install Link to None and turn off Bot > Public Bot; " +
        "or list your servers in access.guilds.",
    );
  }
  if (application.interactions_endpoint_url) {
    yield fault(
      "Discord buttons",
      "Discord sends clicks and slash commands to an Interactions Endpoint URL, not to the bot.",
      "In the Developer Portal, clear that field under General Information.",
    );
  }
}

function* checkGuilds(guilds: Guild[], access: Access, invite: string): Generator<Check> {
  const served = guilds.filter(({ id }) => access.guilds.length === 0 || access.guilds.includes(id));
  if (served.length === 0) {
    const detail =
      guilds.length > 0 ? "The bot is in none of the servers in access.guilds." : "The bot is in no server.";
    yield fault("Discord servers", detail, `Invite it: ${invite}`);
  }
  for (const { name, permissions } of served) {
    const held = BigInt(permissions ?? ADMINISTRATOR);
    const missing = PERMISSIONS.filter(([, bit]) => !(held & (bit | ADMINISTRATOR))).map(([permission]) => permission);
    yield missing.length === 0
      ? ok("Discord permissions", `The bot is in ${name} and lacks none.`)
      : fault(
          "Discord permissions",
          `In ${name} the bot lacks ${missing.join(", ")}.`,
          `Add them to its role, or invite it again: ${invite}`,
        );
  }
}

async function get<T>({ token, apiUrl = "https://discord.com/api" }: DiscordSettings, path: string): Promise<T> {
  // `fetch` would quote a token that cannot be a header in its error.
  if (!/^[!-~]+$/.test(bareToken(token))) throw TOKEN_REFUSED;
  const response = await fetch(`${apiUrl.replace(/\/+$/, "")}/v10${path}`, {
    headers: { authorization: `Bot ${bareToken(token)}`, "user-agent": "DiscordBot (threadling, 1)" },
    signal: AbortSignal.timeout(15 * SECOND),
  });
  if (response.status === 401) throw TOKEN_REFUSED;
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return (await response.json()) as T;
}

const ok = (name: string, detail: string): Check => ({ name, status: "ok", detail });
const fault = (name: string, detail: string, remedy: string): Check => ({ name, status: "fault", detail, remedy });
