import { Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { addressOf } from "../../bot/place.ts";
import { explain, hasCode } from "../../util/errors.ts";
import { SECOND } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import type { Api } from "./api.ts";
import type { Threads } from "./threads.ts";

/** The sign lasts ten seconds. */
const REFRESH_MS = 8 * SECOND;

interface Sign {
  place: Place;
  timer?: NodeJS.Timeout;
  /** A live message shows that the bot is working. */
  replaced?: boolean;
}

/** The typing sign. Only a new message takes it down early, so it is never renewed beside a write. */
export class Typing {
  readonly #signs = new Map<string, Sign>();
  readonly #api: Api;
  readonly #threads: Threads;
  readonly #log: Log;

  constructor(api: Api, threads: Threads, log: Log) {
    this.#api = api;
    this.#threads = threads;
    this.#log = log;
  }

  async start(place: Place): Promise<void> {
    // At the top of a channel it would show to everyone there, for a run that may stay silent.
    if (!place.thread || this.#signs.get(addressOf(place))?.replaced) return;
    await this.#show(this.#schedule(place));
  }

  stop(place: Place): void {
    clearTimeout(this.#signs.get(addressOf(place))?.timer);
    this.#signs.delete(addressOf(place));
  }

  /** Holds the sign back during a write and, if that leaves a live message, until the next write. */
  async around<T>(place: Place, live: boolean, write: () => Promise<T>): Promise<T> {
    if (!this.#signs.has(addressOf(place))) return write();
    const held = this.#put({ place, replaced: live });
    try {
      return await write();
    } finally {
      if (!live && this.#isCurrent(held)) this.#schedule(place);
    }
  }

  #schedule(place: Place): Sign {
    const timer = setTimeout(() => void this.start(place), REFRESH_MS).unref();
    return this.#put({ place, timer });
  }

  #put(sign: Sign): Sign {
    this.stop(sign.place);
    this.#signs.set(addressOf(sign.place), sign);
    return sign;
  }

  #isCurrent(sign: Sign): boolean {
    return this.#signs.get(addressOf(sign.place)) === sign;
  }

  async #show(sign: Sign): Promise<void> {
    try {
      const home = await this.#threads.open(sign.place);
      // Under load, the calls that Discord allows go to answers.
      if (this.#isCurrent(sign) && !this.#api.busy) await this.#api.call("post", Routes.channelTyping(home));
    } catch (error) {
      if (hasCode(error, "place-gone") && this.#isCurrent(sign)) this.stop(sign.place);
      this.#log.debug({ channel: sign.place.channel, problem: explain(error) }, "Could not show typing");
    }
  }
}
