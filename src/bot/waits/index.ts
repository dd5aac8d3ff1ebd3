import type { Person } from "../../agent/scope.ts";
import { type ApprovalAnswer, type ApprovalWait, approval } from "./approval.ts";
import { type FormAnswer, type FormWait, form } from "./form.ts";
import type { WaitKind } from "./kind.ts";
import { limit, type PauseAnswer, type PauseWait, retry } from "./pause.ts";
import { type QuestionAnswer, type QuestionWait, question } from "./question.ts";
import { type SignInAnswer, type SignInWait, signIn } from "./sign-in.ts";

export type Wait = QuestionWait | ApprovalWait | SignInWait | FormWait | PauseWait;

/** `set-aside` is any kind's, when a newer request takes the task's place. */
export type Answer = (QuestionAnswer | ApprovalAnswer | SignInAnswer | FormAnswer | PauseAnswer | SetAside) & {
  by?: Person;
};
type SetAside = { type: "set-aside" };

const KINDS = { question, approval, "sign-in": signIn, form, limit, retry } satisfies Record<Wait["kind"], unknown>;

/** A wait only ever meets the answers of its own kind. */
export const kindOf = (wait: Wait): WaitKind<Wait, Answer> => KINDS[wait.kind] as WaitKind<Wait, Answer>;

/** What a card's button sends back. Cards outlive releases, so this form never changes. */
export const waitAction = (id: string, choice: string): string => `wait:${id}:${choice}`;

export function readWaitAction(action: string): { id: string; choice: string } | undefined {
  const [word, id = "", choice = ""] = action.split(":");
  return word === "wait" ? { id, choice } : undefined;
}
