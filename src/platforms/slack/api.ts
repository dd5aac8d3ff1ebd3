import { setTimeout as sleep } from "node:timers/promises";
import { type Logger, LogLevel, WebClient, type WebClientOptions } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { type IsWaking, refuseIfWaking } from "../../bot/freeze.ts";
import { SendError } from "../../bot/platform.ts";
import { SECOND } from "../../util/limits.ts";
import { checkKind, rateLimited, TokenError, translate } from "./errors.ts";
import type { Method } from "./scopes.ts";

export const CALL_MS = 15 * SECOND;
/** Longer than the minute over which Slack counts calls. */
const READ_PATIENCE_MS = 90 * SECOND;
const CHANGES_THREAD = /^chat\.(postMessage|update|delete)$|^files\.(complete|delete)|setStatus$/;

type At<T, Path> = Path extends `${infer Head}.${infer Rest}` ? At<T[Head & keyof T], Rest> : T[Path & keyof T];
type Args<M> = At<WebClient, M> extends (args: infer A) => unknown ? NonNullable<A> : never;
type Result<M> = At<WebClient, M> extends (args: never) => Promise<infer R> ? R : never;
type Paged = "conversations.history" | "conversations.replies" | "users.conversations";

/** Who the bot is. */
export interface Self {
  user: string;
  bot: string;
  name: string;
  team: string;
  teamName: string;
  /** Absent when Slack did not list them. */
  scopes?: string[];
}

const ignore = (): void => {};

/** The SDK's own lines may hold message text, and every fault also comes back as an error. */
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

/** The Web API. Every rejection is a `ThreadlingError`, and a `SendError` where nothing happened. */
export class Api {
  readonly token: string;
  readonly url: string | undefined;
  /** Why Slack refused the token, until a call succeeds again. */
  refusal: TokenError | undefined;
  readonly #client: WebClient;
  readonly #pausedUntil = new LRUCache<string, number>({ max: 1000 });
  readonly #isWaking?: IsWaking;
  #self: Promise<Self> | undefined;

  constructor(token: string, url: string | undefined, isWaking?: IsWaking) {
    this.token = token;
    this.#isWaking = isWaking;
    this.url = url;
    this.#client = new WebClient(token, clientOptions(url));
  }

  /** One try. After a 429 the method, or for posts the channel, fails at once until Slack's time has passed. */
  async call<M extends Method>(method: M, args: Args<M>): Promise<Result<M>> {
    if (CHANGES_THREAD.test(method)) refuseIfWaking(this.#isWaking);
    const fields = args as Record<string, unknown>;
    const lane = method === "chat.postMessage" ? `${method}:${fields.channel}` : method;
    const pause = (this.#pausedUntil.get(lane) ?? 0) - Date.now();
    if (pause > 0) throw rateLimited(method, pause);
    try {
      const result = await this.#client.apiCall(method, fields);
      this.refusal = undefined;
      return result as Result<M>;
    } catch (cause) {
      const error = translate(method, cause);
      if (error instanceof TokenError) this.refusal = error;
      if (error instanceof SendError && error.retryAfterMs)
        this.#pausedUntil.set(lane, Date.now() + error.retryAfterMs);
      throw error;
    }
  }

  /** Waits out rate limits, for calls that no outbox would try again. */
  async patiently<M extends Method>(method: M, args: Args<M>): Promise<Result<M>> {
    const deadline = Date.now() + READ_PATIENCE_MS;
    for (;;) {
      try {
        return await this.call(method, args);
      } catch (error) {
        const wait = error instanceof SendError ? error.retryAfterMs : 0;
        if (!wait || Date.now() + wait > deadline) throw error;
        await sleep(wait, undefined, { ref: false });
      }
    }
  }

  async *pages<M extends Paged>(method: M, args: Args<M>): AsyncGenerator<Result<M>> {
    let cursor: string | undefined;
    do {
      const page = await this.patiently(method, { ...args, limit: 999, cursor });
      yield page;
      cursor = (page as Result<Paged>).response_metadata?.next_cursor;
    } while (cursor);
  }

  /** Asks Slack once, and again only after a failure. */
  self(): Promise<Self> {
    this.#self ??= this.identify().catch((error) => {
      this.#self = undefined;
      throw error;
    });
    return this.#self;
  }

  /** Asks Slack now, which shows whether the token still works. */
  async identify(): Promise<Self> {
    checkKind("bot", this.token);
    const { user_id, bot_id, user = "", team_id = "", team = "", response_metadata } = await this.call("auth.test", {});
    if (!user_id || !bot_id) throw new TokenError("bot", "is not a bot's token");
    return { user: user_id, bot: bot_id, name: user, team: team_id, teamName: team, scopes: response_metadata?.scopes };
  }
}
