// Reads and searches Slack's channels. A search scans history, since the terms of Slack's search API forbid storing
// results.

import type { Place } from "../../agent/scope.ts";
import { inBatches } from "../../lib/batches.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { DAY } from "../../lib/limits.ts";
import type { Channel, Found, Page, Posted, Range, SearchRange } from "../../port/platform.ts";
import { orAbsent } from "../common/failures.ts";
import { describeOlderThreads, OLDER_THREADS_UNKNOWN } from "../common/older-threads.ts";
import type { Api } from "./api.ts";
import type { Directory } from "./directory.ts";
import { SKEW_MS } from "./history.ts";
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
} from "./message.ts";

/** Slack allows about 50 calls a minute for channels, and as many for threads. One search takes half. */
const SCAN = { ms: 30 * DAY, channels: 25, messages: 998, messagesOfOne: 4994, threads: 25, atOnce: 5 };
const NAMED_CHANNELS = 50;
const PAGE = 999;
/** An app that is distributed outside Slack's Marketplace gets this many messages a call, and one call a minute. */
export const RATION = 15;
const RATIONED = `Slack gives this app only ${RATION} messages a minute.`;
const HIDDEN = "This workspace's Slack plan hides older messages, so those and their threads are left out.";

/** Whether Slack cut a page to `RATION` messages. The request must have asked for more than that. */
export const isRationed = (page: { has_more?: boolean; messages?: unknown[] }): boolean =>
  page.has_more === true && page.messages?.length === RATION;

type Located = SlackMessage & { channel: string };

/** The SDK's types lack `is_limited`. */
export interface HistoryPage {
  messages?: unknown[];
  has_more?: boolean;
  is_limited?: boolean;
  response_metadata?: { next_cursor?: string };
}

interface Fetched {
  /** Oldest first, with notices, since a deleted message may still have a thread. */
  messages: Located[];
  /** Slack has more in the range. */
  more: boolean;
  /** The workspace's plan hides some of the range. */
  hidden: boolean;
}

export class Reader {
  readonly #api: Api;
  readonly #directory: Directory;
  /** Whether Slack limits this app to `RATION` messages, judged by the latest page that had `has_more`. */
  #rationed = false;

  constructor(api: Api, directory: Directory) {
    this.#api = api;
    this.#directory = directory;
  }

