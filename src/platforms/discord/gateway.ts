import { setTimeout as sleep } from "node:timers/promises";
import {
  type APIGatewayBotInfo,
  Client,
  type ClientOptions,
  GatewayCloseCodes as Close,
  Events,
  type GatewayDispatchPayload,
  GatewayIntentBits as Intent,
  Options,
  Routes,
  SimpleShardingStrategy,
} from "discord.js";
import type { DiscordSettings } from "../../config/settings.ts";
import { explain, problemOf } from "../../lib/errors.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { hasProxy } from "../../lib/network.ts";
import { within } from "../../lib/time.ts";
import type { Health } from "../../port/platform.ts";
import { reconnectMs } from "../common/failures.ts";
import { type Api, baseOf, INTENT_OFF, TOKEN_REFUSED } from "./api.ts";

type SocketManager = ConstructorParameters<typeof SimpleShardingStrategy>[0];

/** Discord acknowledges a heartbeat about every 41 seconds. */
const SILENCE_MS = MINUTE;
const SPARE_LOGINS = 10;
const OUTDATED = "Discord refused the connection's settings. Upgrade Threadling.";
/** The close codes after which reconnecting cannot help, each with its cause and remedy. */
const FATAL: Partial<Record<number, string>> = {
  [Close.AuthenticationFailed]: explain(TOKEN_REFUSED),
  [Close.DisallowedIntents]: explain(INTENT_OFF),
  [Close.ShardingRequired]: "The bot is in over 2,500 servers. Remove it from some.",
  [Close.InvalidShard]: OUTDATED,
  [Close.InvalidAPIVersion]: OUTDATED,
  [Close.InvalidIntents]: OUTDATED,
};

/** The connection that brings events. discord.js resumes it; this adds backoff, a login budget and a way to stop. */
export class Gateway {
  #client?: Client;
  #fault: string | undefined = "Not connected to Discord yet.";
  #heardAt = -Infinity;
  #socketOpen = false;
  #failures = 0;
  /** What the next connection waits for. */
  #pause?: Promise<void>;
  /** Aborts at `stop`, or after an error that reconnecting cannot fix. */
  readonly #ended = new AbortController();
  readonly #settings: DiscordSettings;
  readonly #api: Api;
  readonly #log: Log;

  constructor(settings: DiscordSettings, api: Api, log: Log) {
    this.#settings = settings;
    this.#api = api;
    this.#log = log;
  }

  /** Holds the servers, roles and channels, once logged in. */
  get client(): Client | undefined {
    return this.#client;
  }

  health(): Health {
    const silent = performance.now() - this.#heardAt > SILENCE_MS ? "Discord's gateway has fallen silent." : undefined;
    const detail = this.#api.tokenRefused ? explain(TOKEN_REFUSED) : (this.#fault ?? silent);
    return detail ? { ok: false, detail } : { ok: true };
  }

