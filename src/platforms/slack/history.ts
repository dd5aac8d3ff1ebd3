// Reads Slack's history: a thread's earlier messages, a post that may have arrived, and what the bot missed.
import type { Place } from "../../agent/scope.ts";
import { hasCode, problemOf } from "../../lib/errors.ts";
import { DAY, LIMITS, MINUTE } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import type { Arrival, Message, MissedOptions, Post } from "../../port/platform.ts";
import { readPlace } from "../common/catch-up.ts";
import { isRefusal } from "../common/failures.ts";
import type { Api } from "./api.ts";
import { fileName } from "./blocks.ts";
import type { Directory } from "./directory.ts";
import { arrivalOf } from "./events.ts";
import { byTime, isChatMessage, isOwn, readMessage, type SlackMessage, timeOf, tsOf } from "./message.ts";

/** How far this machine's time may differ from Slack's. */
export const SKEW_MS = 2 * MINUTE;
/** Slack cannot list threads by activity, so a catch-up looks for them among this much of a channel's past. */
const LOOK_BACK = { ms: 7 * DAY, messages: 999 };
/** Scanning up to this many of a channel's messages for a known thread is cheaper than requesting the thread. */
const MESSAGES_PER_THREAD = 100;

interface Range {
  oldest?: string;
  latest?: string;
  /** The page size. */
  limit?: number;
}

export class History {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #log: Log;

  constructor(api: Api, directory: Directory, log: Log) {
    this.#api = api;
    this.#directory = directory;
    this.#log = log;
  }

