// A conversation's history only grows, and all that the loop does next follows from it. Entries are stored as they
// are, by the bot and by users of the library, so a change to their shape needs a migration.
import { shownName } from "../lib/text.ts";
import type { Call, Reply, Usage } from "./model.ts";
import type { Person } from "./scope.ts";
import type { Source } from "./sources.ts";
import type { Titled } from "./titles.ts";

/**
 * `denied`: a person refused the call. `not-run`: it never started, for another reason. `stopped`: a read was cut off.
 */
export type Outcome = "ok" | "failed" | "unknown" | "denied" | "not-run" | "stopped";

/** Part of a message that its author did not write there. */
export interface Quote {
  /**
   * `reply` is the message replied to, and `reply-to-you` the bot's own in the same conversation. `embed` is a card, an
   * unfurled link or another bot's layout.
   */
  kind?: "forward" | "reply" | "reply-to-you" | "embed";
  /** Who wrote it, where that is known. */
  author?: string;
  text: string;
  /** The id of the whole text, if `text` is an excerpt. */
  kept?: string;
  /** The chat message that the quote copies, so that erasing the message also erases the quote. */
  of?: Origin;
}

/** The platform's ids for a message and its author. */
export interface Origin {
  id?: string;
  author: string;
}

/** A picture's content is kept in the session under `id`, in base64. */
export interface Picture {
  id: string;
  type: string;
  bytes: number;
}

/** A person as the history records them. */
export type Named = Pick<Person, "id" | "name">;

export const named = ({ id, name }: Named): Named => ({ id, name });

export interface MessageEntry {
  kind: "message";
  /** The platform's id for the message. */
  id?: string;
  author: Named;
  /** The author's local time. */
  sent: string;
  /** It addresses the agent. Any other message is context. */
  request: boolean;
  /** From a bot, or from someone who is not admitted. */
  untrusted?: boolean;
  /** A trigger's prompt from the settings, which is no person's words. */
  configured?: true;
  /** Sources other than its author and quotes: what a trigger's prompt was made from, and who sent its payload. */
  sources?: Source[];
  text: string;
  /** Its author has edited it. */
  revised?: true;
  /** Only in an entry from before format 3: what its author changed it to. The model reads this in place of `text`. */
  edited?: string;
  /** The id of the whole text, if `edited`, or else `text`, is an excerpt. */
  kept?: string;
  /** `text` is the label of a button that the author pressed, so the model wrote it. */
  pressed?: true;
  /** The first message of a sub-task, which the parent's model wrote on behalf of `author`. */
  delegated?: true;
  /** The people whom it tags. The text has only their names. */
  tagged?: Named[];
  quotes?: Quote[];
  /**
   * `text` is a file's content, or a note on why there is none. `inner` has the paths of the files that it contains.
   */
  files?: {
    id?: string;
    name: string;
    path?: string;
    inner?: string[];
    text: string;
    kept?: string;
    images?: string[];
    /** A voice message's transcript. It also ends the message's `text`, and this copy survives an edit of that text. */
    spoken?: string;
  }[];
  images?: Picture[];
  /** Its content was erased, or deleted in the chat. */
  erased?: true;
}

interface ReplyEntry extends Reply {
  kind: "reply";
  /** The model's id, and how long it took. Replies from a store of format 1 have neither. */
  model?: string;
  ms?: number;
  /** The id of each called tool, by its name. A name that the agent had no tool for is absent. */
  toolIds?: Record<string, string>;
  /** How people are shown each called tool, by its name. */
  titles?: Record<string, Titled>;
  /** It only answers whether the model is done, so its text is not for people. */
  aside?: boolean;
}

export interface ResultEntry {
  kind: "result";
  callId: string;
  outcome: Outcome;
  text: string;
  /** The id of the whole text, if `text` is an excerpt. */
  kept?: string;
  /** A hash of the whole text, to tell whether a repeated call gave the same result. */
  digest?: string;
  /** For a call that never started: the id of its tool, if the agent has one of that name. */
  tool?: string;
  /** The person whom `text` names, as the one who denied or stopped the call. */
  by?: Named;
  /** The settings kept the call from starting: a rule denies it, or the agent has no tool of that name. */
  refused?: "deny" | "missing";
  /** The tool may write, but this call changed nothing. */
  unchanged?: true;
  ms?: number;
  images?: Picture[];
  sources?: Source[];
}

/** A long text that `read_more` reaches by `id`. `seq` is the number of its entry, and `label` says what it is. */
export interface Readable {
  id: string;
  seq: number;
  label: string;
}

/** Replaces all entries before those that the model still sees. */
export interface SummaryEntry {
  kind: "summary";
  text: string;
  /** The first and the newest request, word for word. */
  requests: MessageEntry[];
  /** The long texts among the entries that it stands for, oldest first. */
  readable?: Readable[];
  usage: Usage;
  /** Its content was erased. */
  erased?: true;
}

/** What ended a task, in the words that people were told. */
interface Failure {
  code: string;
  message: string;
}

