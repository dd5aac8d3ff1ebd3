// A task that has stopped short, at the step limit or an error. Anyone may let it go on.
import type { PauseAnswer, PauseWait } from "../../store/shapes/wait.ts";
import type { Card, WaitKind } from "./kind.ts";

export const limitCard = (steps: number): Card<PauseWait> => ({
  wait: { kind: "limit" },
  text: `I have taken ${steps} steps, the limit for one go, and am not done yet.`,
  choices: [{ choice: "continue", label: "Continue", style: "primary" }],
});

export const errorCard = (message: string): Card<PauseWait> => ({
  wait: { kind: "retry" },
  text: `⚠ ${message}`,
  choices: [{ choice: "retry", label: "Retry" }],
});

const pause = (waitsFor: string, footer: string): WaitKind<PauseWait, PauseAnswer> => ({
  waitsFor,
  setAside: "Set aside",
  press: async (_wait, _choice, by) => ({ answer: { type: "continue", by } }),
  resolve(_wait, _answer, session) {
    session.resetSteps();
    return { footer };
  },
});

/** A message lets the task go on, and steers it. */
export const limit: WaitKind<PauseWait, PauseAnswer> = {
  ...pause("Continue, at the step limit", "Continued"),
  onMessage: async (_wait, _word, by) => ({ answer: { type: "continue", by } }),
};

/** It has no `onMessage`, so a message starts a new task. */
export const retry = pause("Retry, after an error", "Retried");
