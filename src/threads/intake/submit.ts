import type { Post } from "../../bot/chat.ts";
import { compose } from "../../bot/reply/compose.ts";
import { putMessage } from "../../store/outbox.ts";
import type { Db } from "../../store/schema.ts";
import { type NewThread, type StoredThread, touchThread } from "../../store/threads.ts";
import { explain } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { type Bot, platformOf } from "../bot.ts";

/** Tells the dispatcher of what was stored. The sweep makes up for a failure, so nobody waits for this. */
export function announce(bot: Bot, thread: string, { rank = 0, urgent = false }): void {
  Promise.all([urgent && bot.dispatcher.nudge(thread), bot.dispatcher.wake(thread, rank)]).catch((error: unknown) =>
    bot.log.warn({ thread, problem: explain(error) }, "A thread could not be woken; the sweep will do so"),
  );
}

export const asNew = ({ id, place, createdAt }: StoredThread): NewThread => ({ id, place, at: createdAt });

/** Stores what a running thread must see at once. */
export async function submit<T>(bot: Bot, thread: StoredThread, change: (trx: Db) => Promise<T>): Promise<T> {
  const result = await bot.db.transaction().execute(async (trx) => {
    await touchThread(trx, asNew(thread));
    return change(trx);
  });
  announce(bot, thread.id, { urgent: true });
  return result;
}

/** Puts answers that need no run into a thread's outbox. */
export async function queuePosts(
  bot: Bot,
  trx: Db,
  thread: Pick<NewThread, "id" | "place">,
  posts: Post[],
): Promise<void> {
  const platform = platformOf(bot, thread.place.platform);
  for (const content of posts.flatMap((post) => compose(platform, post))) {
    await putMessage(trx, thread.id, randomId(), content);
  }
}