export type Entry =
  | MessageEntry
  | ReplyEntry
  | ResultEntry
  | SummaryEntry
  /**
   * Text for the model that no person wrote. `nudge` asks whether the task is done. `restored` marks a backup's end.
   */
  | {
      kind: "notice";
      text: string;
      nudge?: boolean;
      restored?: true;
      /** The model is repeating a call. After `ended`, it may call no more tools and must answer. */
      circle?: "warned" | "ended";
    }
  /** Shown to people, and not to the model. `model` is the id of the fallback that takes over. */
  | { kind: "warning"; text: string; shown?: string; model?: string }
  | { kind: "decision"; callId: string; by: Person; approved: boolean }
  /** Saved before the call runs. `granted`: the task's starter had chosen **Allow in this thread**. `pauses` is the tool's mark. */
  | { kind: "started"; callId: string; tool: string; readOnly: boolean; granted?: true; pauses?: true }
  /** Takes back `started`: the call was refused or cancelled before it ran. */
  | { kind: "unsent"; callId: string }
  /** Closes the step before it. `said` is what people were told in place of a reply. */
  | {
      kind: "ended";
      said?: string;
      error?: Failure;
      /** Who stopped the task, and the part of an answer that was shown by then. Such an entry has no `said`. */
      stopped?: { by: Named; partial: string };
    }
  /** A call that a tool made, as a script does. `callId` is that tool's own call. */
  | {
      kind: "inner";
      callId: string;
      tool: string;
      args: Call["args"];
      outcome: Outcome;
      /** The start of its result, for the console. The model never sees it. */
      text?: string;
      ms: number;
      granted?: true;
      sources?: Source[];
    }
  /** A thumbs-up or thumbs-down on the bot's `message`, which belongs to `task`. */
  | {
      kind: "feedback";
      by: Named;
      vote: "up" | "down";
      removed?: boolean;
      message: string;
      task?: string;
    }
  | { kind: "reset"; by: string };

export type EndedEntry = Extract<Entry, { kind: "ended" }>;

/** The text that stands in for the model's reply at the end of a run, if there is any. */
export const closingText = ({ said, stopped }: EndedEntry): string | undefined =>
  stopped ? `${stopped.partial}\n(${stoppedBy(stopped.by)})`.trim() : said;

export const stoppedBy = ({ name }: Named): string => `Stopped by ${shownName(name)}.`;

/** One reply of the model, with all that followed before the next. */
export interface Step {
  reply: ReplyEntry;
  after: Entry[];
}

export function stepsOf(history: readonly Entry[]): Step[] {
  const steps: Step[] = [];
  for (const entry of history) {
    if (entry.kind === "reply") steps.push({ reply: entry, after: [] });
    else steps.at(-1)?.after.push(entry);
  }
  return steps;
}

/** The newest step, unless it is closed. */
export function openStep(history: readonly Entry[]): Step | undefined {
  const from = history.findLastIndex((entry) => entry.kind === "reply" || entry.kind === "ended");
  return from < 0 ? undefined : stepsOf(history.slice(from))[0];
}

/** The step was open when a backup was made, so its pending calls may have run with no record. */
export const wasRestored = (step: Step | undefined): boolean =>
  step?.after.some((entry) => entry.kind === "notice" && entry.restored) ?? false;

export const sinceLastEnd = (history: readonly Entry[]): Entry[] =>
  history.slice(history.findLastIndex(({ kind }) => kind === "ended") + 1);

export const isRequest = (entry: Entry): entry is MessageEntry => entry.kind === "message" && entry.request;

export const resultOf = (step: Step, call: Call): ResultEntry | undefined =>
  step.after.find((entry): entry is ResultEntry => entry.kind === "result" && entry.callId === call.id);

export const resultFor = (call: Call, outcome: Outcome, text: string): ResultEntry => ({
  kind: "result",
  callId: call.id,
  outcome,
  text,
});

export const decisionsOn = (step: Step, call: Call): (Entry & { kind: "decision" })[] =>
  step.after.flatMap((entry) => (entry.kind === "decision" && entry.callId === call.id ? entry : []));

/** The record of the call's start, if it may have reached its server. */
export function startOf(step: Step, call: Call): Extract<Entry, { kind: "started" }> | undefined {
  const last = step.after.findLast(
    (entry) => (entry.kind === "started" || entry.kind === "unsent") && entry.callId === call.id,
  );
  return last?.kind === "started" ? last : undefined;
}

export const changedNothing = (history: readonly Entry[]): boolean =>
  stepsOf(history).every((step) =>
    step.reply.calls.every((call) => startOf(step, call)?.readOnly !== false || resultOf(step, call)?.unchanged),
  );

/** The step's calls that have no result yet. */
export function pendingCalls({ reply, after }: Step): Call[] {
  const settled = new Set(after.map((entry) => entry.kind === "result" && entry.callId));
  return reply.calls.filter(({ id }) => !settled.has(id));
}
