// Fits a text to a platform: its formatting, and its limit on the length of a message.

import { randomId } from "../../lib/ids.ts";
import type { Language } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { code, head } from "../../lib/text.ts";
import type { Platform, Post } from "../../port/platform.ts";
import { putMessage } from "../../store/outbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Content } from "../../store/shapes/message.ts";
import { TASK } from "../turn/task-phrases.ts";
import { closeFences, split } from "./split.ts";
import { tagsIn } from "./tags.ts";

/** Kept free in a message with buttons, for the line that says who settled it. */
const FOOTER_CHARS = 300;
const ABRIDGED_CHARS = 1500;
export const ANSWER_FILE = "answer.md";

export type TextPost = Omit<Post, "file">;

export type Notice = TextPost & Pick<Content, "asker">;

export const format = (platform: Platform, markdown: string): string => platform.format?.(markdown) ?? markdown;

/**
 * Splits a post into messages. Buttons go on the last message, and each person is notified by the first message that
 * tags them.
 */
export function compose(platform: Platform, { text, buttons, notify, plan }: TextPost): TextPost[] {
  const parts = split(format(platform, text.toWellFormed()), platform.messageChars - (buttons ? FOOTER_CHARS : 0));
  const left = new Set(notify);
  const planned = plan && format(platform, text.slice(0, plan.end).toWellFormed()).replace(/^\n+/, "");
  return parts.map((part, n) => {
    const tagged = left.size ? tagsIn(part).filter((id) => left.delete(id)) : [];
    return {
      text: part,
      ...(n === parts.length - 1 && buttons && { buttons }),
      // A plan whose lines span messages is dropped.
      ...(n === 0 && planned && part.startsWith(planned) && { plan: { ...plan, end: planned.length } }),
      ...(tagged.length && { notify: tagged }),
    };
  });
}

/** Puts a post into a thread's outbox from outside a turn. */
export async function queuePost(trx: Db, platform: Platform, thread: string, post: Notice): Promise<void> {
  for (const content of compose(platform, post)) {
    await putMessage(trx, thread, randomId(), { ...content, asker: post.asker });
  }
}

/** Cuts a text that would fill a hundred messages to its start. The caller uploads the whole as `ANSWER_FILE`. */
export function abridge(text: string, language: Language): string {
  if (text.length <= LIMITS.answerChars) return text;
  const start = closeFences(head(text, ABRIDGED_CHARS).toWellFormed());
  return `${start}\n\n… ${language.say(TASK.abridged({ file: code(ANSWER_FILE) }))}`;
}
