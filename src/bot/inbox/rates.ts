// How much one person, channel or thread may send, and who gets the next free slot.

import type { Settings } from "../../config/settings.ts";
import { sentences, type Text } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { backlogIn, removeOldestContext } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import { type Counts, countRequests, countTowards, type Sender } from "../../store/seen.ts";
import type { Input } from "../../store/shapes/input.ts";
import type { NewThread, StoredThread } from "../../store/threads.ts";
import { INBOX } from "./phrases.ts";

interface Load {
  verdict: "take" | "refuse" | "drop";
  refusal?: Text;
  /** The sender whose rate limit the message counts towards. */
  countAs?: Sender;
  rank?: number;
}

const FULL = INBOX.full({ count: LIMITS.waitingMessages });

export async function isFull(db: Db, thread: string, input: Input): Promise<boolean> {
  const { count, chars } = await backlogIn(db, thread, input);
  return count >= LIMITS.waitingMessages || chars >= LIMITS.waitingChars;
}

/** Context waits in the inbox until the next request, which needs only the newest. */
export async function trimContext(db: Db, thread: string, context: Input): Promise<void> {
  while (true) {
    const { count, chars } = await backlogIn(db, thread, context);
    if (count <= LIMITS.earlierMessages && chars <= LIMITS.waitingChars) return;
    await removeOldestContext(db, thread);
  }
}

/** Whoever has sent the fewest recent requests gets the next free slot. */
export const rankOf = (recent: Counts): number => 10 * recent.person + recent.channel;

/** Whether a message is taken. `sender` is set for a request. Over the rate, one message a minute is refused and the rest dropped. */
export async function judgeLoad(
  db: Db,
  settings: Settings,
  thread: NewThread | StoredThread,
  input: Input,
  at: number,
  sender: Sender | undefined,
): Promise<Load> {
  if (!sender) return { verdict: "take" };
  // A thread that is not stored yet has nothing waiting.
  const full = "epoch" in thread && (await isFull(db, thread.id, input));
  if (input.kind === "stop") return { verdict: full ? "drop" : "take" };

  const limit = settings.channels[thread.place.channel]?.limits?.requestsPerMinute ?? settings.limits.requestsPerMinute;
  const recent = await countTowards(db, sender, at, { person: limit, channel: 2 * limit });
  const refusal =
    (full && FULL) ||
    (recent.person >= limit && sentences(INBOX.personRate({ limit }), INBOX.skipping())) ||
    (recent.channel >= 2 * limit && sentences(INBOX.channelRate({ limit: 2 * limit }), INBOX.skipping()));
  if (!refusal) return { verdict: "take", countAs: sender, rank: rankOf(recent) };

  const refused = { person: `refused:${sender.person}`, channel: `refused:${sender.channel}` };
  const told = (await countRequests(db, refused, at)).person > 0;
  return told ? { verdict: "drop" } : { verdict: "refuse", refusal, countAs: refused };
}
