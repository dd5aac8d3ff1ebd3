// After too many crashed turns in a row, posts an error and stops retrying until someone asks.

import { ThreadlingError } from "../../lib/errors.ts";
import { sentences } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { WAIT } from "../waits/phrases.ts";
import type { TurnParts } from "./parts.ts";
import { NOT_FETCHED } from "./reader.ts";
import { beginTask, failTask } from "./run-task.ts";
import { TASK } from "./task-phrases.ts";

/** Past this many stalled turns, even giving up has failed, so the turn loads no history and discards the inbox. */
export const LAST_ATTEMPT = LIMITS.attempts + 10;

export async function giveUp(stalledTurns: number, parts: TurnParts): Promise<void> {
  await parts.outbox.dropFatalMessage();
  await parts.waits.cancel(WAIT.closed());
  if (stalledTurns > LAST_ATTEMPT) discardConversation(parts);
  else await offerRetry(parts);
  await parts.work.commit();
}

function discardConversation({ thread, work, task, session, posts }: TurnParts): void {
  work.stage({ type: "clear-inbox" });
  task.end("error");
  session.append({ kind: "reset", by: "" });
  session.reset();
  posts.say({
    text: thread.language.say(sentences("⚠", TASK.discarded(), TASK.seeLog())),
  });
}

async function offerRetry(parts: TurnParts): Promise<void> {
  const { thread, task, session, inbox, reader, posts } = parts;
  const inputs = await inbox.loadUnread();
  for (const { id } of inputs.filter(({ kind }) => kind === "command")) inbox.take(id);
  // Files are the likeliest cause, so Retry goes on without them, and without the thread's earlier messages.
  session.takeUnreadBefore();
  const messages = task.current ? inputs.filter(({ kind }) => kind === "message") : beginTask(inputs, parts);
  await reader.read(messages, NOT_FETCHED);
  const error = new ThreadlingError("crashes", TASK.taskCrashes(), TASK.seeLog());
  if (task.current) await failTask(error, parts);
  else posts.say({ text: thread.language.say(sentences("⚠", TASK.threadCrashes(), TASK.seeLog())) });
}
