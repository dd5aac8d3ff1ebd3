import type { Answer, Wait } from "../../store/shapes/wait.ts";
import { approval } from "./approval.ts";
import { form } from "./form.ts";
import type { WaitKind } from "./kind.ts";
import { paused } from "./paused-card.ts";
import { question } from "./question.ts";
import { restored } from "./restored.ts";
import { signIn } from "./sign-in.ts";
import { limit, retry } from "./stalled.ts";

const KINDS = { question, approval, "sign-in": signIn, form, paused, limit, retry, restored } satisfies Record<
  Wait["kind"],
  unknown
>;

/** The cast is safe, since a wait is only given answers of its own kind. */
export const kindOf = (wait: Wait): WaitKind<Wait, Answer> => KINDS[wait.kind] as WaitKind<Wait, Answer>;

/** The action of a card's button. Posted cards outlive releases, so this format must not change. */
export const waitAction = (id: string, choice: string): string => `wait:${id}:${choice}`;

export function readWaitAction(action: string): { id: string; choice: string } | undefined {
  const [word, id = "", choice = ""] = action.split(":");
  return word === "wait" ? { id, choice } : undefined;
}
