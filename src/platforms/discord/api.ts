// Discord's REST API. Each failure becomes an error that says whether the call may have had an effect.

import { setTimeout as sleep } from "node:timers/promises";
import {
  type APIMessage,
  RESTJSONErrorCodes as Code,
  DefaultRestOptions,
  DiscordAPIError,
  type RateLimitData,
  RateLimitError,
  REST,
  type RequestData,
  type RouteLike,
  Routes,
} from "discord.js";
import { type IsWaking, refuseIfWaking } from "../../bot/freeze.ts";
import type { DiscordSettings } from "../../config/settings.ts";
import { hasCode, ThreadlingError } from "../../lib/errors.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { SendError } from "../../port/platform.ts";
import { ServiceClock } from "../common/clock.ts";
import { answered, neverConnected, orAbsent, READ_RETRY_DELAYS, withPlatformCode } from "../common/failures.ts";
import { PLATFORM } from "../common/phrases.ts";
import type { RawChannel } from "./directory.ts";
import { DISCORD } from "./phrases.ts";

export const TOKEN_REFUSED = new ThreadlingError(
  "discord-token",
  "Discord refused the bot token.",
  "In the Developer Portal, open Bot, press Reset Token, put the new token in DISCORD_TOKEN and restart.",
);

export const INTENT_OFF = new ThreadlingError(
  "discord-intent",
  "The Message Content intent is off, so the bot cannot read messages.",
  "In the Developer Portal, open Bot, turn on Message Content Intent, save and restart.",
);

export const REACH_DISCORD = "Check the network, DISCORD_API_URL if it is set, and https://discordstatus.com.";

const CDN = ["https://cdn.discordapp.com", "https://media.discordapp.net"];
/** The most messages or threads that one call lists. */
export const PAGE = 100;
const WRITE_WAIT_MS = 2 * SECOND;
const READ_WAIT_MS = 15 * SECOND;

/** Needs no gateway, and retries only reads. Rejects with a `SendError` if the call certainly had no effect. */
export class Api {
  readonly clock = new ServiceClock();
  /** Files stay on Discord's CDN when the API goes through a proxy. */
  readonly fileOrigins: string[];
  readonly #rest: REST;
  #tokenRefused = false;
  /** `Date.now()` minus `performance.now()` at the last call, to detect a jump of the clock. */
  #clockOffset = Date.now() - performance.now();

  constructor({ token, apiUrl }: DiscordSettings, isWaking?: IsWaking) {
    this.fileOrigins = apiUrl ? [...CDN, new URL(apiUrl).origin] : CDN;
    this.#rest = new REST({
      ...baseOf(apiUrl),
      makeRequest: async (url, init) => {
        // Checked here and not in `call`, since a write may wait for seconds in the SDK's queue.
        if (init.method !== "GET" && url.includes("/channels/")) refuseIfWaking(isWaking);
        const response = await send(url, init);
        this.clock.set(response.headers);
        return response;
      },
      retries: 0,
      timeout: 30 * SECOND,
      handlerSweepInterval: 5 * MINUTE,
      rejectOnRateLimit: isTooLongToWait,
    }).setToken(token);
  }

  get tokenRefused(): boolean {
    return this.#tokenRefused;
  }

  /** Whether over half of this second's global rate limit is used up. */
  get busy(): boolean {
    const { globalRemaining, globalReset, options } = this.#rest;
    // The SDK takes `globalReset` from the machine's clock, so it is far in the future after the clock jumps back.
    const left = globalReset - Date.now();
    return left > 0 && left <= SECOND && globalRemaining < options.globalRequestsPerSecond / 2;
  }

  async read<T>(route: RouteLike, query?: Record<string, string> | [string, string][]): Promise<T> {
    const attempt = (): Promise<T> => this.call<T>("get", route, { query: new URLSearchParams(query) });
    for (const delay of READ_RETRY_DELAYS) {
      try {
        return await attempt();
      } catch (error) {
        if (error instanceof SendError) throw error;
        await sleep(delay);
      }
    }
    return attempt();
  }

  /** Undefined for a message that is deleted, or hidden from the bot. */
  message(channel: string, id: string): Promise<APIMessage | undefined> {
    return this.read<APIMessage>(Routes.channelMessage(channel, id)).catch(orAbsent);
  }

  /** One page of a channel's history, newest first. */
  messages(channel: string, from: { after?: string; before?: string }): Promise<APIMessage[]> {
    return this.read(Routes.channelMessages(channel), { ...from, limit: String(PAGE) });
  }

  async activeThreads(guild: string): Promise<RawChannel[]> {
    return (await this.read<{ threads: RawChannel[] }>(Routes.guildActiveThreads(guild))).threads;
  }

  openDm(recipient_id: string): Promise<RawChannel> {
    return this.call("post", Routes.userChannels(), { body: { recipient_id } });
  }

  async call<T>(
    method: "get" | "post" | "put" | "patch" | "delete",
    route: RouteLike,
    data: RequestData = {},
  ): Promise<T> {
    this.#followClock();
    try {
      return (await this.#rest[method](route, data)) as T;
    } catch (error) {
      // After one 401 the SDK drops the token and fails every call without sending it.
      this.#tokenRefused ||= error instanceof DiscordAPIError && error.status === 401 && data.auth !== false;
      if (this.#tokenRefused && (error instanceof DiscordAPIError || String(error).includes("Expected token"))) {
        throw new SendError("unavailable", TOKEN_REFUSED.message, TOKEN_REFUSED.remedy);
      }
      const known = classify(error, Boolean(data.files));
      throw known ? withPlatformCode(known, (error as DiscordAPIError).code) : error;
    }
  }

  /** Clears the SDK's rate limits after the clock jumps back, since the SDK would otherwise wait for hours. */
  #followClock(): void {
    const offset = Date.now() - performance.now();
    if (offset < this.#clockOffset - SECOND) {
      this.#rest.handlers.clear();
      this.#rest.globalReset = -1;
    }
    this.#clockOffset = offset;
  }
}

