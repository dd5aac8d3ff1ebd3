import type { Language } from "../lib/language.ts";
import type { Conversation } from "./conversation.ts";
import type { Exit } from "./exits.ts";
import type { FileSources } from "./file-use.ts";
import type { Entry } from "./history.ts";
import type { Paused } from "./paused.ts";
import type { Gate } from "./permission.ts";
import type { Scope } from "./scope.ts";
import type { Held, Source } from "./sources.ts";
import type { Subtask } from "./subtask.ts";

/** The loop's state outside the history, which must survive a compaction. Plain JSON. */
export interface SessionState {
  /** The model requests since the last request, or since a person let the task go past its step limit. */
  steps: number;
  /** Fixed as the conversation begins: the toolboxes' part of the system prompt, and their `context`, such as notes. */
  prompt?: { system: string; context: string };
  /** How many replies the model has written. This logical clock tells whether a text came before or after a grant. */
  clock?: number;
  /** The authors and marks of all that the model has been given. */
  sources?: Held[];
  /** Hashes of the toolboxes' `instructions` whose sources are held already. */
  instructed?: string[];
  /** The groups of tools that the model has opened, in that order. */
  opened?: string[];
  /** If not all tools fit: the names of those that were found, opened or matched to a request, newest last. */
  loaded?: string[];
  /** The number of the first entry that `loaded` does not reflect. */
  loadedUpTo?: number;
  /** Requests show only the start of the long results before the entry with this number. */
  setAsideBefore?: number;
  /** The pictures that a provider would not take, and that are sent no more. */
  refusedPictures?: string[];
  /** By server: the process that holds this conversation's state. See `Tool.instance`. */
  instances?: Record<string, string>;
  /** The calls of the open step that have paused, and have no result yet. */
  paused?: Paused[];
  /** How often the task has gone on after a pause since its last request. */
  wakings?: number;
}

/** One conversation, as the loop reads and writes it. The bot keeps it in its database, and `Agent` in memory. */
export interface Session {
  readonly scope: Scope;
  /** The language of what people are shown, such as a warning or a pause's label. */
  readonly language: Language;
  /** From the last reset or compaction on. */
  readonly history: readonly Entry[];
  /** The number of `history[0]` among all entries that the conversation has had. By default 0. */
  readonly offset?: number;
  readonly state: SessionState;
  /** Stores the sources of workspace files. If absent, they are not tracked beyond this conversation. */
  readonly files?: FileSources;
  /** Whether all that is said here is private, as in a private channel. By default false. */
  isPlacePrivate?(): Promise<boolean>;
  /** Sends later turns to this process, where there are several. */
  stayHere?(): void;
  /** How many other conversations of this channel have paused calls. By default none. */
  countPausedNearby?(): Promise<number>;
  /** Indexes the sources of a text in the prompt, so that erasing one of them reaches this conversation. */
  indexPrompt?(sources: readonly Source[]): void;
  /** Starts the sub-task of a call, unless that call has one. Throws if it may not start. */
  startSubtask(call: { callId: string; resumeKey: string }, subtask: Subtask): void;
  /** In a sub-task: its parent's conversation. */
  loadParentConversation(): Promise<Conversation>;
  append(...entries: Entry[]): void;
  /** Resolves once every change so far is durable. The loop waits for it before an effect, and after a write. */
  save(): Promise<void>;
  /** Makes the changes durable a moment later. A crash may lose them, and so repeat a read or a model request. */
  saveSoon(): Promise<void>;
  /** Drops the first entries from `history`, now that a summary stands for them. */
  forget(entries: number): void;
  /** Keeps a text that is too large for the history, which holds an excerpt or only its id. */
  keepText(id: string, ...pieces: string[]): void;
  /** Reads a range of a kept text or a result, by default all of it. `length` is that of the whole text. */
  readText(id: string, from?: number, to?: number): Promise<{ text: string; length: number } | undefined>;
  /** Who may run which call here. By default a call runs if its rule allows it, or anyone has approved it. */
  readonly gate?: Gate;
  /** Whether the run may end with this exit and no answer, as nobody expects one. By default false. */
  mayStaySilent?(exit: Exit): boolean;
  /** What the history keeps of a reply's text. By default all of it. */
  abridge?(text: string): string;
}
