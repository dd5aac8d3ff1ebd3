import { RESTJSONErrorCodes as Code, Routes, ThreadAutoArchiveDuration } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { SendError } from "../../bot/platform.ts";
import { explain, hasCode } from "../../util/errors.ts";
import { caption } from "../common/controls.ts";
import { isRefusal } from "../common/failures.ts";
import { Lookups } from "../common/lookups.ts";
import { type Api, answered, isForbidden, orAbsent } from "./api.ts";
import { type Channel, type Directory, isForum } from "./directory.ts";
import type { Payload } from "./payload.ts";
import type { PrivateNotes } from "./private-notes.ts";
import { DEFAULT_TITLE } from "./reader.ts";

const NO_PERMISSION = "I answer in threads and may not open one here. An admin can give me Create Public Threads.";
const NO_ROOM = "I answer in threads, and this server has too many open. Close some, then ask again.";

/** Opens threads. A place names its thread before that exists, as a thread takes the id of its opening message. */
export class Threads {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #notes: PrivateNotes;
  readonly #opened = new Lookups<void>(2000);

  constructor(api: Api, directory: Directory, notes: PrivateNotes) {
    this.#api = api;
    this.#directory = directory;
    this.#notes = notes;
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

  async #ensure(place: Place, thread: string): Promise<void> {
    const { channel, title } = place;
    if (this.#directory.cached(thread) || isForum(await this.#directory.channel(channel))) return;
    const exists = async (): Promise<boolean> => Boolean(await this.#directory.channel(thread).catch(orAbsent));
    if (!title && (await exists())) return;
    try {
      await named(title, (body) => this.#api.call("post", Routes.threads(channel, thread), { body }));
    } catch (error) {
      if (answered(error, Code.ThreadAlreadyCreatedForMessage)) return;
      if (!isRefusal(error)) throw error;
      // The thread outlives its opening message, and the permission to make it.
      if (await exists()) return;
      if (isForbidden(error)) await this.#notes.apologise(place, NO_PERMISSION);
      if (answered(error, Code.MaximumActiveThreads)) await this.#notes.apologise(place, NO_ROOM);
      throw new SendError("place-gone", `The thread could not be opened. ${error.message}`, error.remedy);
    }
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
