import { setTimeout as sleep } from "node:timers/promises";
import { type Health, SendError } from "../../bot/platform.ts";
import { explain } from "../../util/errors.ts";
import { MINUTE, SECOND } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import { reconnectMs } from "../common/reconnect.ts";
import type { Api } from "./api.ts";
import { TokenError } from "./errors.ts";
import type { Handle } from "./events.ts";
import { SCOPES, scopeRemedy } from "./scopes.ts";
import { holdSocket } from "./socket.ts";

const TOKEN_CHECK_MS = MINUTE;
/** A socket that lasted this long was no failure, so the next one opens without delay. */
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
  #greeted = false;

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

  /** No socket opens before the bot token works, as it would take events that nothing could answer. */
  #begin(scopes = SCOPES): void {
    const { appToken, log } = this.#options;
    const missing = SCOPES.filter((scope) => !scopes.includes(scope)).join(", ");
    if (missing) log.warn({ remedy: scopeRemedy(missing) }, "The Slack app lacks scopes");
    if (appToken) this.#sockets = this.#keepSocket(appToken);
    else this.#connected(1);
  }

  async #keepSocket(appToken: string): Promise<void> {
    const { api, handle } = this.#options;
    const { signal } = this.#stopping;
    this.#problems.socket = CONNECTING;
    for (let failures = 0; !signal.aborted; ) {
      let openedAt = Number.POSITIVE_INFINITY;
      const onHello = (connections: number): void => {
        openedAt = Date.now();
        this.#connected(connections);
      };
      const error = await holdSocket({ appToken, apiUrl: api.url, handle, onHello, signal }).catch((cause) => cause);
      const steady = Date.now() - openedAt >= STEADY_MS;
      this.#problems.socket = "The connection to Slack is closed. Check that the network lets WebSockets through.";
      if (error || openedAt > Date.now()) this.#report("socket", error ?? this.#problems.socket);
      if (steady) failures = 0;
      if (error || !steady) await this.#pause(waitAfter(error, failures++));
    }
  }

  #connected(connections: number): void {
    const { log, replicas, onConnected } = this.#options;
    // On a later hello, Slack may still count this process's last socket.
    if (connections > 1 && !replicas && !this.#greeted) {
      log.warn({ connections }, "Another program uses this Slack app and takes some of its events. Stop that one");
    }
    log[this.#greeted && !this.#logged.size ? "debug" : "info"]({}, "Connected to Slack");
    this.#greeted = true;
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
    this.#options.log.error({ problem }, "Slack is not connected");
  }

  #pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#stopping.signal }).catch(() => {});
  }
}
