// Receives Slack's payloads over a Socket Mode connection. `http.ts` receives them over HTTP instead.
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import type { SocketModeReceiver } from "@slack/bolt";
import { explain, problemOf, ThreadlingError } from "../../lib/errors.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { hasProxy, newDispatcher } from "../../lib/network.ts";
import { parseJson } from "../../lib/text.ts";
import { type Health, SendError } from "../../port/platform.ts";
import { reconnectMs } from "../common/failures.ts";
import { type Api, CALL_MS, checkTokenKind, clientOptions, silent, TokenError, translate } from "./api.ts";
import type { Handle } from "./events.ts";
import { SCOPES, scopeRemedy } from "./scopes.ts";

// Bolt's index would load Express too, which delays every start.
const Receiver: typeof SocketModeReceiver = createRequire(import.meta.url)(
  "@slack/bolt/dist/receivers/SocketModeReceiver.js",
).default;

const TOKEN_CHECK_MS = MINUTE;
/** A socket that stayed open this long does not count as a failure, so the next socket opens without delay. */
const STEADY_MS = 5 * SECOND;
const CONNECTING = "Not connected to Slack yet.";

interface ConnectionOptions {
  api: Api;
  appToken: string | undefined;
  replicas: boolean;
  log: Log;
  handle: Handle;
  onConnected(): void;
}

function waitAfter(error: unknown, failures: number): number {
  if (error instanceof TokenError) return TOKEN_CHECK_MS;
  return Math.max(reconnectMs(failures), error instanceof SendError ? error.retryAfterMs : 0);
}

/** Watches the bot token and, in Socket Mode, keeps one socket open, from construction until `stop`. */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #stopping = new AbortController();
  readonly #problems: { token?: string; socket?: string } = { token: CONNECTING };
  readonly #logged = new Set<string>();
  #sockets: Promise<void> | undefined;
  #connectedBefore = false;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    void this.#watchToken();
  }

  health(): Health {
    const { refusal } = this.#options.api;
    const detail = refusal ? explain(refusal) : (this.#problems.token ?? this.#problems.socket);
    return detail ? { ok: false, detail } : { ok: true };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#sockets;
  }

  async #watchToken(): Promise<void> {
    const { api } = this.#options;
    let known = false;
    for (let failures = 0; !this.#stopping.signal.aborted; ) {
      try {
        const { scopes } = await (known ? api.identify() : api.self());
        if (this.#stopping.signal.aborted) return;
        this.#problems.token = undefined;
        if (!known) this.#begin(scopes);
        [known, failures] = [true, 0];
        await this.#pause(TOKEN_CHECK_MS);
      } catch (error) {
        this.#report("token", error);
        await this.#pause(waitAfter(error, failures++));
      }
    }
  }

  /** Runs once the bot token works. A socket that opened earlier would receive events that the bot could not answer. */
  #begin(scopes = SCOPES): void {
    const { appToken, log } = this.#options;
    const missing = SCOPES.filter((scope) => !scopes.includes(scope)).join(", ");
    if (missing) log.warn({ remedy: scopeRemedy(missing) }, "The Slack app lacks scopes");
    if (appToken) this.#sockets = this.#keepSocket(appToken);
    else this.#connected(1);
  }

  async #keepSocket(appToken: string): Promise<void> {
    const { signal } = this.#stopping;
    this.#problems.socket = CONNECTING;
    for (let failures = 0; !signal.aborted; ) {
      let openedAt = Number.POSITIVE_INFINITY;
      const onHello = (connections: number): void => {
        openedAt = performance.now();
        this.#connected(connections);
      };
      const error = await holdSocket(appToken, this.#options, onHello, signal).catch((cause) => cause);
      const steady = performance.now() - openedAt >= STEADY_MS;
      this.#problems.socket = "The connection to Slack is closed. Check that the network lets WebSockets through.";
      if (error || openedAt > performance.now()) this.#report("socket", error ?? this.#problems.socket);
      if (steady) failures = 0;
      if (error || !steady) await this.#pause(waitAfter(error, failures++));
    }
  }

  #connected(connections: number): void {
    const { log, replicas, onConnected } = this.#options;
    // Only at the first connection: after a reconnect, Slack may still count this process's previous socket.
    if (connections > 1 && !replicas && !this.#connectedBefore) {
      log.warn({ connections }, "Another program uses this Slack app and takes some of its events. Stop that one");
    }
    log[this.#connectedBefore && !this.#logged.size ? "debug" : "info"]({}, "Connected to Slack");
    this.#connectedBefore = true;
    this.#problems.socket = undefined;
    this.#logged.clear();
    onConnected();
  }

  /** Each fault is logged once, until the next connection. */
  #report(part: "token" | "socket", error: unknown): void {
    const problem = explain(error);
    this.#problems[part] = problem;
    if (this.#stopping.signal.aborted || this.#logged.has(problem)) return;
    this.#logged.add(problem);
    this.#options.log.error(problemOf(error), "Slack is not connected");
  }

  #pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#stopping.signal }).catch(() => {});
  }
}

const DISCONNECT_REASONS: Record<string, [message: string, remedy: string]> = {
  link_disabled: ["Socket Mode is off for this Slack app.", "Turn it on at https://api.slack.com/apps."],
  too_many_websockets: ["This Slack app has its ten connections open.", "Stop the other copies of the bot."],
};

/** `hello` and `disconnect` are the only frames without an envelope. */
const controlFrame = (data: unknown): { type?: string; reason?: string; num_connections?: number } =>
  (typeof data === "string" && !data.includes('"envelope_id"') && parseJson(data)) || {};

/**
 * One Socket Mode connection, from opening to closing; it rejects when there is a cause to report.
 * The SDK's own reconnecting is off, as a refused token there is an unhandled rejection.
 */
async function holdSocket(
  appToken: string,
  { api, handle }: ConnectionOptions,
  onHello: (connections: number) => void,
  signal: AbortSignal,
): Promise<void> {
  checkTokenKind("app", appToken);
  const dispatcher = hasProxy() ? await newDispatcher({}, true) : undefined;
  signal.throwIfAborted();
  const { client } = new Receiver({
    appToken,
    dispatcher,
    logger: silent,
    autoReconnectEnabled: false,
    installerOptions: { clientOptions: clientOptions(api.url) },
  });
  let reason = "";
  client.on("slack_event", ({ body, ack }) => handle(body, ack));
  client.on("ws_message", (data) => {
    const frame = controlFrame(data);
    if (frame.type === "hello") onHello(frame.num_connections ?? 1);
    if (frame.type === "disconnect") reason = frame.reason ?? "";
  });
  const closed = new Promise((resolve) => client.once("disconnected", resolve));
  const close = (): Promise<void> => client.disconnect();
  const helloTimeout = setTimeout(close, 2 * CALL_MS);
  signal.addEventListener("abort", close);
  try {
    await Promise.race([client.start(), closed]);
    clearTimeout(helloTimeout);
    await closed;
  } catch (error) {
    // The SDK rejects with nothing when the socket closes before Slack's hello.
    if (error) throw translate("apps.connections.open", error);
  } finally {
    clearTimeout(helloTimeout);
    signal.removeEventListener("abort", close);
    void dispatcher?.destroy();
  }
  const cause = DISCONNECT_REASONS[reason];
  if (cause) throw new ThreadlingError(reason, ...cause);
}
