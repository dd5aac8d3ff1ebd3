// Slack's Web API. Each failure becomes an error that says whether the call may have had an effect.

import { setTimeout as sleep } from "node:timers/promises";
import {
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { type IsWaking, refuseIfWaking } from "../../bot/freeze.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import { SendError } from "../../port/platform.ts";
import { ServiceClock } from "../common/clock.ts";
import { isRefusal, neverConnected, READ_RETRY_DELAYS, withPlatformCode } from "../common/failures.ts";
import { PLATFORM } from "../common/phrases.ts";
import { lightFetch } from "./light-fetch.ts";
import { SLACK } from "./phrases.ts";
import type { Method } from "./scopes.ts";

export const CALL_MS = 15 * SECOND;
/** Longer than the minute over which Slack counts calls. */
const RATE_LIMIT_WAIT_MS = 90 * SECOND;
const LOOKUP_METHOD = /^conversations\.(history|info|members|open|replies)$|^users\.(info|list|conversations)$/;
const CHANGES_THREAD = /^chat\.(postMessage|update|delete)$|^files\.(complete|delete)|setStatus$/;

type At<T, Path> = Path extends `${infer Head}.${infer Rest}` ? At<T[Head & keyof T], Rest> : T[Path & keyof T];
type Args<M> = At<WebClient, M> extends (args: infer A) => unknown ? NonNullable<A> : never;
type Result<M> = At<WebClient, M> extends (args: never) => Promise<infer R> ? R : never;
type Paged =
  "conversations.history" | "conversations.replies" | "conversations.members" | "users.conversations" | "users.list";

/** Who the bot is. */
export interface Self {
  user: string;
  bot: string;
  name: string;
  team: string;
  teamName: string;
  /** The workspace's address, ending in a slash. */
  url: string;
  /** The token's scopes. Absent when Slack did not list them. */
  scopes?: string[];
}

const ignore = (): void => {};

/** The SDK's log lines may hold message text. Nothing is lost, as every fault is also thrown. */
export const silent: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

/** By default the SDK repeats a post whose reply was lost, and pauses every method after one 429. */
export const clientOptions = (apiUrl: string | undefined): WebClientOptions => ({
  slackApiUrl: apiUrl,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  timeout: CALL_MS,
  logger: silent,
});

/** Every rejection is a `ThreadlingError`, and a `SendError` if the call is known to have had no effect. */
export class Api {
  readonly token: string;
  readonly url: string | undefined;
  /** Why Slack refused the token, until a call succeeds again. */
  refusal: TokenError | undefined;
  readonly clock = new ServiceClock();
  readonly #client: WebClient;
  readonly #pausedUntil = new LRUCache<string, number>({ max: 1000 });
  readonly #isWaking?: IsWaking;
  #self: Promise<Self> | undefined;

  constructor(token: string, url: string | undefined, isWaking?: IsWaking) {
    this.token = token;
    this.#isWaking = isWaking;
    this.url = url;
    this.#client = new WebClient(token, {
      ...clientOptions(url),
      fetch: async (address, init) => {
        const response = await lightFetch(address, init);
        this.clock.set(response.headers);
        return response;
      },
    });
  }

  /** Slack's time or, until Slack has answered, this machine's. */
  now(): number {
    return this.clock.now() ?? Date.now();
  }

  /**
   * Makes one attempt. After a 429, calls of that method (or posts to that channel) fail at once until `Retry-After`
   * has passed.
   */
  async call<M extends Method>(method: M, args: Args<M>): Promise<Result<M>> {
    checkTokenKind(kindFor(method), this.token);
    if (CHANGES_THREAD.test(method)) refuseIfWaking(this.#isWaking);
    const fields = args as Record<string, unknown>;
    const bucket = method === "chat.postMessage" ? `${method}:${fields.channel}` : method;
    const pause = Math.ceil((this.#pausedUntil.get(bucket) ?? 0) - performance.now());
    if (pause > 0) throw rateLimited(method, pause);
    try {
      const result = await this.#client.apiCall(method, fields);
      this.refusal = undefined;
      return result as Result<M>;
    } catch (cause) {
      const error = translate(method, cause);
      if (error instanceof TokenError) this.refusal = error;
      if (error instanceof SendError && error.retryAfterMs)
        this.#pausedUntil.set(bucket, performance.now() + error.retryAfterMs);
      throw error;
    }
  }

  /** Waits out rate limits, for calls that the outbox does not retry. A lookup is also repeated after a fault. */
  async patiently<M extends Method>(method: M, args: Args<M>): Promise<Result<M>> {
    const deadline = performance.now() + RATE_LIMIT_WAIT_MS;
    const delays = LOOKUP_METHOD.test(method) ? [...READ_RETRY_DELAYS] : [];
    for (;;) {
      try {
        return await this.call(method, args);
      } catch (error) {
        if (isRefusal(error) || error instanceof TokenError) throw error;
        const wait = (error instanceof SendError && error.retryAfterMs) || delays.shift();
        if (!wait || performance.now() + wait > deadline) throw error;
        await sleep(wait, undefined, { ref: false });
      }
    }
  }

  async *pages<M extends Paged>(method: M, args: Args<M>): AsyncGenerator<Result<M>> {
    let cursor: string | undefined;
    do {
      const page = await this.patiently(method, { limit: 999, ...args, cursor });
      yield page;
      cursor = (page as Result<Paged>).response_metadata?.next_cursor;
    } while (cursor);
  }

  /** The bot's identity. A successful result is cached. */
  self(): Promise<Self> {
    this.#self ??= this.identify().catch((error) => {
      this.#self = undefined;
      throw error;
    });
    return this.#self;
  }

  /** Looks up the bot's identity without the cache, which shows whether the token still works. */
  async identify(): Promise<Self> {
    const found = await this.call("auth.test", {});
    const { user_id, bot_id, user = "", team_id = "", team = "", url = "https://slack.com/" } = found;
    if (!user_id || !bot_id) throw new TokenError("bot", "is not a bot's token");
    return {
      user: user_id,
      bot: bot_id,
      name: user,
      team: team_id,
      teamName: team,
      url,
      scopes: found.response_metadata?.scopes,
    };
  }
}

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