  /** Resolves once logged in. After `stop` or a fatal error, it never settles. */
  async connect(onEvent: (event: GatewayDispatchPayload) => void): Promise<void> {
    if (hasProxy()) await import("./websocket-proxy.ts");
    await this.#awaitLogin();
    const client = new Client(clientOptions(this.#settings, (manager) => this.#supervise(manager, client)));
    this.#client = client;
    this.#pause = undefined;
    client.on(Events.Raw, (event: GatewayDispatchPayload) => {
      this.#heardAt = performance.now();
      onEvent(event);
    });
    client.on(Events.Error, (error) => this.#log.warn(problemOf(error), "discord.js reported an error"));
    try {
      await client.login(this.#settings.token);
    } catch (error) {
      this.#client = undefined;
      this.#report(`Could not connect to Discord: ${explain(error)}`);
      await this.#backOff();
      return this.connect(onEvent);
    }
  }

  async stop(): Promise<void> {
    if (!this.#ended.signal.aborted) this.#fault = "Disconnected from Discord.";
    this.#ended.abort();
    // The SDK cannot cancel a handshake, and waits long for a dead peer to confirm a close.
    if (this.#socketOpen && this.#client) await within(SECOND, this.#client.destroy());
  }

  /**
   * Adds backoff, as the SDK would reconnect twice a second for ever. Each attempt calls `retrieveSessionInfo`, so that
   * waits.
   */
  #supervise(manager: SocketManager, client: Client): void {
    const sessionOf = manager.options.retrieveSessionInfo;
    manager.options.retrieveSessionInfo = (shard) => {
      if (client !== this.#client || this.#ended.signal.aborted) return never();
      if (!this.#pause) return sessionOf(shard);
      return this.#pause.then(async () => {
        if (!(await sessionOf(shard))) await this.#awaitLogin();
        return sessionOf(shard);
      });
    };
    // discord.js hides the names of these events behind its own.
    const socket = manager as unknown as NodeJS.EventEmitter;
    socket.on("hello", () => this.#opened());
    socket.on("ready", () => this.#connected());
    socket.on("resumed", () => {
      this.#failures = 0;
      this.#connected();
    });
    socket.on("heartbeat", () => {
      this.#heardAt = performance.now();
      if (!this.#fault) this.#failures = 0;
    });
    socket.on("closed", ({ code }: { code: number }) => this.#closed(code));
  }

  #opened(): void {
    this.#socketOpen = true;
    this.#pause = undefined;
    if (this.#ended.signal.aborted) setImmediate(() => void this.stop());
  }

  #connected(): void {
    if (this.#ended.signal.aborted) return;
    this.#fault = undefined;
    this.#heardAt = performance.now();
    this.#log.info({}, "Connected to Discord");
  }

  #closed(code: number): void {
    this.#socketOpen = false;
    const fatal = FATAL[code];
    if (fatal) this.#giveUp(fatal);
    this.#report("The connection to Discord was lost. Reconnecting.");
    this.#pause = this.#backOff();
  }

  /** Discord resets the token of a bot that spends its daily logins, so the second half is spread over the day. */
  async #awaitLogin(): Promise<void> {
    for (;;) {
      try {
        const info = await this.#api.call<APIGatewayBotInfo>("get", Routes.gatewayBot());
        const { total, remaining, reset_after } = info.session_start_limit;
        if (remaining > total / 2) return await this.#wait(0);
        const delay = reset_after / Math.max(1, remaining - SPARE_LOGINS);
        this.#report(
          `Only ${remaining} of today's Discord logins are left, so the next is in ${Math.ceil(delay / SECOND)} s. ` +
            "Find out what keeps restarting the bot.",
        );
        return await this.#wait(delay);
      } catch (error) {
        if (this.#api.tokenRefused) this.#giveUp(explain(TOKEN_REFUSED));
        this.#report(`Could not connect to Discord: ${explain(error)}`);
        await this.#backOff();
      }
    }
  }

  #backOff(): Promise<void> {
    return this.#wait(reconnectMs(this.#failures++));
  }

  /** Never resolves after `#ended` aborts, which halts the caller's retry loop. */
  #wait(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#ended.signal }).catch(never);
  }

  #giveUp(fault: string): void {
    this.#report(fault, "error");
    this.#ended.abort();
  }

  #report(fault: string, level: "warn" | "error" = "warn"): void {
    if (this.#ended.signal.aborted || fault === this.#fault) return;
    this.#fault = fault;
    this.#log[level]({}, fault);
  }
}

const never = (): Promise<never> => new Promise(() => {});

/** Messages and clicks are read from the raw events, so the client keeps only servers, roles and open channels. */
function clientOptions({ apiUrl }: DiscordSettings, supervise: (manager: SocketManager) => void): ClientOptions {
  const onlySelf = {
    maxSize: 0,
    keepOverLimit: ({ id, client }: { id: string; client: Client }): boolean => id === client.user?.id,
  };
  return {
    intents: [
      Intent.Guilds,
      Intent.GuildMessages,
      Intent.GuildMessageReactions,
      Intent.DirectMessages,
      Intent.DirectMessageReactions,
      Intent.MessageContent,
    ],
    rest: baseOf(apiUrl),
    makeCache: Options.cacheWithLimits({
      GuildMemberManager: onlySelf,
      UserManager: onlySelf,
      MessageManager: 0,
      ThreadMemberManager: 0,
      GuildEmojiManager: 0,
      GuildStickerManager: 0,
      GuildScheduledEventManager: 0,
      PresenceManager: 0,
      VoiceStateManager: 0,
    }),
    sweepers: { threads: { interval: 600, lifetime: 600 } },
    ws: {
      buildStrategy: (manager) => {
        supervise(manager);
        return new SimpleShardingStrategy(manager);
      },
    },
  };
}
