// A task that has stopped short, at the step limit or an error. Anyone may let it go on.
import type { Text } from "../../lib/language.ts";
import type { PauseAnswer, PauseWait } from "../../store/shapes/wait.ts";
import type { Card, WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";

export const limitCard = (steps: number): Card<PauseWait> => ({
  wait: { kind: "limit" },
  text: WAIT.stepLimit({ steps }),
  choices: [{ choice: "continue", label: WAIT.goOn(), style: "primary" }],
});

export const errorCard = (message: string): Card<PauseWait> => ({
  wait: { kind: "retry" },
  text: `⚠ ${message}`,
  choices: [{ choice: "retry", label: WAIT.retry() }],
});

const stalledWait = (waitsFor: Text, footer: Text): WaitKind<PauseWait, PauseAnswer> => ({
  waitsFor,
  setAside: WAIT.setAside(),
  press: async (_wait, _choice, by) => ({ answer: { type: "continue", by } }),
  resolve(_wait, _answer, session) {
    session.resetSteps();
    return { footer };
  },
});

/** A message lets the task go on, and steers it. */
export const limit: WaitKind<PauseWait, PauseAnswer> = {
  ...stalledWait(WAIT.limitAwaited(), WAIT.continued()),
  onMessage: async (_wait, _word, by) => ({ answer: { type: "continue", by } }),
};

/** Has no `onMessage`, so a message starts a new task. */
export const retry = stalledWait(WAIT.retryAwaited(), WAIT.retried());
