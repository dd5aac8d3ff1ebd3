// Reads and searches Discord's channels.
import { setTimeout as sleep } from "node:timers/promises";
import { type APIMessage, Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { channelKey } from "../../agent/scope.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import type { Channel, Found, Page, Posted, Range } from "../../port/platform.ts";
import { type Api, orAbsent } from "./api.ts";
import { type Directory, isForum, linkTo, nameOf, placeIn, type Channel as Raw } from "./directory.ts";
import { idAt, isAfter, PAGE } from "./history.ts";
import { contentOf, contextOf, isChatMessage } from "./read.ts";

/** More than `channels` would not fit in an address. Each is named, so that closed ones cannot crowd out the hits. */
const SEARCH = { page: 25, pages: 8, channels: 200, tries: 3 };
/** Each opening message of a forum's post takes a call. */
const FORUM_POSTS = 25;

/** While Discord indexes a server, it gives `retry_after` in place of messages. */
interface Results {
  messages?: APIMessage[][];
  threads?: Raw[];
  total_results?: number;
  retry_after?: number;
}

const byId = (a: { id: string }, b: { id: string }): number => (isAfter(a.id, b.id) ? 1 : -1);

export class Reader {
  readonly #api: Api;
  readonly #directory: Directory;

  constructor(api: Api, directory: Directory) {
    this.#api = api;
    this.#directory = directory;
  }

  async read({ place, message }: Channel, range: Range): Promise<Page> {
    if (range.before && !/^\d{17,20}$/.test(range.before)) {
      throw new ThreadlingError("arguments", "`before` is not a message's id.", "Give the one that a result names.");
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
    return { messages: await Promise.all([...once.values()].sort(byId).map((raw) => this.#posted(raw))), before };
  }

  async search(channels: Channel[], words: string[], range: Omit<Range, "before">): Promise<Found> {
    const hits: Posted[] = [];
    for (const guild of new Set(channels.flatMap(({ place }) => place.guild ?? []))) {
      const places = channels.map(({ place }) => place).filter((place) => place.guild === guild);
      for (let at = 0; at < places.length; at += SEARCH.channels) {
        hits.push(...(await this.#searchIn(guild, places.slice(at, at + SEARCH.channels), words, range)));
      }
    }
    const gaps = channels.some(({ place }) => place.direct) ? ["Discord cannot search a DM: read it instead."] : [];
    return { hits: hits.sort(byId).reverse().slice(0, range.limit), since: range.since, gaps };
  }

  async #searchIn(guild: string, places: Place[], words: string[], range: Omit<Range, "before">): Promise<Posted[]> {
    const wanted = new Set(places.map(channelKey));
    const ids = new Set(places.map((place) => (place.private && place.thread) || place.channel));
    const query = Object.entries({ content: words.join(" "), limit: `${SEARCH.page}`, sort_by: "timestamp" });
    if (range.since) query.push(["min_id", idAt(range.since)]);
    for (const id of ids) query.push(["channel_id", id]);
    const hits = new Map<string, Posted>();
    for (let offset = 0; offset < SEARCH.pages * SEARCH.page && hits.size < range.limit; offset += SEARCH.page) {
      const found = await this.#results(guild, [...query, ["offset", `${offset}`]]);
      for (const raw of (found.messages ?? []).flat().filter(isChatMessage)) {
        const thread = found.threads?.find(({ id }) => id === raw.channel_id);
        const channel = thread ?? (await this.#directory.channel(raw.channel_id).catch(orAbsent));
        const holder = channel && { ...channel, guild_id: guild };
        if (holder && wanted.has(channelKey(placeIn(holder)))) hits.set(raw.id, await this.#posted(raw, holder));
      }
      if (offset + SEARCH.page >= (found.total_results ?? 0)) break;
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
      const query = { limit: String(PAGE), ...(before && { before }) };
      const page = await this.#api.read<APIMessage[]>(Routes.channelMessages(channel), query);
      const recent = page.filter(({ id }) => isAfter(id, after));
      raws.push(...recent.filter(isChatMessage));
      if (raws.length > range.limit) return { raws: raws.slice(0, range.limit), before: raws[range.limit - 1]?.id };
      if (recent.length < PAGE) return { raws };
      before = page.at(-1)?.id;
    }
  }

  /** The opening messages of its open posts, each under its title. */
  async #forum({ channel, guild = "" }: Place, { since = 0, before, limit }: Range): Promise<Page> {
    const { threads } = await this.#api.read<{ threads: Raw[] }>(Routes.guildActiveThreads(guild));
    const posts = threads
      .filter(({ id, parent_id }) => parent_id === channel && (!before || isAfter(before, id)))
      .filter(({ id, last_message_id }) => isAfter(last_message_id ?? id, idAt(since)))
      .sort(byId);
    const newest = posts.slice(-Math.min(limit, FORUM_POSTS));
    const reading = newest.map(async (post): Promise<Posted[]> => {
      const raw = await this.#message(post.id, post.id);
      const posted = raw && (await this.#posted(raw, { ...post, guild_id: guild }));
      return posted ? [{ ...posted, text: `${post.name}\n${posted.text}`, replies: post.message_count }] : [];
    });
    return {
      messages: (await Promise.all(reading)).flat(),
      before: newest.length < posts.length ? newest[0]?.id : undefined,
    };
  }

  async #message(channel: string, id: string): Promise<APIMessage | undefined> {
    const raw = await this.#api.read<APIMessage>(Routes.channelMessage(channel, id)).catch(orAbsent);
    return raw && isChatMessage(raw) ? raw : undefined;
  }

  /** Authors go by their account's name, since a nickname would take a call for each. */
  async #posted(raw: APIMessage, holder?: Raw): Promise<Posted> {
    const channel = holder ?? (await this.#directory.channel(raw.channel_id));
    return {
      ...contentOf(raw, await contextOf(this.#directory, channel)),
      author: { id: raw.author.id, name: nameOf(raw.author), bot: Boolean(raw.author.bot || raw.webhook_id) },
      place: placeIn(channel, raw.id),
      link: linkTo(channel.guild_id, channel.id, raw.id),
      replies: (raw.thread as Raw | undefined)?.message_count,
    };
  }
}
