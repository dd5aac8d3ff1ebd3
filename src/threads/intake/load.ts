import type { Settings } from "../../config/settings.ts";
import { backlogIn, kindOf } from "../../store/inbox.ts";
import type { Input } from "../../store/records.ts";
import type { Db } from "../../store/schema.ts";
import { type Counts, countRequests, countTowards, type Sender } from "../../store/seen.ts";
import type { NewThread } from "../../store/threads.ts";
import { LIMITS } from "../../util/limits.ts";
import { rulesAt } from "../rules/channel.ts";

export interface Load {
  verdict: "take" | "refuse" | "drop";
  refusal?: string;
  /** Under whom the message counts towards the rate. */
  countAs?: Sender;
  /** Whoever has sent least of late gets the next free slot. */
  rank?: number;
}

export async function isFull(db: Db, thread: string, input: Input): Promise<boolean> {
  const { count, chars } = await backlogIn(db, thread, kindOf(input));
  return count >= LIMITS.waitingMessages || chars >= LIMITS.waitingChars;
}

export const rankOf = (recent: Counts): number => 10 * recent.person + recent.channel;

/** Whether there is room for a message. `sender` is set for a request. A flood is refused once a minute. */
export async function judgeLoad(
  db: Db,
  settings: Settings,
  thread: NewThread,
  at: number,
  sender?: Sender,
  input?: Input,
): Promise<Load> {
  const full = input !== undefined && (await isFull(db, thread.id, input));
  if (!sender || input?.kind === "stop") return { verdict: full ? "drop" : "take" };

  const limit = rulesAt(settings, thread.place).requestsPerMinute;
  const recent = await countTowards(db, sender, at, { person: limit, channel: 2 * limit });
  const refusal = full
    ? `${LIMITS.waitingMessages} messages are waiting in this thread already. Send this one again when I have caught up, or say \`stop\`.`
    : recent.person >= limit
      ? `You have reached the limit of ${limit} requests a minute. I am skipping this one and any more; send them again in a minute.`
      : recent.channel >= 2 * limit
        ? `This channel has reached the limit of ${2 * limit} requests a minute. I am skipping this one and any more; send them again in a minute.`
        : undefined;
  if (!refusal) return { verdict: "take", countAs: sender, rank: rankOf(recent) };

  const refused = { person: `refused:${sender.person}`, channel: `refused:${sender.channel}` };
  const told = (await countRequests(db, refused, at)).person > 0;
  return told ? { verdict: "drop" } : { verdict: "refuse", refusal, countAs: refused };
}
