import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Arrival } from "../../port/platform.ts";
import { addressOf } from "../../store/place.ts";
import type { Db } from "../../store/schema.ts";
import { threadAt } from "../../store/threads.ts";

/** These delays add up to more than the minute after which Slack resends an unacknowledged event. */
const RETRIES_MS = [100, 400, 1500, 4000, 15_000, 60_000];
const MOST = { threads: 500, replies: 10 };

/**
 * A reply can arrive before the mention that calls the bot into its thread, when another replica got the mention or
 * it is being sent again. So replies in unknown threads stay in memory for a while, in case the thread turns up.
 */
export class EarlyReplies {
  readonly #db: Db;
  readonly #receive: (arrival: Arrival) => Promise<void>;
  readonly #byThread = new LRUCache<string, Arrival[]>({ max: MOST.threads });

  constructor(db: Db, receive: (arrival: Arrival) => Promise<void>) {
    this.#db = db;
    this.#receive = receive;
  }

  async keep(arrival: Arrival): Promise<void> {
    const address = addressOf(arrival.place);
    const replies = [...(this.#byThread.get(address) ?? []), arrival].slice(-MOST.replies);
    const isNewest = (): boolean => this.#byThread.peek(address) === replies;
    this.#byThread.set(address, replies);
    let known = false;
    for (const ms of RETRIES_MS) {
      await sleep(ms, undefined, { ref: false });
      known = isNewest() && (await threadAt(this.#db, arrival.place).then(Boolean, () => false));
      if (known || !isNewest()) break;
    }
    if (!isNewest()) return;
    this.#byThread.delete(address);
    // A reply that cannot be stored is read again by the catch-up.
    if (known) await Promise.allSettled(replies.map(this.#receive));
  }
}
