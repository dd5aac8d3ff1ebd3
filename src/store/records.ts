// What the store keeps as JSON. These shapes are part of the stored format: change one only with a migration.

import type { Elicitation } from "../agent/form.ts";
import type { Tool } from "../agent/toolbox.ts";
import type { Button, FormEntries, Message } from "../bot/platform.ts";
import type { FormValue } from "../agent/form.ts";
import type { Person } from "../agent/scope.ts";

/** From a request to its final answer, across waits. */
export interface Task {
  id: string;
  /** Who it acts for. Absent for a schedule or webhook from the settings. */
  starter?: Person;
  /** The schedule or webhook that started it. */
  source?: string;
  /** Everyone who addressed the bot in it. */
  speakers: string[];
  /** No person has addressed the bot in it, so it may end in silence. */
  unheard?: boolean;
  /** Model requests since a person last let it go on. */
  steps: number;
  /** The id of the wait that holds it. */
  wait?: string;
}

/** Written only by whoever runs the thread. */
export interface ThreadState {
  task?: Task;
  /** How the last run ended. */
  outcome?: string;
  /** The number of the first entry that the model still sees. */
  historyFrom: number;
  /** The number of the first entry that no final message has reported. */
  reportFrom: number;
  /** The id of the message that called the bot into a thread which it has yet to read. */
  unreadBefore?: string;
  /** Opens the first message of a thread that the bot starts itself. */
  heading?: string;
  /** How often the working sign could not be cleared. */
  signTries?: number;
  /** The part of the prompt that was fixed when the conversation began. */
  briefing?: string;
  tainted?: boolean;
  /** `pattern` is a tool's `grant`, or else its id. */
  grants?: { pattern: string; person: string; until: number }[];
  /** Tools that a search has loaded. */
  loaded?: string[];
  /** By server: the process that holds this thread's state. */
  instances?: Record<string, string>;
  /** The replica that runs those processes, and when they end for want of use. */
  host?: { replica: string; until: number };
}

export type Input =
  | { kind: "message"; message: Message; request: boolean; admitted: boolean }
  | { kind: "trigger"; at: number; source: string; prompt: string; quoted?: string; owner?: Person }
  /** `typed` ones are answered even when there is nothing to stop. */
  | { kind: "stop" | "reset"; by: Person; typed?: boolean };

export type WaitReason =
  | { kind: "question"; options: string[] }
  | {
      kind: "approval";
      callId: string;
      tool: Pick<Tool, "id" | "policy" | "alwaysAsks" | "grant">;
      personal: boolean;
      lapsesAt: number;
    }
  | { kind: "sign-in"; server: string; shared: boolean }
  | { kind: "limit" }
  | { kind: "retry" }
  | { kind: "form"; request: Elicitation; entries?: FormEntries };

/** With the message that holds its buttons. */
export type Wait = WaitReason & { marker: string; shown: string };

export interface Answer {
  /** A button's choice, or what else settled the wait: `reply`, `overtaken`, `lapse` or `cancel`. */
  choice: string;
  by?: Person;
  content?: Record<string, FormValue>;
}

/** A message as the outbox holds it: formatted, and within its platform's limit. */
export interface Content {
  text: string;
  buttons?: Button[];
  file?: { name: string; base64: string };
  /** It stands in for content that the platform refused. */
  substitute?: boolean;
}
