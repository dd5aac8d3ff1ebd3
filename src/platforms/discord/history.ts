// Reads Discord's history: a thread's earlier messages, a post that may have arrived, and what the bot missed.

import { type APIMessage, Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import type { Arrival, Message, MissedOptions, Post } from "../../port/platform.ts";
import { readPlace } from "../common/catch-up.ts";
import { orAbsent } from "../common/failures.ts";
import { type Api, PAGE } from "./api.ts";
import { type Directory, isForum, isThreadable, placeIn, type RawChannel } from "./directory.ts";
import { arrivalOf } from "./events.ts";
import { byId, idAt, isAfter } from "./ids.ts";
import { contextOf, isChatMessage, readMessage } from "./message.ts";
import { looksLike } from "./payload.ts";

/** How far a post's time may differ from the time that the bot recorded. */
const SKEW_MS = 5 * SECOND;
/** How many archived threads a catch-up reads. A message unarchives its thread, so few hold a missed message. */
const CLOSED_THREADS_READ = 20;

export class History {
  readonly #api: Api;
  readonly #directory: Directory;

  constructor(api: Api, directory: Directory) {
    this.#api = api;
    this.#directory = directory;
  }

  async earlier(place: Place, before: string): Promise<{ messages: Message[]; gap: boolean }> {
    if (before === place.thread) return { messages: [], gap: false };
    const channelId = await this.#directory.channelIdOf(place);
    const [starter, newest] = await Promise.all([this.#starter(place, channelId), this.#newest(channelId, before)]);
    let raws = starter ? [starter, ...newest] : newest;
    const gap = raws.length > LIMITS.earlierMessages;
    if (gap) {
      const opening = starter ?? (await this.#page(channelId, { after: "0" })).find(isChatMessage);
      raws = [...(opening ? [opening] : []), ...newest.slice(1 - LIMITS.earlierMessages)];
    }
    const read = async (raw: APIMessage): Promise<Message> =>
      readMessage(raw, await contextOf(this.#directory, await this.#directory.channel(raw.channel_id)));
    return { messages: await Promise.all(raws.map(read)), gap };
  }

  /**
   * One call at a time, and channels before threads, since a thread's opening message is in its channel.
   * `places` has the most recently active first.
   */
  async *missed(since: number, places: Place[], options: MissedOptions = {}): AsyncGenerator<Arrival> {
    const after = idAt(since);
    const { only } = options;
    if (only?.thread) return yield* this.#missedInThread(only, after);
    const listed = new Set<string>();
    for (const guild of only?.guild ? [only.guild] : await this.#directory.guilds()) {
      // A place without a channel stands for a whole server.
      const server = only ?? { platform: "discord", channel: "", guild };
      const read = yield* readPlace(server, this.#missedInGuild(guild, after, listed, options), options);
      if (only && !read) return;
    }
    const wanted = places
      .filter(({ channel, thread = channel }) => !listed.has(thread))
      .filter(({ guild, channel }) => !only || (only.channel ? channel === only.channel : guild === only.guild));
    const closed = wanted.filter(({ direct }) => !direct).slice(0, CLOSED_THREADS_READ);
    for (const place of [...wanted.filter(({ direct }) => direct), ...closed]) {
      yield* readPlace(place, this.#missedInUnlisted(place, after, listed), options);
    }
  }

  async *#missedInGuild(
    guild: string,
    after: string,
    listed: Set<string>,
    options: MissedOptions,
  ): AsyncGenerator<Arrival> {
    const only = options.only?.channel;
    const channels = await this.#api.read<RawChannel[]>(Routes.guildChannels(guild)).catch(orAbsent);
    for (const found of [...(channels ?? []), ...(await this.#activeThreads(guild))]) {
      const channel = { ...found, guild_id: guild };
      const place = placeIn(channel);
      listed.add(channel.id);
      if (isForum(channel) || !isAfter(channel.last_message_id, after) || (only && only !== place.channel)) continue;
      const reading = this.#arrivals(channel.id, after, channel);
      // While a channel still fails, its threads are not read again.
      yield* channel.id === only ? reading : readPlace(place, reading, options);
    }
  }

  async *#missedInUnlisted(place: Place, after: string, listed: Set<string>): AsyncGenerator<Arrival> {
    const channelId = await this.#directory.channelIdOf(place).catch(orAbsent);
    if (!channelId || listed.has(channelId)) return;
    listed.add(channelId);
    yield* this.#arrivals(channelId, after);
  }

  async *#missedInThread(place: Place, after: string): AsyncGenerator<Arrival> {
    const channelId = await this.#directory.channelIdOf(place).catch(orAbsent);
    if (!channelId) return;
    const starter = isAfter(channelId, after) ? await this.#starter(place, channelId) : undefined;
    const opening =
      starter && (await arrivalOf(this.#directory, starter, await this.#directory.channel(place.channel)));
    if (opening) yield opening;
    yield* this.#arrivals(channelId, after);
  }

  /** Discord's history leaves out the nonce that holds the marker, so a post is recognised by its content. */
  async find(place: Place, post: Post, since: number): Promise<string[]> {
    const self = await this.#directory.self();
    const found: string[] = [];
    for await (const raw of this.#candidates(place, self, idAt(since - SKEW_MS))) {
      if (raw.author.id === self && isChatMessage(raw) && looksLike(raw, post)) found.push(raw.id);
    }
    return found;
  }

  async *#candidates(place: Place, self: string, after: string): AsyncGenerator<APIMessage> {
    const parent = place.thread ? undefined : await this.#directory.channel(place.channel);
    if (!parent?.guild_id || !isForum(parent))
      return yield* this.#after(await this.#directory.channelIdOf(place), after);
    const posts = (await this.#activeThreads(parent.guild_id))
      .filter(({ id, parent_id, owner_id }) => parent_id === parent.id && owner_id === self && isAfter(id, after))
      .sort(byId);
    for (const { id } of posts) {
      const opening = await this.#api.message(id, id);
      if (opening) yield opening;
    }
  }

  async *#arrivals(id: string, after: string, channel?: RawChannel): AsyncGenerator<Arrival> {
    for await (const raw of this.#after(id, after)) {
      const arrival = await arrivalOf(this.#directory, raw, channel ?? (await this.#directory.channel(id)));
      if (arrival) yield arrival;
    }
  }

  async *#after(channel: string, first: string): AsyncGenerator<APIMessage> {
    for (let after: string | undefined = first; after; ) {
      const page = await this.#page(channel, { after });
      yield* page;
      after = page[PAGE - 1]?.id;
    }
  }

  /** The messages before `last`, oldest first. Returns more than `LIMITS.earlierMessages` if there are more. */
  async #newest(channel: string, last: string): Promise<APIMessage[]> {
    const messages: APIMessage[] = [];
    for (let before: string | undefined = last; before && messages.length <= LIMITS.earlierMessages; ) {
      const page = await this.#page(channel, { before });
      messages.unshift(...page.filter(isChatMessage));
      before = page.at(-PAGE)?.id;
    }
    return messages;
  }

  /** The message from which a thread was opened stays in the parent. */
  async #starter(place: Place, channelId: string): Promise<APIMessage | undefined> {
    if (channelId === place.channel || place.private) return undefined;
    if (!isThreadable(await this.#directory.channel(place.channel))) return undefined;
    const starter = await this.#api.message(place.channel, channelId);
    return starter && isChatMessage(starter) ? starter : undefined;
  }

  /** Oldest first. */
  async #page(channel: string, from: { after: string } | { before: string }): Promise<APIMessage[]> {
    return (await this.#api.messages(channel, from).catch(orAbsent))?.reverse() ?? [];
  }

  async #activeThreads(guild: string): Promise<RawChannel[]> {
    return (await this.#api.activeThreads(guild).catch(orAbsent)) ?? [];
  }
}