const kindFor = (method: Method): TokenKind => (method === "apps.connections.open" ? "app" : "bot");

/** Slack refuses a token. Trying again soon will not help. */
export class TokenError extends SendError {
  constructor(kind: TokenKind, problem: string) {
    super("unavailable", `${TOKENS[kind].name} ${problem}.`, TOKENS[kind].remedy);
  }
}

/** Slack itself accepts a user token or an app-level token for some calls, so the kind is checked here. */
export function checkTokenKind(kind: TokenKind, token: string): void {
  if (/[^!-~]/.test(token)) throw new TokenError(kind, "holds characters that no token has");
  const [found] = token.match(/xapp-|xoxb-|xoxp-/) ?? [];
  if (found === "xoxp-") throw new TokenError(kind, "holds a user token");
  if (found === (kind === "bot" ? "xapp-" : "xoxb-")) {
    throw new TokenError(kind, `holds ${kind === "bot" ? "an app-level" : "a bot"} token: the two may be swapped`);
  }
}

const BAD_TOKEN = /^(not_authed|invalid_auth|account_inactive|token_(revoked|expired)|not_allowed_token_type)$/;
const MESSAGE_GONE = /^(message_not_found|cant_update_message|edit_window_closed|file_not_found|file_deleted)$/;
const THREAD_GONE = /^(thread_(not_found|locked)|cannot_reply_to_message|restricted_action_thread_locked)$/;
const PLACE_GONE =
  /^(channel_not_found|(user_)?not_in_channel|is_archived|channel_is_archived|messages_tab_disabled|restricted_action\w*|ekm_access_denied)$/;
const TEMPORARY = /^(service_unavailable|org_login_required|team_added_to_org|accesslimited)$/;
/** After these errors, Slack says, part of the call may have succeeded. */
const UNCERTAIN = /^(internal_error|fatal_error|request_timeout)$/;
const NETWORK_REMEDY = SLACK.checkNetwork();

const rateLimited = (method: Method, ms: number): SendError =>
  new SendError("rate-limit", SLACK.limiting({ method }), PLATFORM.shortly(), ms);

function fromReply(
  method: Method,
  { error: code, needed }: { error: string; needed?: string },
): ThreadlingError | undefined {
  const kind = kindFor(method);
  const message = SLACK.refused({ method, code });
  if (BAD_TOKEN.test(code) || (kind === "app" && code === "missing_scope")) {
    return new TokenError(kind, `was refused by Slack (${code})`);
  }
  if (code === "missing_scope") {
    // A message is kept and retried until the scope is added. Anything else is dropped, so that the thread goes on.
    const outcome = method.startsWith("chat.") ? "unavailable" : "refused";
    return new SendError(
      outcome,
      message,
      SLACK.addScopes({ scopes: needed ?? "the scopes that `threadling doctor` names" }),
    );
  }
  if (/^(rate_?limited|message_limit_exceeded)$/.test(code)) return rateLimited(method, 5 * SECOND);
  if (MESSAGE_GONE.test(code)) return new SendError("message-gone", message);
  if (THREAD_GONE.test(code)) return SendError.threadGone(message);
  if (PLACE_GONE.test(code)) return new SendError("place-gone", message, SLACK.invite());
  if (TEMPORARY.test(code)) return new SendError("unavailable", message, NETWORK_REMEDY);
  // For a reply that is not JSON, such as a proxy's page, the SDK gives the whole body as the code.
  if (UNCERTAIN.test(code) || !/^\w{1,80}$/.test(code)) return undefined;
  return new SendError("refused", message);
}

/** A `SendError` where it is certain that nothing happened, and otherwise a plain `ThreadlingError`. */
export function translate(method: Method, error: unknown): ThreadlingError {
  if (error instanceof ThreadlingError) return error;
  if (error instanceof WebAPIRateLimitedError) return rateLimited(method, Math.max(error.retryAfter, 1) * SECOND);
  if (error instanceof WebAPIPlatformError) {
    const known = fromReply(method, error.data);
    if (known) return withPlatformCode(known, error.data.error);
    return new ThreadlingError("slack-failed", SLACK.noAnswer({ method }), NETWORK_REMEDY);
  }
  // The message of a failed request may quote its headers.
  const failed = error instanceof WebAPIRequestError ? error.original : undefined;
  const { code } = Object(failed?.cause ?? failed);
  const why = typeof code === "string" ? code : (failed?.name ?? explain(error));
  if (neverConnected(why)) return new SendError("unavailable", SLACK.unreachable({ reason: why }), NETWORK_REMEDY);
  return new ThreadlingError("slack-failed", SLACK.noAnswer({ method: `${method} (${why})` }), NETWORK_REMEDY);
}
