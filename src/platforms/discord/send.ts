// Everything that the bot writes to Discord outside an interaction, and the threads that it opens to write in.

import {
  type APIGuildForumChannel,
  type APIMessage,
  type APIThreadChannel,
  ChannelFlags,
  RESTJSONErrorCodes as Code,
  Routes,
  ThreadAutoArchiveDuration,
} from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { explanation, hasCode, problemOf } from "../../lib/errors.ts";
import type { LanguageAt } from "../../lib/language.ts";
import { type Phrase, sentences } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";
import { type Post, SendError } from "../../port/platform.ts";
import type { Cursors } from "../../store/cursors.ts";
import { answered, isRefusal, orAbsent } from "../common/failures.ts";
import { caption } from "../common/form-controls.ts";
import { Lookups } from "../common/lookups.ts";
import { type Api, isForbidden } from "./api.ts";
import { type Directory, isForum, isThreadable, type RawChannel } from "./directory.ts";
import { mentionsBot } from "./message.ts";
import { type Payload, payloadOf, privatePost } from "./payload.ts";
import { DISCORD } from "./phrases.ts";

const NAME_CHARS = 100;

export class Sender {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #cursors: Cursors;
  readonly #languageAt: LanguageAt;
  readonly #log: Log;
  readonly #opened = new Lookups<void>(2000);

  constructor(api: Api, directory: Directory, cursors: Cursors, languageAt: LanguageAt, log: Log) {
    this.#api = api;
    this.#directory = directory;
    this.#cursors = cursors;
    this.#languageAt = languageAt;
    this.#log = log;
  }

