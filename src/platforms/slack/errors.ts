import { WebAPIPlatformError, WebAPIRateLimitedError, WebAPIRequestError } from "@slack/web-api";
import { SendError } from "../../bot/platform.ts";
import { explain, ThreadlingError } from "../../util/errors.ts";
import { SECOND } from "../../util/limits.ts";
import { neverConnected } from "../common/failures.ts";
import { type Method, scopeRemedy } from "./scopes.ts";

export const TOKENS = {
  bot: {
    name: "SLACK_BOT_TOKEN",
    remedy: "Set it to the Bot User OAuth Token (xoxb-…) under OAuth & Permissions at https://api.slack.com/apps.",
  },
  app: {
    name: "SLACK_APP_TOKEN",
    remedy:
      "Set it to an app-level token (xapp-…) with connections:write, under Basic Information at https://api.slack.com/apps.",
  },
} as const;

type TokenKind = keyof typeof TOKENS;

/** Slack does not take a token. Trying again soon will not help. */
export class TokenError extends SendError {
  constructor(kind: TokenKind, problem: string) {
    super("unavailable", `${TOKENS[kind].name} ${problem}.`, TOKENS[kind].remedy);
  }
}

/** Slack itself accepts a user token or an app-level token for some calls, so the kind is checked here. */
export function checkKind(kind: TokenKind, token: string): void {
  if (/[^!-~]/.test(token)) throw new TokenError(kind, "holds characters that no token has");
  const [found] = token.match(/xapp-|xoxb-|xoxp-/) ?? [];
  if (found === "xoxp-") throw new TokenError(kind, "holds a user token");
  if (found === (kind === "bot" ? "xapp-" : "xoxb-")) {
    throw new TokenError(kind, `holds ${kind === "bot" ? "an app-level" : "a bot"} token: the two may be swapped`);
  }
}

const BAD_TOKEN = /^(not_authed|invalid_auth|account_inactive|token_(revoked|expired)|not_allowed_token_type)$/;
const MESSAGE_GONE = /^(message_not_found|cant_update_message|edit_window_closed|file_not_found|file_deleted)$/;
const PLACE_GONE =
  /^(channel_not_found|(user_)?not_in_channel|is_archived|channel_is_archived|thread_(not_found|locked)|cannot_reply_to_message|messages_tab_disabled|restricted_action\w*|ekm_access_denied)$/;
const PASSING = /^(service_unavailable|org_login_required|team_added_to_org|accesslimited)$/;
/** Slack says that part of such a call may have succeeded. */
const UNCERTAIN = /^(internal_error|fatal_error|request_timeout)$/;
const NETWORK_REMEDY = "Check the network, SLACK_API_URL and https://slack-status.com.";

export const rateLimited = (method: Method, ms: number): SendError =>
  new SendError("rate-limit", `Slack is limiting ${method}.`, "Try again shortly.", ms);

function fromReply(
  method: Method,
  { error: code, needed }: { error: string; needed?: string },
): ThreadlingError | undefined {
  const kind = method === "apps.connections.open" ? "app" : "bot";
  const message = `Slack refused ${method} (${code}).`;
  if (BAD_TOKEN.test(code) || (kind === "app" && code === "missing_scope")) {
    return new TokenError(kind, `was refused by Slack (${code})`);
  }
  if (code === "missing_scope") {
    // A reply waits for the scope to be added; nothing else may hold up a thread.
    const outcome = method.startsWith("chat.") ? "unavailable" : "refused";
    return new SendError(outcome, message, scopeRemedy(needed ?? "the scopes that `threadling doctor` names"));
  }
  if (/^(rate_?limited|message_limit_exceeded)$/.test(code)) return rateLimited(method, 5 * SECOND);
  if (MESSAGE_GONE.test(code)) return new SendError("message-gone", message);
  if (PLACE_GONE.test(code)) return new SendError("place-gone", message, "Invite the bot to a channel that is open.");
  if (PASSING.test(code)) return new SendError("unavailable", message, NETWORK_REMEDY);
  // For a reply that is not JSON, such as a proxy's page, the SDK gives the whole body as the code.
  if (UNCERTAIN.test(code) || !/^\w{1,80}$/.test(code)) return undefined;
  return new SendError("refused", message);
}

/** A `SendError` where it is certain that nothing happened, and otherwise a plain `ThreadlingError`. */
export function translate(method: Method, error: unknown): ThreadlingError {
  if (error instanceof ThreadlingError) return error;
  if (error instanceof WebAPIRateLimitedError) return rateLimited(method, Math.max(error.retryAfter, 1) * SECOND);
  if (error instanceof WebAPIPlatformError) {
    const uncertain = `Slack failed to answer ${method}.`;
    return fromReply(method, error.data) ?? new ThreadlingError("slack-failed", uncertain, NETWORK_REMEDY);
  }
  // The message of a failed request may quote its headers.
  const failed = error instanceof WebAPIRequestError ? error.original : undefined;
  const why = (failed?.cause as NodeJS.ErrnoException | undefined)?.code ?? failed?.name ?? explain(error);
  if (neverConnected(why)) return new SendError("unavailable", `Slack cannot be reached (${why}).`, NETWORK_REMEDY);
  return new ThreadlingError("slack-failed", `Slack failed to answer ${method} (${why}).`, NETWORK_REMEDY);
}
