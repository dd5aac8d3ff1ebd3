import type { Place } from "../../agent/scope.ts";
import type { Arrival } from "../../bot/platform.ts";
import { explain } from "../../util/errors.ts";
import { DAY } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import { isRefusal } from "../common/failures.ts";
import type { Api } from "./api.ts";
import type { History } from "./history.ts";
import type { Reader } from "./reader.ts";
import { byTime, type SlackMessage, timeOf, tsOf } from "./wire.ts";

/** Slack cannot list threads by activity, so a catch-up looks for them among this much of a channel's past. */
const LOOK_BACK = { ms: 7 * DAY, messages: 999 };
/** Looking through this many of a channel's messages for a known thread is cheaper than asking for the thread. */
const MESSAGES_PER_THREAD = 100;

/** Finds what was said while the bot was away. */
export class CatchUp {
  readonly #api: Api;
  readonly #history: History;
  readonly #reader: Reader;
  readonly #log: Log;

  constructor(api: Api, history: History, reader: Reader, log: Log) {
    this.#api = api;
    this.#history = history;
    this.#reader = reader;
    this.#log = log;
  }

  /** Channels come first, at one call each; then the given threads that were too old to be seen there. */
  async *missed(since: number, threads: Place[]): AsyncGenerator<Arrival> {
    const seen = new Set<string>();
    const types = "public_channel,private_channel,mpim,im";
    for await (const page of this.#api.pages("users.conversations", { types, exclude_archived: true })) {
      for (const { id } of page.channels ?? []) {
        if (id) yield* this.#arrivals(id, this.#missedIn(id, since, seen));
      }
    }
    const older = new Map<string, Set<string>>();
    for (const { channel, thread } of threads) {
      if (thread && !seen.has(`${channel}:${thread}`))
        older.set(channel, (older.get(channel) ?? new Set()).add(thread));
    }
    for (const [channel, known] of older) {
      for (const thread of await this.#maybeActive(channel, known, since)) {
        yield* this.#arrivals(channel, this.#replies(channel, thread, since));
      }
    }
  }

  /** A thread's opening message has the time of its last reply, so one page rules out many quiet threads. */
  async #maybeActive(channel: string, threads: Set<string>, since: number): Promise<Set<string>> {
    if (threads.size === 1) return threads;
    const times = [...threads].map(timeOf);
    const range = { oldest: tsOf(Math.min(...times) - 1), latest: tsOf(Math.max(...times) + 1) };
    const active = new Set<string>();
    const unchecked = new Set(threads);
    let allowance = threads.size * MESSAGES_PER_THREAD;
    try {
      for await (const { ts, latest_reply = "0" } of this.#history.messages(channel, undefined, range)) {
        if (unchecked.delete(ts) && timeOf(latest_reply) >= since) active.add(ts);
        if (--allowance === 0) return new Set([...active, ...unchecked]);
      }
    } catch (error) {
      this.#leaveOut(channel, error);
    }
    return active;
  }

  /** Adds each thread that it accounts for to `seen`. */
  async #missedIn(channel: string, since: number, seen: Set<string>): Promise<SlackMessage[]> {
    const found: SlackMessage[] = [];
    let older = 0;
    for await (const message of this.#history.messages(channel, undefined, { oldest: tsOf(since - LOOK_BACK.ms) })) {
      // A reply that was also sent to the channel shows that its thread was active, however old that is.
      const { ts, thread_ts: thread = ts, latest_reply: latest = thread === ts ? "0" : ts } = message;
      if (timeOf(ts) >= since) found.push(message);
      else if (++older > LOOK_BACK.messages) break;
      const active = timeOf(latest) >= since;
      if (seen.has(`${channel}:${thread}`) || (thread !== ts && !active)) continue;
      seen.add(`${channel}:${thread}`);
      if (active) for (const reply of await this.#replies(channel, thread, since)) found.push(reply);
    }
    return found;
  }

  async #replies(channel: string, thread: string, since: number): Promise<SlackMessage[]> {
    const found: SlackMessage[] = [];
    for await (const message of this.#history.messages(channel, thread, { oldest: tsOf(since - 1) }))
      found.push(message);
    return found;
  }

  /** A channel that Slack will never let the bot read does not keep it from the others. */
  #leaveOut(channel: string, error: unknown): [] {
    if (!isRefusal(error)) throw error;
    this.#log.warn({ channel, problem: explain(error) }, "A Slack channel was left out of the catch-up");
    return [];
  }

  async *#arrivals(channel: string, reading: Promise<SlackMessage[]>): AsyncGenerator<Arrival> {
    const messages = await reading.catch((error) => this.#leaveOut(channel, error));
    const self = await this.#api.self();
    const once = new Map(messages.sort(byTime).map((message) => [message.ts, message]));
    for (const message of once.values()) {
      const arrival = this.#reader.arrival(channel, message, self);
      if (arrival) yield arrival;
    }
  }
}
