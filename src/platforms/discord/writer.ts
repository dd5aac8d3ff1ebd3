import { type APIMessage, RESTJSONErrorCodes as Code, Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import type { Post } from "../../bot/platform.ts";
import { type Api, answered, isForbidden } from "./api.ts";
import { type Directory, isForum } from "./directory.ts";
import { payloadOf } from "./payload.ts";
import type { PrivateNotes } from "./private-notes.ts";
import type { Threads } from "./threads.ts";

const MAY_NOT_WRITE =
  "I lack the permission to answer. An admin can give me Send Messages and Send Messages in Threads.";

/** Posts, edits and removes the bot's messages. */
export class Writer {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #threads: Threads;
  readonly #notes: PrivateNotes;

  constructor(api: Api, directory: Directory, threads: Threads, notes: PrivateNotes) {
    this.#api = api;
    this.#directory = directory;
    this.#threads = threads;
    this.#notes = notes;
  }

  async post(place: Place, post: Post, marker: string): Promise<string> {
    const { body, files } = payloadOf(post);
    if (!place.thread && (await this.#inForum(place))) return this.#threads.openForumPost(place, { body, files });
    const route = Routes.channelMessages(await this.#threads.open(place));
    const once = { ...body, nonce: marker, enforce_nonce: true };
    try {
      return (await this.#api.call<APIMessage>("post", route, { body: once, files })).id;
    } catch (error) {
      if (place.thread && isForbidden(error)) await this.#notes.apologise(place, MAY_NOT_WRITE);
      throw error;
    }
  }

  async edit(place: Place, id: string, post: Post): Promise<void> {
    const channel = await this.#channelHolding(place, id);
    const route = Routes.channelMessage(channel, id);
    await this.#threads.unarchiving(channel, () => this.#api.call("patch", route, payloadOf(post)));
  }

  async remove(place: Place, id: string): Promise<void> {
    try {
      const channel = await this.#channelHolding(place, id);
      await this.#threads.unarchiving(channel, () => this.#api.call("delete", Routes.channelMessage(channel, id)));
    } catch (error) {
      if (!answered(error, Code.UnknownMessage, Code.UnknownChannel)) throw error;
    }
  }

  /** A thread's opening message is in the parent, except in a forum. */
  async #channelHolding(place: Place, id: string): Promise<string> {
    if (place.thread && place.thread !== id) return this.#directory.homeOf(place);
    return (await this.#inForum(place)) ? id : place.channel;
  }

  async #inForum(place: Place): Promise<boolean> {
    return !place.direct && isForum(await this.#directory.channel(place.channel));
  }
}
