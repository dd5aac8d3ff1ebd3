// Which messages answer a paused call's question to people. An answer is never a request, so it has no authority.
import { type Paused, pausedCalls } from "../../agent/paused.ts";
import { bare } from "../../lib/text.ts";
import type { Message } from "../../port/platform.ts";
import type { Db } from "../../store/schema.ts";
import type { StoredThread } from "../../store/threads.ts";
import { findAuthors } from "../../store/waits.ts";
import { wordOf } from "./input.ts";
import { isStop } from "./words.ts";

export const asksIn = ({ session }: StoredThread): Paused[] =>
  pausedCalls({ state: session.agent }).filter(({ ask }) => ask);

/** The resume keys of the questions that a message answers. Undefined if there are none. */
export async function answeredBy(
  db: Db,
  message: Message,
  thread: StoredThread,
  { admitted, mention, isCommand }: { admitted: boolean; mention?: boolean; isCommand: boolean },
): Promise<string[] | undefined> {
  const { id, standing } = message.author;
  // Discord's Reply mentions the bot by itself.
  const callsBot = mention && !message.quotes?.some(({ kind }) => kind === "reply-to-you");
  const word = wordOf(message);
  // "Stop" may be one of the choices, as in a go or no-go.
  const isOption = asksIn(thread).some(({ ask }) => ask?.options?.some((option) => bare(option) === word));
  if (standing === "bot" || (callsBot ? isCommand : isStop(word) && !isOption)) return undefined;
  const keys: string[] = [];
  for (const { key, ask, answers = [] } of asksIn(thread)) {
    // A person who was asked often mentions the bot in their first answer. Any other mention is a request.
    const isAnswer = ask?.people
      ? ask.people.includes(id) && !(callsBot && (await findAuthors(db, thread.id, answers)).includes(id))
      : admitted && !callsBot;
    if (isAnswer) keys.push(key);
  }
  return keys.length ? keys : undefined;
}
