import type { Place } from "../../agent/scope.ts";
import type { Message, Post } from "../../bot/platform.ts";
import { hasCode } from "../../util/errors.ts";
import { LIMITS, MINUTE } from "../../util/limits.ts";
import type { Api } from "./api.ts";
import { fileName } from "./blocks.ts";
import { isOwn, isSpoken, type Reader } from "./reader.ts";
import { byTime, type SlackMessage, tsOf } from "./wire.ts";

/** How far this machine's clock may be ahead of Slack's. */
const SKEW_MS = 2 * MINUTE;

interface Range {
  oldest?: string;
  latest?: string;
}

/** Reads what was said before. */
export class History {
  readonly #api: Api;
  readonly #reader: Reader;

  constructor(api: Api, reader: Reader) {
    this.#api = api;
    this.#reader = reader;
  }

  async earlier({ channel, thread }: Place, before: string): Promise<{ messages: Message[]; gap: boolean }> {
    if (!thread) return { messages: [], gap: false };
    const self = await this.#api.self();
    const kept: SlackMessage[] = [];
    let gap = false;
    for await (const message of this.messages(channel, thread, { latest: before })) {
      if (!isSpoken(message) || kept.push(message) <= LIMITS.earlierMessages) continue;
      kept.sort(byTime).splice(1, 1);
      gap = true;
    }
    return { messages: await Promise.all(kept.sort(byTime).map((message) => this.#reader.read(message, self))), gap };
  }

  /** An upload carries no marker, so it is known by its name. Its id is the one that `post` gives. */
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
  async sharing(channel: string, file: string, since: number): Promise<string | undefined> {
    for await (const { ts, files } of this.messages(channel, undefined, { oldest: tsOf(since - SKEW_MS) })) {
      if (files?.some(({ id }) => id === file)) return ts;
    }
    return undefined;
  }

  /** A thread, or the top of a channel newest first. A place that is gone has no messages. */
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
