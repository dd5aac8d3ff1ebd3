// What a row of `inbox` holds. Stored as JSON, so a change needs a migration.

import type { Origin } from "../../agent/history.ts";
import type { Resumed } from "../../agent/paused.ts";
import type { Person } from "../../agent/scope.ts";
import type { Source } from "../../agent/sources.ts";
import type { Attachment, Message } from "../../port/platform.ts";

export type Halt = {
  kind: "stop" | "reset";
  by: Person;
  /** The command came as a message, not as a button press, so it is answered even when there is nothing to stop. */
  typed?: boolean;
  /** Set where no person stopped the task. */
  cause?: "requestDeleted" | "sourceChanged";
  /** It stops only the task with this id, and has no effect once that one is over. */
  task?: string;
};

/** `request`: it addresses the bot. Any other message is context. `sources`: another thread's model wrote it. */
export type MessageInput = {
  kind: "message";
  message: Message;
  request: boolean;
  admitted: boolean;
  sources?: Source[];
  /** The resume keys of the paused calls whose question it answers. */
  answers?: string[];
};
export type TriggerInput = {
  kind: "trigger";
  at: number;
  source: string;
  prompt: string;
  sources?: Source[];
  payload?: string;
  owner?: Person;
  timezone?: string;
  agent?: string;
  /** The chat message that `payload` quotes. */
  quoted?: Origin;
  /** A person wrote that message, and not a bot. */
  byPerson?: boolean;
  files?: Attachment[];
  remind?: boolean;
};

/** The content of an edited message, without what it copies from another message. */
export type Edited = Pick<Message, "text" | "tagged" | "quotes" | "files">;

/** The words of a removed text, as `Wording` splits them, and where to look for them. */
export interface Taken {
  /** Whatever has a `Source.seen` later than one of these may hold the pieces. */
  after: { thread: string; seq: number }[];
  pieces: string[];
  /** Further pieces as hashes, so that a thread which may never have had their words does not store them now. */
  hashes?: string[];
  /** `mark` replaces each piece that is cut. No word of `spared`, an edited message's new text, is ever cut. */
  mark: string;
  spared: string;
}

/** An edit, a deletion or a reaction. `message` is the id of the message that it concerns. */
export type Revision =
  | ({ kind: "edit"; message: string; by: Person; admitted: boolean } & Edited)
  | { kind: "delete"; message: string; by?: undefined }
  /** Another thread has lost text that it had passed on to this one. */
  | { kind: "cut"; taken: Taken; by?: undefined }
  | { kind: "feedback"; message: string; by: Person; vote: "up" | "down"; removed: boolean; task?: string };

/** For paused calls: the result of one, a press of **Check now**, or a press of an option. */
type PausedInput =
  | { kind: "resume"; key: string; result: Resumed; by?: undefined }
  | { kind: "check"; by: Person }
  | { kind: "vote"; key: string; option: string; by: Person };

export type Input =
  PausedInput | MessageInput | TriggerInput | Halt | Revision | { kind: "command"; word: string; by: Person };

/** The platform's id for the chat message that an input holds. */
export const messageIdOf = (input: Input): string | undefined =>
  input.kind === "message" ? input.message.id : input.kind === "trigger" ? input.quoted?.id : undefined;
