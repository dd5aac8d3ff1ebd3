// Reads and searches Discord's channels.

import { setTimeout as sleep } from "node:timers/promises";
import { type APIMessage, Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { channelKey } from "../../agent/scope.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import type { Channel, Found, Page, Posted, Range, SearchRange } from "../../port/platform.ts";
import { orAbsent } from "../common/failures.ts";
import { describeOlderThreads, OLDER_THREADS_UNKNOWN } from "../common/older-threads.ts";
import { type Api, PAGE } from "./api.ts";
import { type Directory, isForum, linkTo, nameOf, placeIn, type RawChannel } from "./directory.ts";
import { byId, ID, idAt, isAfter } from "./ids.ts";
import { contentOf, contextOf, isChatMessage } from "./message.ts";

/**
 * A search names each channel, so that hidden channels cannot crowd out the hits. More than `channels` would not fit in
 * a URL.
 */
const SEARCH = { page: 25, pages: 8, channels: 200, tries: 3 };
/** The most forum posts that one read shows, since each post's opening message takes a call. */
const FORUM_POSTS = 25;
const ARCHIVE_PAGES = 20;
/** The most words that may lie between two of a query's. Discord's default is 2, and this is its maximum. */
const SLOP = 100;

/** While Discord indexes a server, it gives `retry_after` in place of messages. */
interface Results {
  messages?: APIMessage[][];
  threads?: RawChannel[];
  total_results?: number;
  retry_after?: number;
  doing_deep_historical_index?: boolean;
}

/** What a search left out: in sentences, and as the times before which it did not look. */
interface LeftOut {
  gaps: Set<string>;
  before: number[];
}

export class Reader {
  readonly #api: Api;
  readonly #directory: Directory;

  constructor(api: Api, directory: Directory) {
    this.#api = api;
    this.#directory = directory;
  }

  async read({ place, message }: Channel, range: Range): Promise<Page> {
    if (range.before && !ID.test(range.before)) {
      throw new ThreadlingError("arguments", "`before` is not a message's id.", "Call again without it.");
    }
    const { channel, thread } = place;
    const id = thread ?? channel;
    if (!thread && isForum(await this.#directory.channel(channel))) return this.#forum(place, range);
    // A linked message with no thread stands alone.
    const { raws, before } = message && !thread ? { raws: [], before: undefined } : await this.#newest(id, range);
    // A thread's opening message is in its channel or, in a forum, in the thread.
    const opening = id !== channel && !place.private && !range.before;
    const besides = await Promise.all([
      opening ? this.#message(isForum(await this.#directory.channel(channel)) ? id : channel, id) : undefined,
      message && message !== id && !raws.some((raw) => raw.id === message) ? this.#message(id, message) : undefined,
    ]);
    const once = new Map([...besides.flatMap((raw) => raw ?? []), ...raws].map((raw) => [raw.id, raw]));
    const messages = await Promise.all([...once.values()].sort(byId).map((raw) => this.#posted(raw)));
    if (!range.since || range.before || thread || message || !place.guild) return { messages, before };
    const gaps = await this.#olderThreads(place.guild, channel, range.since).catch(() => [OLDER_THREADS_UNKNOWN]);
    return { messages, before, gaps };
  }

  async #olderThreads(guild: string, channel: string, since: number): Promise<string[]> {
    const found = await this.#api.activeThreads(guild);
    for await (const { threads, oldest } of this.#archive(channel)) {
      found.push(...threads);
      if (oldest < since) break;
    }
    const after = idAt(since);
    const older = found
      .filter((thread) => thread.parent_id === channel && !placeIn({ ...thread, guild_id: guild }).private)
      .filter(({ id, last_message_id }) => !isAfter(id, after) && isAfter(last_message_id, after));
    return describeOlderThreads(older.map(({ id }) => linkTo(guild, id)));
  }

  async search(channels: Channel[], words: string[], range: SearchRange): Promise<Found> {
    const hits: Posted[] = [];
    const left: LeftOut = { gaps: new Set(), before: [] };
    const { gaps } = left;
    if (channels.some(({ place }) => place.direct)) gaps.add("Discord cannot search a DM: read it instead.");
    if (words.length > 1) gaps.add(`Discord misses a message in which the words are over ${SLOP} words apart.`);
    for (const guild of new Set(channels.flatMap(({ place }) => place.guild ?? []))) {
      const places = channels.map(({ place }) => place).filter((place) => place.guild === guild);
      for (let at = 0; at < places.length; at += SEARCH.channels) {
        hits.push(...(await this.#searchIn(guild, places.slice(at, at + SEARCH.channels), words, range, left)));
      }
    }
    hits.sort(byId).reverse();
    const stops = [...left.before, ...hits.slice(range.limit, range.limit + 1).map(({ at }) => at + 1)];
    const before = stops.length ? Math.max(...stops) : undefined;
    return { hits: hits.slice(0, range.limit), since: range.since, before, gaps: [...gaps] };
  }

  /** Searches some channels of one server, and records in `left` what the search did not cover. */
  async #searchIn(
    guild: string,
    places: Place[],
    words: string[],
    range: SearchRange,
    left: LeftOut,
  ): Promise<Posted[]> {
    const wanted = new Set(places.map(channelKey));
    const ids = new Set(places.map((place) => (place.private && place.thread) || place.channel));
    const query = Object.entries({ limit: `${SEARCH.page}`, sort_by: "timestamp" });
    if (words.length) query.push(["content", words.join(" ")], ["slop", `${SLOP}`]);
    // An age-restricted channel is among `places` only where it may be read.
    query.push(["include_nsfw", "true"]);
    if (range.since) query.push(["min_id", idAt(range.since)]);
    if (range.before) query.push(["max_id", idAt(range.before)]);
    if (range.from) query.push(["author_id", range.from]);
    for (const id of ids) query.push(["channel_id", id]);
    const hits = new Map<string, Posted>();
    for (let offset = 0; hits.size <= range.limit; offset += SEARCH.page) {
      const found = await this.#results(guild, [...query, ["offset", `${offset}`]]);
      if (found.doing_deep_historical_index)
        left.gaps.add("Discord is still indexing this server, so older messages may be missing.");
      for (const raw of (found.messages ?? []).flat().filter(isChatMessage)) {
        const thread = found.threads?.find(({ id }) => id === raw.channel_id);
        const channel = thread ?? (await this.#directory.channel(raw.channel_id).catch(orAbsent));
        const holder = channel && { ...channel, guild_id: guild };
        if (holder && wanted.has(channelKey(placeIn(holder)))) hits.set(raw.id, await this.#posted(raw, holder));
      }
      if (offset + SEARCH.page >= (found.total_results ?? 0)) break;
      if (offset + SEARCH.page < SEARCH.pages * SEARCH.page) continue;
      left.gaps.add(`Only the newest ${offset + SEARCH.page} matches were looked at.`);
      // Not the time of the last match, which may be in a private thread.
      const oldest = [...hits.values()].at(-1);
      if (oldest) left.before.push(oldest.at);
      break;
    }
    return [...hits.values()];
  }

  async #results(guild: string, query: [string, string][]): Promise<Results> {
    for (let tries = 1; ; tries++) {
      const found = await this.#api.read<Results>(`/guilds/${guild}/messages/search`, query);
      if (found.messages) return found;
      if (tries === SEARCH.tries) {
        throw new ThreadlingError(
          "discord-indexing",
          "Discord is still indexing this server.",
          "Search again later, or read a channel.",
        );
      }
      await sleep(Math.min(found.retry_after || 0.5, 5) * SECOND);
    }
  }

  async #newest(channel: string, range: Range): Promise<{ raws: APIMessage[]; before?: string }> {
    const after = idAt(range.since ?? 0);
    const raws: APIMessage[] = [];
    for (let { before } = range; ; ) {
      const page = await this.#api.messages(channel, before ? { before } : {});
      const recent = page.filter(({ id }) => isAfter(id, after));
      raws.push(...recent.filter(isChatMessage));
      if (raws.length > range.limit) return { raws: raws.slice(0, range.limit), before: raws[range.limit - 1]?.id };
      if (recent.length < PAGE) return { raws };
      before = page.at(-1)?.id;
    }
  }

  /** Reads a forum: the opening messages of its posts, both active and archived. */
  async #forum({ channel, guild = "" }: Place, { since = 0, before, limit }: Range): Promise<Page> {
    const count = Math.min(limit, FORUM_POSTS);
    const found = new Map<string, RawChannel>();
    const add = (threads: RawChannel[]): void => {
      for (const post of threads) {
        const inRange = (!before || isAfter(before, post.id)) && isAfter(post.last_message_id ?? post.id, idAt(since));
        if (post.parent_id === channel && inRange) found.set(post.id, post);
      }
    };
    add(await this.#api.activeThreads(guild));
    const gaps: string[] = [];
    try {
      for await (const { threads, oldest } of this.#archive(channel)) {
        add(threads);
        // Posts on later pages were opened, and last written in, before `oldest`.
        if (oldest < since || [...found.keys()].filter((id) => isAfter(id, idAt(oldest))).length > count) break;
      }
    } catch (error) {
      gaps.push(`Archived posts may be missing: ${explain(error)}`);
    }
    const posts = [...found.values()].sort(byId);
    const newest = posts.slice(-count);
    const reading = newest.map(async (post): Promise<Posted[]> => {
      const raw = await this.#message(post.id, post.id);
      return raw ? [{ ...(await this.#posted(raw, { ...post, guild_id: guild })), replies: post.message_count }] : [];
    });
    const messages = (await Promise.all(reading)).flat();
    return { messages, before: newest.length < posts.length ? newest[0]?.id : undefined, gaps };
  }

  /** Pages of archived threads, the last archived first. `oldest` is when a page's last thread was archived. */
  async *#archive(channel: string): AsyncGenerator<{ threads: RawChannel[]; oldest: number }> {
    let before: string | undefined;
    for (let pages = 0; pages < ARCHIVE_PAGES; pages++) {
      const query = { limit: String(PAGE), ...(before && { before }) };
      const route = Routes.channelThreads(channel, "public");
      const { threads, has_more } = await this.#api.read<{ threads: RawChannel[]; has_more?: boolean }>(route, query);
      before = threads.at(-1)?.thread_metadata?.archive_timestamp;
      yield { threads, oldest: before ? Date.parse(before) : 0 };
      if (!has_more || !before) return;
    }
    const message = `Only the last ${ARCHIVE_PAGES * PAGE} to be archived are listed.`;
    throw new ThreadlingError("too-large", message, "Search the forum for older ones.");
  }

  async #message(channel: string, id: string): Promise<APIMessage | undefined> {
    const raw = await this.#api.message(channel, id);
    return raw && isChatMessage(raw) ? raw : undefined;
  }

  /** Uses the author's account name, since each nickname would take a call. */
  async #posted(raw: APIMessage, holder?: RawChannel): Promise<Posted> {
    const channel = holder ?? (await this.#directory.channel(raw.channel_id));
    return {
      ...contentOf(raw, await contextOf(this.#directory, channel)),
      author: { id: raw.author.id, name: nameOf(raw.author), bot: Boolean(raw.author.bot || raw.webhook_id) },
      place: placeIn(channel, raw.id),
      link: linkTo(channel.guild_id, channel.id, raw.id),
      replies: (raw.thread as RawChannel | undefined)?.message_count,
    };
  }
}