/**
 * Uploads use Node's `fetch`: all copies of undici share the dispatcher of the copy that loaded first, and the SDK's
 * upload hangs on another copy's dispatcher. `redirect` and `window` keep `fetch` from copying the file.
 */
const send: typeof DefaultRestOptions.makeRequest = (url, init) =>
  init.body instanceof FormData
    ? (fetch(url, { ...(init as RequestInit), redirect: "error", window: null }) as ReturnType<typeof send>)
    : DefaultRestOptions.makeRequest(url, init);

export const baseOf = (apiUrl?: string): { api?: string } => (apiUrl ? { api: apiUrl } : {});

/** Whether the bot lacks a permission that every write to the channel needs. */
export const isForbidden = (error: unknown): boolean =>
  hasCode(error, "place-gone") && answered(error, Code.MissingPermissions, Code.MissingAccess);

/** A rate-limited write to a channel fails early, since the outbox retries it. Other calls wait for longer. */
function isTooLongToWait({ method, route, retryAfter, timeToReset, sublimitTimeout }: RateLimitData): boolean {
  const wait = Math.max(retryAfter, timeToReset);
  if (method === "GET" || !route.startsWith("/channels/")) return wait > READ_WAIT_MS;
  return sublimitTimeout > 0 || wait > WRITE_WAIT_MS;
}

function classify(error: unknown, uploads: boolean): SendError | undefined {
  if (error instanceof RateLimitError) {
    const wait = Math.max(error.retryAfter, error.timeToReset);
    return new SendError("rate-limit", DISCORD.rateLimit(), PLATFORM.shortly(), wait);
  }
  if (error instanceof DiscordAPIError) return refusalOf(error, uploads);
  if (!neverConnected((error as NodeJS.ErrnoException).code)) return undefined;
  return new SendError("unavailable", "Discord cannot be reached.", REACH_DISCORD);
}

function refusalOf({ code, status, message }: DiscordAPIError, uploads: boolean): SendError {
  if (status === 413 || code === Code.RequestEntityTooLarge) {
    return new SendError("refused", DISCORD.fileTooBig(), DISCORD.shareSmaller());
  }
  if (uploads && code === Code.MissingPermissions) {
    return new SendError("refused", DISCORD.mayNotUpload(), DISCORD.allowUploads());
  }
  switch (code) {
    case Code.UnknownMessage:
    case Code.CannotEditMessageAuthoredByAnotherUser:
    case Code.MaximumNumberOfEditsToMessagesOlderThanOneHourReached:
      return new SendError("message-gone", "The Discord message is gone or can no longer be edited.");
    case Code.MissingAccess:
    case Code.MissingPermissions:
      return new SendError("place-gone", DISCORD.lacksPermission(), DISCORD.runDoctor());
    case Code.CannotSendMessagesToThisUser:
      return new SendError("place-gone", DISCORD.noDms(), DISCORD.allowDms());
    case Code.ThreadLocked:
    case Code.InvalidActionOnArchivedThread:
      return SendError.threadGone(DISCORD.locked(), DISCORD.unlock());
  }
  if (status === 400) return new SendError("refused", DISCORD.refused({ reason: message }));
  // A response without a Discord error code came from a proxy.
  return new SendError(code ? "place-gone" : "unavailable", DISCORD.answered({ status, reason: message }));
}
