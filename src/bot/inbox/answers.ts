// Which messages answer a paused call's question to people. An answer is never a request, so it has no authority.
import { type Paused, pausedCalls } from "../../agent/paused.ts";
import type { Message } from "../../port/platform.ts";
import { taskIn } from "../../store/shapes/thread.ts";
import type { StoredThread } from "../../store/threads.ts";
import { wordOf } from "./input.ts";
import { isStop } from "./words.ts";

export const asksIn = ({ session }: StoredThread): Paused[] =>
  pausedCalls({ state: session.agent }).filter(({ ask }) => ask);

/** The resume keys of the questions that a message answers. Undefined if there are none. */
export function answeredBy(
  message: Message,
  thread: StoredThread,
  { admitted, mention }: { admitted: boolean; mention?: boolean },
): string[] | undefined {
  const { id, standing } = message.author;
  if (standing === "bot" || isStop(wordOf(message))) return undefined;
  // Those who were named often mention the bot in their answer. From anyone else, or the starter, that is a request.
  const isStarter = taskIn(thread.state)?.starter?.id === id;
  const answered = asksIn(thread).filter(({ ask }) =>
    ask?.people ? ask.people.includes(id) && !(mention && isStarter) : admitted && !mention,
  );
  return answered.length ? answered.map(({ key }) => key) : undefined;
}
