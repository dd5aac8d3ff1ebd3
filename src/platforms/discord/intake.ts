import { setTimeout as sleep } from "node:timers/promises";
import { explain } from "../../core/errors.ts";
import { SECOND } from "../../core/limits.ts";
import type { Log } from "../../core/log.ts";
import type { Arrival, Inbox } from "../../core/platform.ts";
import { orAbsent } from "./api.ts";
import type { Directory } from "./directory.ts";
import type { RawMessage, Reader } from "./reader.ts";

const RETRY_SECONDS = [1, 2, 4, 8, 15, 30, 60, 60, 60, 60];
const MAX_RETRYING = 1000;

interface Parts {
  directory: Directory;
  reader: Reader;
  log: Log;
  stopped: AbortSignal;
}

/** Hands messages to the inbox. Discord never delivers one again, so a failure is retried here. */
export class Intake {
  readonly #parts: Parts;
  readonly #inbox: Inbox;
  /** Each channel's newest message that is not yet handed over. */
  readonly #newest = new Map<string, Promise<void>>();
  #retrying = 0;

  constructor(parts: Parts, inbox: Inbox) {
    this.#parts = parts;
    this.#inbox = inbox;
  }

  /** A channel's messages keep their order while one waits for a lookup, but none waits for another to be stored. */
  take(raw: RawMessage): void {
    const handed = Promise.resolve(this.#newest.get(raw.channel_id)).then(async () => {
      const arrival = await this.#persist(raw, () => this.#arrivalOf(raw));
      if (arrival) void this.#persist(raw, () => this.#inbox.receive(arrival));
      if (this.#newest.get(raw.channel_id) === handed) this.#newest.delete(raw.channel_id);
    });
    this.#newest.set(raw.channel_id, handed);
  }

  async #arrivalOf(raw: RawMessage): Promise<Arrival | undefined> {
    const { directory, reader } = this.#parts;
    const channel = await directory.channelOf(raw.channel_id, raw.guild_id).catch(orAbsent);
    return channel && reader.arrival(raw, channel);
  }

  async #persist<T>(raw: RawMessage, step: () => Promise<T>): Promise<T | undefined> {
    const { log, stopped } = this.#parts;
    for (let attempt = 0; !stopped.aborted; attempt++) {
      try {
        return await step();
      } catch (error) {
        const delay = this.#retrying < MAX_RETRYING ? RETRY_SECONDS[attempt] : undefined;
        const fields = { channel: raw.channel_id, id: raw.id, error: explain(error) };
        if (!delay) return void log.error(fields, "Gave up on a Discord message");
        if (attempt === 0) log.warn(fields, "Could not take a Discord message; trying again");
        this.#retrying++;
        await sleep(delay * SECOND, undefined, { ref: false });
        this.#retrying--;
      }
    }
    return undefined;
  }
}