  async read({ place, message }: Channel, range: Range): Promise<Page> {
    if (range.before && !/^\d{10}\.\d{6}$/.test(range.before)) {
      throw new ThreadlingError("arguments", "`before` is not a message's id.", "Call again without it.");
    }
    const isAskedFor = ({ ts }: Located): boolean => ts === place.thread || ts === message;
    // A thread's opening message, or a linked one, may be older than `since`.
    const { messages, more, hidden } = await this.#fetch(place, place.thread ? { ...range, since: 0 } : range);
    const all = messages.filter(isChatMessage).filter((one) => isAskedFor(one) || timeOf(one.ts) >= (range.since ?? 0));
    const first = Math.max(0, all.length - range.limit);
    const kept = all.filter((one, index) => index >= first || isAskedFor(one));
    const before = kept.length < all.length ? all[first]?.ts : more ? messages[0]?.ts : undefined;
    const gaps = [more && this.#rationed ? RATIONED : [], hidden ? HIDDEN : []].flat();
    if (range.since && !range.before && !place.thread) gaps.push(...(await this.#olderThreads(place, range.since)));
    return { messages: await this.#posted(kept), before, gaps };
  }

  /** A channel's history has no replies, so a recent one shows only on its thread's opening message. */
  async #olderThreads(place: Place, since: number): Promise<string[]> {
    if (this.#rationed) return [OLDER_THREADS_UNKNOWN];
    const args = { channel: place.channel, latest: tsOf(since), limit: PAGE };
    const page: HistoryPage | undefined = await this.#api.call("conversations.history", args).catch(() => undefined);
    if (!page) return [OLDER_THREADS_UNKNOWN];
    const self = await this.#api.self();
    const links = ((page.messages ?? []) as SlackMessage[])
      .filter(({ ts, latest_reply }) => timeOf(ts) < since && latest_reply && timeOf(latest_reply) >= since)
      .map(({ ts }) => linkTo(self, { ...place, thread: ts }));
    return [...describeOlderThreads(links), ...(page.has_more ? [OLDER_THREADS_UNKNOWN] : [])];
  }

  async search(channels: Channel[], words: string[], range: SearchRange): Promise<Found> {
    const self = await this.#api.self();
    const { from, before = Number.POSITIVE_INFINITY } = range;
    const since = range.since ?? Math.min(before, this.#api.now()) - SCAN.ms;
    const isWanted = (message: SlackMessage): boolean =>
      isChatMessage(message) &&
      (!from || from === (message.user ?? message.bot_id)) &&
      timeOf(message.ts) >= since &&
      timeOf(message.ts) < before;
    /** Times before which some messages were not searched. The latest becomes the `before` of the next search. */
    const stops: number[] = [];
    const wordsFound = (message: SlackMessage): number => {
      const text = isChatMessage(message) ? wordsIn(message, self).toLowerCase() : "";
      return words.filter((word) => text.includes(word.toLowerCase())).length;
    };
    const hits = new Map<string, Located>();
    const threads: { place: Place; label: string; rank: number; latest: number }[] = [];
    const gaps = new Set<string>();
    const failures: unknown[] = [];
    const limit = channels.length === 1 ? SCAN.messagesOfOne : SCAN.messages;

    const scan = async (place: Place, label: string): Promise<void> => {
      // A channel is read past `since`, because a recent reply may be in a thread of any age.
      const wanted = { since: place.thread ? since : 0, before: range.before ? tsOf(before) : undefined, limit };
      const found = await this.#fetch(place, wanted, { waits: !this.#rationed }).catch((error: unknown) => {
        failures.push(error);
        gaps.add(`${place.thread ? "Some threads in " : ""}${label} could not be searched: ${explain(error)}`);
      });
      if (!found) return;
      if (found.hidden) gaps.add(HIDDEN);
      const [oldest] = found.messages;
      if (found.more && oldest) gaps.add(describeCut(place, label, timeOf(oldest.ts), since));
      if (oldest && !place.thread) {
        if (found.more && timeOf(oldest.ts) >= since) stops.push(timeOf(oldest.ts) + 1);
        else if (range.since === undefined && timeOf(oldest.ts) < since) stops.push(since);
      }
      for (const message of found.messages) {
        const { ts, latest_reply = ts, reply_count } = message;
        const rank = wordsFound(message);
        if (rank === words.length && isWanted(message)) hits.set(`${place.channel}:${ts}`, message);
        if (reply_count && !place.thread && timeOf(latest_reply) >= since)
          threads.push({ place: { ...place, thread: ts }, label, rank, latest: timeOf(latest_reply) });
      }
    };

    const scanned = channels.slice(0, SCAN.channels);
    const labelOf = (channel: Channel): string => (channel.public ? `#${channel.name}` : "a private channel");
    await inBatches(scanned, (channel) => scan(placeOf(channel.place.channel), labelOf(channel)), SCAN.atOnce);
    if (failures.length && failures.length === scanned.length) throw failures[0];
    // First the threads whose opening message has some of the words, then the most recently active.
    threads.sort((a, b) => b.rank - a.rank || b.latest - a.latest);
    await inBatches(threads.slice(0, SCAN.threads), ({ place, label }) => scan(place, label), SCAN.atOnce);

    if (this.#rationed) gaps.add(RATIONED);
    if (channels.length > SCAN.channels) gaps.add(describeUnscanned(channels));
    if (threads.length > SCAN.threads)
      gaps.add(`Replies were searched in only ${SCAN.threads} of ${threads.length} threads.`);
    const sorted = [...hits.values()].sort(byTime).reverse();
    for (const { latest } of threads.slice(SCAN.threads)) stops.push(latest + 1);
    for (const { ts } of sorted.slice(range.limit, range.limit + 1)) stops.push(timeOf(ts) + 1);
    // A thread that went on past `before` cannot be reached by a later search either.
    const earlier = stops.filter((stop) => stop < before);
    const next = earlier.length ? earlier.reduce((a, b) => Math.max(a, b)) : undefined;
    return { hits: await this.#posted(sorted.slice(0, range.limit)), since, before: next, gaps: [...gaps] };
  }

  /**
   * Fetches a whole thread, or a channel's newest messages: more than `limit`, if there are more. A rationed app gets
   * one page of a channel. With `waits` false, a thread gets one page too, and a rate limit rejects at once.
   */
  async #fetch(
    { channel, thread }: Place,
    { since = 0, before, limit }: Range,
    { waits = true } = {},
  ): Promise<Fetched> {
    const latest = before ?? tsOf(this.#api.now() + SKEW_MS);
    const range = {
      channel,
      oldest: tsOf(since - 1),
      latest,
      limit: thread ? PAGE : Math.min(2 * (limit + RATION), PAGE),
    };
    const ask = (waits ? this.#api.patiently : this.#api.call).bind(this.#api);
    // By id, since each page of a thread repeats its opening message.
    const found = new Map<string, Located>();
    let [cursor, hidden]: [string | undefined, boolean] = [undefined, false];
    do {
      const args = { ...range, cursor };
      const page: HistoryPage = thread
        ? ((await ask("conversations.replies", { ...args, ts: thread }).catch(orAbsent)) ?? {})
        : await ask("conversations.history", args);
      for (const message of (page.messages ?? []) as SlackMessage[]) {
        if (Number(message.ts) < Number(latest)) found.set(message.ts, { ...message, channel });
      }
      if (page.has_more && !thread) this.#rationed = isRationed(page);
      hidden ||= page.is_limited === true;
      cursor = page.response_metadata?.next_cursor;
    } while (cursor && (thread ? waits : !this.#rationed && [...found.values()].filter(isChatMessage).length <= limit));
    return { messages: [...found.values()].sort(byTime), more: Boolean(cursor), hidden };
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

/** A private channel is shown by its id, since its name would make the result private. */
function describeUnscanned(channels: Channel[]): string {
  const names = channels.slice(SCAN.channels).map((one) => (one.public ? `#${one.name}` : one.place.channel));
  const shown = names.slice(0, NAMED_CHANNELS).join(", ") + (names.length > NAMED_CHANNELS ? " and others" : "");
  return `Only ${SCAN.channels} of ${channels.length} channels were searched. For the rest, call again with \`channel\`: ${shown}.`;
}

/** What a search missed in a place that it read only back to `oldest`. */
function describeCut({ thread }: Place, label: string, oldest: number, since: number): string {
  if (thread) return `Long threads in ${label} were searched only in part.`;
  const time = new Date(oldest).toJSON();
  return oldest > since
    ? `${label} is busy, and was searched only back to ${time}.`
    : `In ${label}, replies in threads that were opened before ${time} were not searched.`;
}
