import { LRUCache } from "lru-cache";
import type { Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { HOUR, MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { SendError } from "../../port/platform.ts";
import { addressOf } from "../../store/place.ts";
import { answered, isRefusal } from "../common/failures.ts";
import type { Api } from "./api.ts";
import { inertName } from "./markup.ts";

const STATUSES = { working: "processing", waiting: "suspended", idle: "active" } as const;
type Status = keyof typeof STATUSES;

/** Slack drops `processing` after an hour. */
const RENEW_MS = 30 * MINUTE;
const MOST_TRIES = 6;
const NOT_AN_AGENT = ["missing_scope", "feature_disabled", "unknown_method"];
/** Slack gives this code to an app that is not an agent, but also to an agent that is not in the channel. */
const NOT_HERE = "not_authorized";
const EVERY_CHANNEL = "*";

interface Update {
  sent?: Promise<number | undefined>;
  timer?: NodeJS.Timeout;
}

/** Sets the status of a thread's agent session. Only threads with a running task are kept in memory. */
export class StatusIndicator {
  readonly #api: Api;
  readonly #log: Log;
  readonly #latest = new Map<string, Update>();
  /** The channels where Slack lately refused a status. */
  readonly #refusedChannels = new LRUCache<string, true>({ max: 1000, ttl: HOUR });
  #explained = false;

  constructor(api: Api, log: Log) {
    this.#api = api;
    this.#log = log;
  }

  /**
   * Makes one attempt, and resolves with the delay before a retry, if a retry may help. `working` is renewed until the
   * next call.
   */
  async set(place: Place, status: Status, tries = 1): Promise<number | undefined> {
    if (!place.thread) return undefined;
    const address = addressOf(place);
    const before = this.#latest.get(address);
    const update: Update = {};
    const isCurrent = (): boolean => this.#latest.get(address) === update;
    clearTimeout(before?.timer);
    this.#latest.set(address, update);
    update.sent = (async () => {
      await before?.sent;
      const retryMs = isCurrent() ? await this.#send(place, status, tries) : undefined;
      if (!isCurrent()) return undefined;
      const again = (): void => void this.set(place, status, retryMs ? tries + 1 : 1);
      if (status === "working") update.timer = setTimeout(again, retryMs ?? RENEW_MS).unref();
      else this.#latest.delete(address);
      return retryMs;
    })();
    return update.sent;
  }

  release(place: Place): void {
    clearTimeout(this.#latest.get(addressOf(place))?.timer);
    this.#latest.delete(addressOf(place));
  }

  /** Clears a status that a crashed process left. A task that runs in this process clears its own as it ends. */
  async clearLeftover(place: Place): Promise<void> {
    if (!this.#latest.has(addressOf(place))) await this.set(place, "idle");
  }

  /** Resolves with the delay before a retry, if a retry may help. */
  async #send({ channel, thread, title }: Place, status: Status, tries: number): Promise<number | undefined> {
    if (this.#refusedChannels.has(EVERY_CHANNEL) || this.#refusedChannels.has(channel)) return undefined;
    const session = { channel_id: channel, thread_ts: thread, title: inertName(title ?? "", 200) || undefined };
    try {
      await this.#api.call("agents.sessions.setStatus", { ...session, status: STATUSES[status] });
    } catch (error) {
      if (!isRefusal(error) && tries < MOST_TRIES) {
        return (error instanceof SendError && error.retryAfterMs) || 2 ** (tries - 1) * SECOND;
      }
      const unsupported = answered(error, ...NOT_AN_AGENT, NOT_HERE);
      const level = unsupported && !this.#explained ? "info" : "debug";
      this.#log[level](problemOf(error), "Slack shows no status indicator; only an app declared as an agent has one");
      if (unsupported) this.#refusedChannels.set(answered(error, NOT_HERE) ? channel : EVERY_CHANNEL, true);
      this.#explained ||= unsupported;
    }
    return undefined;
  }
}
