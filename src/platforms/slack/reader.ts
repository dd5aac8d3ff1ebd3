// Reads and searches Slack's channels. The terms of Slack's own search forbid storing its results, so this scans.
import type { Place } from "../../agent/scope.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { DAY } from "../../lib/limits.ts";
import type { Channel, Found, Page, Posted, Range } from "../../port/platform.ts";
import type { Api } from "./api.ts";
import type { Directory } from "./directory.ts";
import { type History, SKEW_MS } from "./history.ts";
import {
  byTime,
  isChatMessage,
  linkTo,
  placeOf,
  readMessage,
  type SlackMessage,
  timeOf,
  tsOf,
  wordsIn,
} from "./read.ts";

/** Slack allows about 50 calls a minute for channels, and as many for threads. One search takes half. */
const SCAN = { ms: 30 * DAY, channels: 25, messages: 998, threads: 25, atOnce: 5 };

type Located = SlackMessage & { channel: string };

export class Reader {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #history: History;

  constructor(api: Api, directory: Directory, history: History) {
    this.#api = api;
    this.#directory = directory;
    this.#history = history;
  }

  async read({ place, message }: Channel, range: Range): Promise<Page> {
    if (range.before && !/^\d{10}\.\d{6}$/.test(range.before)) {
      throw new ThreadlingError("arguments", "`before` is not a message's id.", "Give the one that a result names.");
    }
    const isAskedFor = ({ ts }: Located): boolean => ts === place.thread || ts === message;
    // A thread's opening message, or a linked one, may be older than `since`.
    const found = await this.#oldestFirst(place, place.thread ? { ...range, since: 0 } : range);
    const all = found.filter((one) => isAskedFor(one) || timeOf(one.ts) >= (range.since ?? 0));
    const first = Math.max(0, all.length - range.limit);
    const kept = all.filter((one, index) => index >= first || isAskedFor(one));
    return { messages: await this.#posted(kept), before: kept.length < all.length ? all[first]?.ts : undefined };
  }

  async search(channels: Channel[], words: string[], range: Omit<Range, "before">): Promise<Found> {
    const self = await this.#api.self();
    const since = range.since ?? this.#api.now() - SCAN.ms;
    // A recent reply may be in an older thread.
    const openedSince = Math.min(since, this.#api.now() - SCAN.ms);
    const wordsFound = (message: SlackMessage): number => {
      const text = wordsIn(message, self).toLowerCase();
      return words.filter((word) => text.includes(word.toLowerCase())).length;
    };
    const hits = new Map<string, Located>();
    const threads: { place: Place; rank: number; latest: number }[] = [];
    const gaps: string[] = [];
    const scan = async (place: Place, name?: string): Promise<void> => {
      const messages = await this.#oldestFirst(place, {
        since: place.thread ? since : openedSince,
        limit: SCAN.messages,
      });
      const [oldest] = messages;
      if (oldest && !place.thread && messages.length > SCAN.messages && timeOf(oldest.ts) > since) {
        gaps.push(
          `${name ? `#${name}` : "A private channel"} is busy, and was searched only back to ${new Date(timeOf(oldest.ts)).toJSON()}.`,
        );
      }
      for (const message of messages) {
        const { ts, latest_reply = ts, reply_count } = message;
        const rank = wordsFound(message);
        if (rank === words.length && timeOf(ts) >= since) hits.set(`${place.channel}:${ts}`, message);
        if (reply_count && !place.thread && timeOf(latest_reply) >= since)
          threads.push({ place: { ...place, thread: ts }, rank, latest: timeOf(latest_reply) });
      }
    };

    await inBatches(channels.slice(0, SCAN.channels), (channel) =>
      scan(placeOf(channel.place.channel), channel.public ? channel.name : undefined),
    );
    // First the threads whose opening message has some of the words, then the most recently active.
    threads.sort((a, b) => b.rank - a.rank || b.latest - a.latest);
    await inBatches(threads.slice(0, SCAN.threads), ({ place }) => scan(place));

    if (channels.length > SCAN.channels)
      gaps.push(`Only ${SCAN.channels} of ${channels.length} channels were searched.`);
    if (threads.length > SCAN.threads)
      gaps.push(`Replies were searched in only ${SCAN.threads} of ${threads.length} threads.`);
    const newest = [...hits.values()].sort(byTime).reverse().slice(0, range.limit);
    return { hits: await this.#posted(newest), since, gaps };
  }

  /** All of a thread. Of a channel, the newest: one more than the limit where there are more. */
  async #oldestFirst({ channel, thread }: Place, { since = 0, before, limit }: Range): Promise<Located[]> {
    const latest = before ?? tsOf(this.#api.now() + SKEW_MS);
    const range = { oldest: tsOf(since - 1), latest, limit: thread ? 999 : Math.min(2 * limit + 10, 999) };
    const messages: Located[] = [];
    for await (const message of this.#history.messages(channel, thread, range)) {
      if (isChatMessage(message) && messages.push({ ...message, channel }) > limit && !thread) break;
    }
    return messages.sort(byTime);
  }

  async #posted(messages: Located[]): Promise<Posted[]> {
    const self = await this.#api.self();
    const people = messages.flatMap(({ user, text }) => [user ?? [], text?.match(/(?<=<@)\w+(?=>)/g) ?? []].flat());
    await this.#directory.accounts([...new Set(people)].filter((id) => id !== self.user));
    const reading = messages.map(async (raw): Promise<Posted> => {
      const { author, ...message } = await readMessage(this.#directory, raw, self);
      const place = placeOf(raw.channel, raw.thread_ts ?? raw.ts);
      const by = { id: author.id, name: author.name, bot: author.standing === "bot" };
      return { ...message, author: by, place, link: linkTo(self, place, raw.ts), replies: raw.reply_count };
    });
    return Promise.all(reading);
  }
}

async function inBatches<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  for (let at = 0; at < items.length; at += SCAN.atOnce) await Promise.all(items.slice(at, at + SCAN.atOnce).map(work));
}
