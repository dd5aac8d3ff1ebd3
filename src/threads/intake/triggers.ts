import { addressOf, type Place } from "../../bot/chat.ts";
import type { Trigger } from "../../bot/platform.ts";
import { addInput } from "../../store/inbox.ts";
import { countTowards, markSeen } from "../../store/seen.ts";
import { threadAt, touchThread } from "../../store/threads.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { idFrom } from "../../util/ids.ts";
import { LIMITS, MB } from "../../util/limits.ts";
import { literal } from "../../util/text.ts";
import type { Bot } from "../bot.ts";
import { senderOf } from "../rules/budget.ts";
import { isFull, rankOf } from "./load.ts";
import { announce, queuePosts } from "./submit.ts";

/** The thread at the place or, at the top of a channel, one that its first message will open. */
async function threadFor(bot: Bot, place: Place, ...key: string[]): Promise<string> {
  if (!place.thread) return addressOf({ ...place, thread: idFrom(...key) });
  return (await threadAt(bot.db, place))?.id ?? addressOf(place);
}

export async function notify(bot: Bot, noticeId: string, place: Place, text: string): Promise<void> {
  const id = await threadFor(bot, place, noticeId);
  await bot.db.transaction().execute(async (trx) => {
    if (!(await markSeen(trx, [`notice:${idFrom(noticeId)}`], Date.now()))) return;
    await touchThread(trx, { id, place, at: Date.now() });
    await queuePosts(bot, trx, { id, place }, [{ text }]);
  });
  announce(bot, id, { urgent: true });
}

/** Stores a schedule's firing or a webhook's delivery as ordinary input. */
export async function receiveTrigger(bot: Bot, trigger: Trigger): Promise<string> {
  const { source, place, prompt, quoted, owner, perMinute = Number.POSITIVE_INFINITY } = trigger;
  const at = Date.now();
  const input = { kind: "trigger", at, source, prompt, quoted, owner } as const;
  const id = await threadFor(bot, place, source, trigger.threadKey ?? "", trigger.threadKey ? "" : trigger.id);
  const heading = place.thread ? undefined : `**${literal(place.title ?? source)}**`;
  // Its own "channel", so that a busy webhook does not use up the rate of the people there.
  const sender = { ...senderOf(place, source), channel: source };

  const rank = await bot.db.transaction().execute(async (trx) => {
    if (!(await markSeen(trx, [`trigger:${idFrom(source, trigger.id)}`], at, sender))) return undefined;
    const recent = await countTowards(trx, sender, at, { person: perMinute, channel: Number.POSITIVE_INFINITY });
    if (recent.person > perMinute) {
      throw new ThreadlingError("not-yet", `The limit is ${perMinute} deliveries a minute.`, "Send it again later.");
    }
    if (await isFull(trx, id, input)) {
      const message = `Too much is waiting in this thread: the limit is ${LIMITS.waitingMessages} deliveries or ${LIMITS.waitingChars / MB} MB.`;
      throw new ThreadlingError("not-yet", message, "Settle its open approval, then send again.");
    }
    await touchThread(trx, { id, place, at, state: { heading } });
    await addInput(trx, id, input);
    return rankOf(recent);
  });
  if (rank !== undefined) announce(bot, id, { rank });
  return id;
}
