import type { Person } from "../bot/chat.ts";
import type { Image, Reply, Usage } from "./model.ts";

/** `denied` is a person's no; `not-run` is any other call that never started. */
export type Outcome = "ok" | "failed" | "unknown" | "denied" | "not-run";

export interface MessageEntry {
  kind: "message";
  author: { id: string; name: string };
  /** The author's local time. */
  sent: string;
  /** It addresses the bot. Any other message is context. */
  request: boolean;
  /** From a bot, or from someone who is not admitted. */
  untrusted?: boolean;
  text: string;
  quoted?: string;
  /** `text` is the file's content or, without one, what became of it. */
  files?: { name: string; path?: string; text: string }[];
  images?: Image[];
}

export interface ReplyEntry extends Reply {
  kind: "reply";
  /** It answers a nudge, so its text is not for the thread. */
  aside?: boolean;
}

export interface ResultEntry {
  kind: "result";
  callId: string;
  outcome: Outcome;
  text: string;
  ms?: number;
  images?: Image[];
}

/** One line of a thread's history. The history only grows, and all that the loop does next follows from it. */
export type Entry =
  | MessageEntry
  | ReplyEntry
  | ResultEntry
  /** From the bot to the model. */
  | { kind: "notice"; text: string; nudge?: boolean }
  | { kind: "decision"; callId: string; by: Person; approved: boolean }
  /** Stored before the call runs. */
  | { kind: "started"; callId: string; tool: string; readOnly: boolean }
  /** Takes back `started`: the call was refused before it ran. */
  | { kind: "unsent"; callId: string }
  /** Closes the step before it. `said` is what the thread was told in place of a reply. */
  | { kind: "ended"; said?: string }
  /** Stands for all before the entries that the model still sees. `requests` are kept word for word. */
  | { kind: "summary"; text: string; requests: string[]; usage: Usage }
  | { kind: "reset"; by: string };