  async post(place: Place, post: Post, marker: string): Promise<string> {
    const { body, files } = payloadOf(post);
    if (!place.thread && (await this.#inForum(place))) return this.#openForumPost(place, { body, files });
    const route = Routes.channelMessages(await this.openThread(place));
    const once = { ...body, nonce: marker, enforce_nonce: true };
    try {
      return (await this.#api.call<APIMessage>("post", route, { body: once, files })).id;
    } catch (error) {
      if (place.thread && isForbidden(error)) await this.#explainSilence(place, DISCORD.mayNotWrite());
      if (place.thread && answered(error, Code.UnknownChannel))
        Object.assign(error as SendError, { isAboutThread: true });
      throw error;
    }
  }

  async edit(place: Place, id: string, post: Post): Promise<void> {
    const channel = await this.#channelHolding(place, id);
    const route = Routes.channelMessage(channel, id);
    await this.#unarchiving(channel, () => this.#api.call("patch", route, payloadOf({ ...post, notify: [] })));
  }

  async remove(place: Place, id: string): Promise<void> {
    try {
      const channel = await this.#channelHolding(place, id);
      await this.#unarchiving(channel, () => this.#api.call("delete", Routes.channelMessage(channel, id)));
    } catch (error) {
      if (!answered(error, Code.UnknownMessage, Code.UnknownChannel)) throw error;
    }
  }

  async rename(place: Place, next?: string): Promise<void> {
    const { thread, title } = place;
    if (!thread || !title) return;
    const route = Routes.channel(thread);
    const channel = await this.#api.read<APIThreadChannel>(route).catch(orAbsent);
    if (channel?.owner_id !== (await this.#directory.self()) || channel.name !== caption(title, NAME_CHARS)) return;
    const rename = (name: string): Promise<unknown> => this.#api.call("patch", route, { body: { name } });
    await this.#unarchiving(thread, () => rename(caption(next || this.#neutralName(place), NAME_CHARS)));
  }

  #neutralName(place: Place): string {
    return this.#languageAt(place).say(DISCORD.threadName());
  }

  /** A thread's opening message is in the parent, except in a forum. */
  async #channelHolding(place: Place, id: string): Promise<string> {
    if (place.thread && place.thread !== id) return this.#directory.channelIdOf(place);
    return (await this.#inForum(place)) ? id : place.channel;
  }

  async #inForum(place: Place): Promise<boolean> {
    return !place.direct && isForum(await this.#directory.channel(place.channel));
  }

  /**
   * Resolves with the id to write to. A thread takes the id of its opening message, so a place can name one that is
   * yet to be created. Rejects only with a `SendError`, since nothing has been posted.
   */
  async openThread(place: Place): Promise<string> {
    try {
      const channelId = await this.#directory.channelIdOf(place);
      if (channelId !== place.channel) await this.#opened.get(channelId, () => this.#ensureThread(place, channelId));
      return channelId;
    } catch (error) {
      if (error instanceof SendError) throw error;
      throw new SendError("unavailable", sentences(DISCORD.threadNotOpened(), explanation(error)));
    }
  }

  /** In a forum, a message at the top is a thread of its own, with one id for both. */
  async #openForumPost(place: Place, { body, files }: Payload): Promise<string> {
    const title = place.title ?? String(body.content);
    const content = { message: body, applied_tags: await this.#requiredTags(place.channel) };
    const post = await createNamed(title, this.#neutralName(place), (fields) =>
      this.#api.call<RawChannel>("post", Routes.threads(place.channel), { body: { ...fields, ...content }, files }),
    );
    return post.id;
  }

  /** A forum may require a tag on each post. A moderated tag needs Manage Threads, so it is the last resort. */
  async #requiredTags(forum: string): Promise<string[] | undefined> {
    const { flags = 0, available_tags: tags = [] } = await this.#api.read<APIGuildForumChannel>(Routes.channel(forum));
    const tag = tags.find(({ moderated }) => !moderated) ?? tags[0];
    return tag && flags & ChannelFlags.RequireTag ? [tag.id] : undefined;
  }

  /** Runs `change`, and unarchives the thread if needed. Only a new message unarchives a thread by itself. */
  async #unarchiving(thread: string, change: () => Promise<unknown>): Promise<void> {
    try {
      await change();
    } catch (error) {
      if (!answered(error, Code.InvalidActionOnArchivedThread)) throw error;
      await this.#api.call("patch", Routes.channel(thread), { body: { archived: false } });
      await change();
    }
  }

  async #ensureThread(place: Place, thread: string): Promise<void> {
    const { channel, title } = place;
    if (this.#directory.cached(thread) || isForum(await this.#directory.channel(channel))) return;
    const exists = async (): Promise<boolean> => Boolean(await this.#directory.channel(thread).catch(orAbsent));
    if (!title && (await exists())) return;
    try {
      await createNamed(title, this.#neutralName(place), (body) =>
        this.#api.call("post", Routes.threads(channel, thread), { body }),
      );
    } catch (error) {
      if (answered(error, Code.ThreadAlreadyCreatedForMessage)) return;
      if (!isRefusal(error)) throw error;
      // The thread may exist even though its opening message, or the permission to create it, is gone.
      if (await exists()) return;
      if (isForbidden(error)) await this.#explainSilence(place, DISCORD.mayNotOpen());
      if (answered(error, Code.MaximumActiveThreads)) await this.#explainSilence(place, DISCORD.tooManyThreads());
      const message = sentences(DISCORD.threadNotOpened(), error.texts.message);
      if (answered(error, Code.UnknownMessage)) throw SendError.threadGone(message, error.texts.remedy);
      throw new SendError("place-gone", message, error.texts.remedy);
    }
  }

  /** Outside an interaction, only a DM is private. */
  async sendPrivate(person: string, text: string): Promise<void> {
    const dm = await this.#api.openDm(person);
    await this.#api.call("post", Routes.channelMessages(dm.id), payloadOf(privatePost(text)));
  }

  /** Says once why a request gets no answer: as a reply in the channel, or else by DM. Never rejects. */
  async #explainSilence(place: Place, why: Phrase): Promise<void> {
    const language = this.#languageAt(place);
    try {
      const request = await this.#request(place);
      if (!request || !(await this.#cursors.claim(`discord:no-answer:${request.id}`))) return;
      if ((await this.#repliedInChannel(place, request, language.say(why))) || request.author.bot) return;
      const note = sentences(DISCORD.couldNotAnswer({ channel: `<#${request.channel_id}>` }), why);
      await this.sendPrivate(request.author.id, language.say(note));
    } catch (error) {
      this.#log.warn({ channel: place.channel, ...problemOf(error) }, "Nobody could be told why no answer comes");
    }
  }

  /** The newest mention of the bot in a thread, or else the thread's opening message. */
  async #request(place: Place): Promise<APIMessage | undefined> {
    const [channelId, self, roles] = await Promise.all([
      this.#directory.channelIdOf(place),
      this.#directory.self(),
      this.#directory.roles(place.guild),
    ]);
    const newest = await this.#api.read<APIMessage[]>(Routes.channelMessages(channelId)).catch(orAbsent);
    return (
      newest?.find((message) => !message.author.bot && mentionsBot(message, self, roles)) ??
      (await this.#api.message(place.channel, channelId))
    );
  }

  async #repliedInChannel({ channel }: Place, request: APIMessage, text: string): Promise<boolean> {
    if (request.channel_id !== channel || !isThreadable(await this.#directory.channel(channel))) return false;
    const body = { ...payloadOf({ text }).body, message_reference: { message_id: request.id } };
    return Boolean(await this.#api.call("post", Routes.channelMessages(channel), { body }).catch(orAbsent));
  }
}

/** Retries with a neutral name, since moderation may refuse a thread's name that it allowed as a message. */
function createNamed<T>(
  title: string | undefined,
  neutral: string,
  create: (fields: object) => Promise<T>,
): Promise<T> {
  const attempt = (name: string): Promise<T> =>
    create({ name: caption(name, NAME_CHARS), auto_archive_duration: ThreadAutoArchiveDuration.OneDay });
  return attempt(title || neutral).catch((error) => {
    if (!hasCode(error, "refused") || answered(error, Code.ThreadAlreadyCreatedForMessage)) throw error;
    return attempt(neutral);
  });
}
