import { RESTJSONErrorCodes as Code, Routes, ThreadAutoArchiveDuration } from "discord.js";
import type { Place } from "../../core/chat.ts";
import { explain, hasCode } from "../../core/errors.ts";
import { type Cursors, SendError } from "../../core/platform.ts";
import { type Api, answered, orAbsent } from "./api.ts";
import { type Channel, type Directory, isForum } from "./directory.ts";
import { Lookups } from "./lookups.ts";
import { caption, type Payload, payloadOf } from "./payload.ts";
import { DEFAULT_TITLE } from "./reader.ts";

const NO_PERMISSION = "I answer in threads and may not open one here. An admin can give me Create Public Threads.";
const NO_ROOM = "I answer in threads, and this server has too many open. Close some, then ask again.";

/** Opens threads. A place names its thread before that exists, as a thread takes the id of its opening message. */
export class Threads {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #cursors: Cursors;
  readonly #opened = new Lookups<void>(2000);

  constructor(api: Api, directory: Directory, cursors: Cursors) {
    this.#api = api;
    this.#directory = directory;
    this.#cursors = cursors;
  }

  /** Resolves with the id to write to, once it exists. Rejects with a `SendError`, as no post has been made. */
  async open(place: Place): Promise<string> {
    try {
      const home = await this.#directory.homeOf(place);
      if (home !== place.channel) await this.#opened.get(home, () => this.#ensure(place, home));
      return home;
    } catch (error) {
      if (error instanceof SendError) throw error;
      throw new SendError("unavailable", `The thread could not be opened: ${explain(error)}`);
    }
  }

  /** In a forum, a message at the top is a thread of its own, with one id for both. */
  async openForumPost(place: Place, { body, files }: Payload): Promise<string> {
    const title = place.title ?? String(body.content);
    const post = await named(title, (fields) =>
      this.#api.call<Channel>("post", Routes.threads(place.channel), { body: { ...fields, message: body }, files }),
    );
    return post.id;
  }

  /** A new message unarchives a thread, but a change to an old one is refused. */
  async unarchiving(thread: string, change: () => Promise<unknown>): Promise<void> {
    try {
      await change();
    } catch (error) {
      if (!answered(error, Code.InvalidActionOnArchivedThread)) throw error;
      await this.#api.call("patch", Routes.channel(thread), { body: { archived: false } });
      await change();
    }
  }

  async #ensure({ channel, title }: Place, thread: string): Promise<void> {
    if (this.#directory.cached(thread) || isForum(await this.#directory.channel(channel))) return;
    const exists = async (): Promise<boolean> => Boolean(await this.#directory.channel(thread).catch(orAbsent));
    if (!title && (await exists())) return;
    try {
      await named(title, (body) => this.#api.call("post", Routes.threads(channel, thread), { body }));
    } catch (error) {
      if (answered(error, Code.ThreadAlreadyCreatedForMessage)) return;
      if (!(error instanceof SendError) || error.code === "rate-limit" || error.code === "unavailable") throw error;
      // The thread outlives its opening message, and the permission to make it.
      if (await exists()) return;
      if (answered(error, Code.MissingPermissions)) await this.#apologise(channel, thread, NO_PERMISSION);
      if (answered(error, Code.MaximumActiveThreads)) await this.#apologise(channel, thread, NO_ROOM);
      throw new SendError("place-gone", `The thread could not be opened. ${error.message}`, error.remedy);
    }
  }

  async #apologise(channel: string, message: string, text: string): Promise<void> {
    if (!(await this.#cursors.claim(`discord:no-thread:${message}`))) return;
    const body = { ...payloadOf({ text }).body, message_reference: { message_id: message, fail_if_not_exists: false } };
    await this.#api.call("post", Routes.channelMessages(channel), { body }).catch(orAbsent);
  }
}

/** A server's moderation may refuse a name that it took as a message. */
function named<T>(title: string | undefined, create: (fields: object) => Promise<T>): Promise<T> {
  const attempt = (name: string): Promise<T> =>
    create({ name: caption(name, 100), auto_archive_duration: ThreadAutoArchiveDuration.OneDay });
  return attempt(title || DEFAULT_TITLE).catch((error) => {
    if (!hasCode(error, "refused") || answered(error, Code.ThreadAlreadyCreatedForMessage)) throw error;
    return attempt(DEFAULT_TITLE);
  });
}
