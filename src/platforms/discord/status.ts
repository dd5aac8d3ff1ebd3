import { Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { hasCode, problemOf } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { addressOf } from "../../store/place.ts";
import type { Api } from "./api.ts";
import type { Sender } from "./send.ts";

/** "is typing" lasts ten seconds. */
const REFRESH_MS = 8 * SECOND;

interface Typing {
  place: Place;
  timer?: NodeJS.Timeout;
  /** A draft is showing the work instead. */
  replaced?: boolean;
}

/** Keeps "is typing" shown. Only a new message clears it early, so it must not be renewed during a write. */
export class StatusIndicator {
  readonly #typing = new Map<string, Typing>();
  readonly #api: Api;
  readonly #sender: Sender;
  readonly #log: Log;

  constructor(api: Api, sender: Sender, log: Log) {
    this.#api = api;
    this.#sender = sender;
    this.#log = log;
  }

  async set(place: Place, status: "working" | "waiting" | "idle"): Promise<undefined> {
    if (status === "working") await this.#start(place);
    else this.release(place);
  }

  async #start(place: Place): Promise<void> {
    // Outside a thread, everyone in the channel would see the indicator, even for a task that posts nothing.
    if (!place.thread || this.#typing.get(addressOf(place))?.replaced) return;
    await this.#show(this.#schedule(place));
  }

  release(place: Place): void {
    clearTimeout(this.#typing.get(addressOf(place))?.timer);
    this.#typing.delete(addressOf(place));
  }

  /** Pauses the indicator during a write and, if that leaves a draft, until the next write. */
  async during<T>(place: Place, draft: boolean, write: () => Promise<T>): Promise<T> {
    if (!this.#typing.has(addressOf(place))) return write();
    const held = this.#put({ place, replaced: draft });
    try {
      return await write();
    } finally {
      if (!draft && this.#isCurrent(held)) this.#schedule(place);
    }
  }

  #schedule(place: Place): Typing {
    const timer = setTimeout(() => void this.#start(place), REFRESH_MS).unref();
    return this.#put({ place, timer });
  }

  #put(typing: Typing): Typing {
    this.release(typing.place);
    this.#typing.set(addressOf(typing.place), typing);
    return typing;
  }

  #isCurrent(typing: Typing): boolean {
    return this.#typing.get(addressOf(typing.place)) === typing;
  }

  async #show(typing: Typing): Promise<void> {
    try {
      const channelId = await this.#sender.openThread(typing.place);
      // Skipped under load, to leave the rate limit to answers.
      if (this.#isCurrent(typing) && !this.#api.busy) await this.#api.call("post", Routes.channelTyping(channelId));
    } catch (error) {
      if (hasCode(error, "place-gone") && this.#isCurrent(typing)) this.release(typing.place);
      this.#log.debug({ channel: typing.place.channel, ...problemOf(error) }, "Could not show typing");
    }
  }
}
