// The model's `ask_question`. Anyone may answer, with a button or in words.

import { clip, code } from "../../lib/text.ts";
import type { QuestionAnswer, QuestionWait } from "../../store/shapes/wait.ts";
import { closeFences } from "../reply/split.ts";
import { peopleIn } from "../reply/tags.ts";
import { messageFrom } from "../turn/session.ts";
import type { Card, WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";

const LABEL_FITS = 60;

/** A button's label is short, so long options are numbered, and spelled out in `list`. */
export function labelOptions(options: string[]): { labels: string[]; list?: string } {
  const long = options.some((option) => option.length > LABEL_FITS);
  const labels = options.map((option, n) => (long ? `${n + 1}. ${option}` : option));
  return { labels, list: long ? labels.join("\n") : undefined };
}

/** With `notifies`, the people whom the question tags are notified, as by an answer. */
export function questionCard(text: string, options: string[], notifies: boolean): Card<QuestionWait> {
  const { labels, list } = labelOptions(options);
  return {
    wait: { kind: "question", options },
    text: [closeFences(text), ...(list ? [list] : [])].join("\n\n"),
    notify: notifies ? peopleIn(closeFences(text)) : undefined,
    choices: labels.map((label, n) => ({ choice: String(n), label })),
  };
}

export const question: WaitKind<QuestionWait, QuestionAnswer> = {
  waitsFor: WAIT.answerAwaited(),
  setAside: WAIT.questionSetAside(),
  async press({ options }, choice, by) {
    const option = options[Number(choice)];
    return option ? { answer: { type: "option", option, by } } : {};
  },
  onMessage: async (_wait, _word, by) => ({ answer: { type: "message", by } }),
  resolve(_wait, answer, session) {
    session.resetSteps();
    if (answer.type === "message") return { footer: WAIT.answered() };
    session.appendUserMessage({
      ...messageFrom(answer.by, Date.now()),
      request: true,
      pressed: true,
      text: answer.option,
    });
    return { footer: WAIT.chosen({ option: code(clip(answer.option, 80)) }) };
  },
};
