// When too many turns in a row have died, the thread is told, and nothing is tried again until someone asks.
import { ThreadlingError } from "../../lib/errors.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { TurnParts } from "./parts.ts";
import { NOT_FETCHED } from "./reader.ts";
import { beginTask, failTask } from "./run-task.ts";

/** Past this many stalled turns, even giving up has failed, so the turn loads no history and discards the inbox. */
export const LAST_ATTEMPT = LIMITS.attempts + 10;

const REMEDY = "An admin finds the cause in its log.";

export async function giveUp(stalledTurns: number, parts: TurnParts): Promise<void> {
  await parts.outbox.dropFatalMessage();
  await parts.waits.cancel("Closed");
  if (stalledTurns > LAST_ATTEMPT) discardConversation(parts);
  else await offerRetry(parts);
  await parts.work.commit();
}

function discardConversation({ work, task, session, posts }: TurnParts): void {
  work.stage({ type: "clear-inbox" });
  task.end("error");
  session.append({ kind: "reset", by: "" });
  session.reset();
  posts.say({
    text: `⚠ I keep failing here, so I have put this conversation and its unread messages aside. ${REMEDY}`,
  });
}

async function offerRetry(parts: TurnParts): Promise<void> {
  const { task, session, inbox, reader, posts } = parts;
  const inputs = await inbox.loadUnread();
  for (const { id } of inputs.filter(({ kind }) => kind === "command")) inbox.take(id);
  // Files are the likeliest cause, so Retry goes on without them, and without the thread's earlier messages.
  session.takeUnreadBefore();
  const messages = task.current ? inputs.filter(({ kind }) => kind === "message") : beginTask(inputs, parts);
  await reader.read(messages, NOT_FETCHED);
  const error = new ThreadlingError("crashes", "This task keeps failing inside the bot.", REMEDY);
  if (task.current) await failTask(error, parts);
  else posts.say({ text: `⚠ Something in this thread keeps failing inside the bot. ${REMEDY}` });
}
