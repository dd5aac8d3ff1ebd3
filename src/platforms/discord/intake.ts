import { LRUCache } from "lru-cache";
import type { Place } from "../../agent/scope.ts";
import type { Inbox } from "../../bot/platform.ts";
import { explain } from "../../util/errors.ts";
import { inOrder } from "../../util/in-order.ts";
import type { Log } from "../../util/log.ts";
import { orAbsent } from "./api.ts";
import type { Directory } from "./directory.ts";
import type { RawMessage, Reader } from "./reader.ts";

/** Hands messages to the inbox. Discord never delivers one again, so one that fails is left to the catch-up. */
export class Intake {
  readonly #directory: Directory;
  readonly #reader: Reader;
  readonly #log: Log;
  readonly #inChannel = inOrder();
  readonly #failedDms = new LRUCache<string, Place>({ max: 500 });

  constructor(directory: Directory, reader: Reader, log: Log) {
    this.#directory = directory;
    this.#reader = reader;
    this.#log = log;
  }

  /** DMs with a message that could not be stored. Discord lists no DMs, so a catch-up would not find a new one. */
  get failedDms(): Place[] {
    return [...this.#failedDms.values()];
  }

  /** A channel's messages keep their order while one waits for a lookup, but none waits for another to be stored. */
  take(raw: RawMessage, inbox: Inbox): void {
    void this.#inChannel(raw.channel_id, () => this.#hand(raw, inbox));
  }

  async #hand(raw: RawMessage, inbox: Inbox): Promise<void> {
    try {
      const channel = await this.#directory.channelOf(raw.channel_id, raw.guild_id).catch(orAbsent);
      const arrival = channel && (await this.#reader.arrival(raw, channel));
      if (!arrival) return;
      inbox.receive(arrival).catch((error) => {
        if (arrival.place.direct) this.#failedDms.set(arrival.place.channel, arrival.place);
        this.#warn(raw, error);
      });
    } catch (error) {
      this.#warn(raw, error);
      // The inbox never saw this one, so it is told of the gap.
      inbox.connected("discord");
    }
  }

  #warn({ channel_id: channel, id }: RawMessage, error: unknown): void {
    this.#log.warn({ channel, id, problem: explain(error) }, "A Discord message is left to the catch-up");
  }
}
