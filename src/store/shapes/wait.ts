// What a row of `waits` holds: each kind of wait, and its answers. Stored as JSON, so a change needs a migration.
import type { Elicitation, FormValue } from "../../agent/form.ts";
import type { JsonObject } from "../../agent/model.ts";
import type { Ruled } from "../../agent/rules.ts";
import type { Person } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import type { FormEntries } from "../../port/platform.ts";

export type Wait = QuestionWait | ApprovalWait | SignInWait | FormWait | PausedWait | PauseWait | RestoredWait;

/** `set-aside` can answer any kind of wait: a newer request has replaced the task. */
export type Answer = (
  | QuestionAnswer
  | ApprovalAnswer
  | SignInAnswer
  | FormAnswer
  | PausedAnswer
  | PauseAnswer
  | SetAside
) & {
  by?: Person;
};
type SetAside = { type: "set-aside" };

export interface QuestionWait {
  kind: "question";
  options: string[];
}

export type QuestionAnswer = { type: "option"; option: string; by: Person } | { type: "message"; by: Person };

export interface PendingCall {
  callId: string;
  tool: Ruled & Pick<Tool, "grant">;
  /** Absent in a wait from a store of format 1. */
  args?: JsonObject;
}

export interface ApprovalWait extends PendingCall {
  kind: "approval";
  /** The further calls on the same card. */
  others?: PendingCall[];
  /** Only the task's starter may approve, since the call uses their sign-in. */
  personal: boolean;
  /** Until it has been sent: when to remind whom. */
  reminder?: { at: number; notify: string[] };
  lapsesAt: number;
}

export type ApprovalAnswer =
  /** `grant` also allows the tool's later calls in this thread, and `each` splits the card. A `message` withdraws it. */
  { type: "approve" | "grant" | "each" | "deny" | "message"; by: Person } | { type: "lapse" };

export interface SignInWait {
  kind: "sign-in";
  server: string;
  /** An admin signs in for the team, rather than the starter for themselves. */
  shared: boolean;
}

export type SignInAnswer = { type: "signed-in" | "cancel"; by: Person };

export interface FormWait {
  kind: "form";
  request: Elicitation;
  /** What was entered so far. */
  entries?: FormEntries;
}

export type FormAnswer =
  /** `label` is that of the button which gave the whole answer. */
  | { type: "accept"; content?: Record<string, FormValue>; label?: string; by: Person }
  /** Without `by`, the time ran out or the call ended. */
  | { type: "decline" | "cancel"; by?: Person };

/** A card for paused calls, which are themselves in `SessionState.paused`. It has either `lines` or `ask`. */
export interface PausedWait {
  kind: "paused";
  /** A line for each call, by its resume key. */
  lines?: { key: string; shown: string }[];
  /** One call's question to people. */
  ask?: { key: string; people?: string[]; options: string[] };
}

/** No button answers a card for paused calls. */
export type PausedAnswer = never;

export interface PauseWait {
  kind: "limit" | "retry";
}

export interface RestoredWait {
  kind: "restored";
  /** The ids of the inputs that were unread at the backup. They wait too. */
  queued: number[];
  /** False: no task had begun, and this one only holds the queued inputs. */
  begun: boolean;
}

export type PauseAnswer = { type: "continue"; by: Person };