  async earlier({ channel, thread }: Place, before: string): Promise<{ messages: Message[]; gap: boolean }> {
    if (!thread) return { messages: [], gap: false };
    const self = await this.#api.self();
    const kept: SlackMessage[] = [];
    let gap = false;
    for await (const message of this.messages(channel, thread, { latest: before })) {
      if (!isChatMessage(message) || kept.push(message) <= LIMITS.earlierMessages) continue;
      kept.sort(byTime).splice(1, 1);
      gap = true;
    }
    const reading = kept.sort(byTime).map((message) => readMessage(this.#directory, message, self));
    return { messages: await Promise.all(reading), gap };
  }

  /** Finds a post by its marker. An upload has no marker, so it is found by name. Ids are as in `Sender.post`. */
  async find({ channel, thread }: Place, post: Post, marker: string, since: number): Promise<string[]> {
    const self = await this.#api.self();
    const own: SlackMessage[] = [];
    for await (const message of this.messages(channel, thread, { oldest: tsOf(since - SKEW_MS) })) {
      if (isOwn(message, self)) own.push(message);
    }
    const name = post.file && fileName(post.file);
    return own.sort(byTime).flatMap(({ ts, metadata, files = [] }) => {
      if (!name) return metadata?.event_payload?.marker === marker ? [ts] : [];
      const file = files.find(({ title }) => title === name);
      return file?.id ? [thread ? file.id : ts] : [];
    });
  }

  /** The message at the top of a channel that shares a file, once Slack has posted it. */
  async findShare(channel: string, file: string, since: number): Promise<string | undefined> {
    for await (const { ts, files } of this.messages(channel, undefined, { oldest: tsOf(since - SKEW_MS) })) {
      if (files?.some(({ id }) => id === file)) return ts;
    }
    return undefined;
  }

  /** Reads each channel, and then those of `threads` that were too old to appear in its recent history. */
  async *missed(since: number, threads: Place[], options: MissedOptions = {}): AsyncGenerator<Arrival> {
    const { only } = options;
    if (only?.thread) return yield* this.#arrivals(only.channel, this.#replies(only.channel, only.thread, since));
    const seen = new Set<string>();
    const failed = new Set<string>();
    for await (const place of only ? [only] : this.#channels()) {
      const reading = this.#arrivals(place.channel, this.#missedIn(place, since, seen, options));
      if (!(yield* readPlace(place, reading, options))) failed.add(place.channel);
    }
    const older = new Map<string, Set<string>>();
    for (const { channel, thread } of threads) {
      // While a channel still fails, its threads are not read again.
      if (only && (channel !== only.channel || failed.has(channel))) continue;
      if (thread && !seen.has(`${channel}:${thread}`))
        older.set(channel, (older.get(channel) ?? new Set()).add(thread));
    }
    for (const [channel, known] of older) {
      for (const thread of await this.#maybeActive(channel, known, since)) {
        const reading = this.#arrivals(channel, this.#replies(channel, thread, since));
        yield* readPlace({ platform: "slack", channel, thread }, reading, options);
      }
    }
  }

  async *#channels(): AsyncGenerator<Place> {
    const types = "public_channel,private_channel,mpim,im";
    for await (const page of this.#api.pages("users.conversations", { types, exclude_archived: true })) {
      for (const { id } of page.channels ?? []) if (id) yield { platform: "slack", channel: id };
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
      for await (const { ts, latest_reply = "0" } of this.messages(channel, undefined, range)) {
        if (unchecked.delete(ts) && timeOf(latest_reply) >= since) active.add(ts);
        if (--allowance === 0) return new Set([...active, ...unchecked]);
      }
    } catch (error) {
      // The threads themselves may still be readable.
      if (!isRefusal(error)) return new Set([...active, ...unchecked]);
      this.#leaveOut(channel, error);
    }
    return active;
  }

  /** Yields a channel's missed messages, and adds to `seen` each thread that needs no further request. */
  async *#missedIn(
    place: Place,
    since: number,
    seen: Set<string>,
    options: MissedOptions,
  ): AsyncGenerator<SlackMessage> {
    const { channel } = place;
    // Given `oldest` alone, Slack would start at the old end.
    const range = { oldest: tsOf(since - LOOK_BACK.ms), latest: tsOf(this.#api.now() + SKEW_MS) };
    const threads: string[] = [];
    let older = 0;
    for await (const message of this.messages(channel, undefined, range)) {
      // A reply that was also sent to the channel shows that its thread was active, however old that is.
      const { ts, thread_ts: thread = ts, latest_reply: latest = thread === ts ? "0" : ts } = message;
      if (timeOf(ts) >= since) yield message;
      else if (++older > LOOK_BACK.messages) break;
      const active = timeOf(latest) >= since;
      if (seen.has(`${channel}:${thread}`) || (thread !== ts && !active)) continue;
      seen.add(`${channel}:${thread}`);
      if (active) threads.push(thread);
    }
    for (const thread of threads)
      yield* readPlace({ ...place, thread }, this.#replies(channel, thread, since), options);
  }

  /** Yields nothing for a thread that Slack refuses to show the bot. */
  async *#replies(channel: string, thread: string, since: number): AsyncGenerator<SlackMessage> {
    try {
      yield* this.messages(channel, thread, { oldest: tsOf(since - 1) });
    } catch (error) {
      this.#leaveOut(channel, error);
    }
  }

  /** Logs a refusal, so that the catch-up goes on with the other channels. Any other error is thrown again. */
  #leaveOut(channel: string, error: unknown): void {
    if (!isRefusal(error)) throw error;
    this.#log.warn({ channel, ...problemOf(error) }, "A Slack channel was left out of the catch-up");
  }

  async *#arrivals(channel: string, reading: AsyncIterable<SlackMessage>): AsyncGenerator<Arrival> {
    const messages: SlackMessage[] = [];
    try {
      for await (const message of reading) messages.push(message);
    } catch (error) {
      this.#leaveOut(channel, error);
    }
    const self = await this.#api.self();
    const once = new Map(messages.sort(byTime).map((message) => [message.ts, message]));
    for (const message of once.values()) {
      const arrival = arrivalOf(this.#directory, channel, message, self);
      if (arrival) yield arrival;
    }
  }

  /** A thread, or the top of a channel, newest first if the range has an end. A place that is gone has no messages. */
  async *messages(channel: string, thread: string | undefined, range: Range): AsyncGenerator<SlackMessage> {
    const args = { channel, ...range, include_all_metadata: true };
    const pages = thread
      ? this.#api.pages("conversations.replies", { ...args, ts: thread })
      : this.#api.pages("conversations.history", args);
    let first = true;
    try {
      for await (const page of pages) {
        // Each page of a thread repeats its parent, whatever the range.
        yield* ((page.messages ?? []) as SlackMessage[]).filter(
          ({ ts }) => isIn(ts, range) && (first || ts !== thread),
        );
        first = false;
      }
    } catch (error) {
      if (!hasCode(error, "place-gone")) throw error;
    }
  }
}

const isIn = (ts: string, { oldest = "0", latest = "Infinity" }: Range): boolean =>
  Number(ts) > Number(oldest) && Number(ts) < Number(latest);
