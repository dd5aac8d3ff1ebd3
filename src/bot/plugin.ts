// The port through which a capability joins the bot.
import type { LoopEvent } from "../agent/loop.ts";
import type { Person, Place, Scope } from "../agent/scope.ts";
import type { Toolbox } from "../agent/toolbox.ts";
import type { Check } from "../util/check.ts";
import type { Route } from "../util/http.ts";
import type { Log } from "../util/log.ts";
import type { Attachment, Message, PlaceInfo, Post } from "./platform.ts";

/** `tools` and `prompt` go to the agent, and the rest to the bot around it. */
export interface Plugin extends Toolbox {
  name: string;
  commands?: Command[];
  /** Served on the bot's HTTP server. A route checks its own callers. */
  routes?: Route[];
  /**
   * Hears each new message at the top of a channel that does not address the bot, perhaps more than once. `read` costs
   * lookups. After a rejection, the message comes again.
   */
  onMessage?(place: Place & { thread: string }, read: () => Promise<Message>): Promise<void>;
  /** Turns a person's file into what the model gets. Undefined leaves it to others; a rejection says why it cannot be read. */
  readFile?(
    file: SavedFile,
    options: Pick<Scope, "servers"> & { vision: boolean; signal: AbortSignal },
  ): Promise<FileContent | undefined>;
  /** Called as a task begins or goes on. What it returns hears that run's events, and then its end. */
  onRun?(run: Run): RunListener | undefined;
  /** Runs on every replica, before the platforms connect. A rejection stops the bot's start. */
  start?(host: Host): void | Promise<void>;
  /** The settings were read again. `routes` are taken anew after it. */
  reload?(): void | Promise<void>;
  /** Runs once no task is running any more. */
  stop?(): void | Promise<void>;
  /** Findings for `threadling doctor`. */
  check?(): Promise<Check[]>;
}

export interface SavedFile {
  name: string;
  /** As the platform gave it, which may be wrong. */
  type?: string;
  /** Absolute, in the workspace. */
  path: string;
  data: Uint8Array;
}

export interface FileContent {
  text: string;
  picture?: { type: string; data: Uint8Array };
  /** Files inside it, such as an e-mail's attachments. Each is saved and read in its turn. */
  parts?: Omit<SavedFile, "path">[];
}

export interface Run {
  /** The same for every run of one task, on any replica. */
  task: string;
  scope: Scope;
  /** The named agent, if it is one. */
  agent?: string;
  modelId: string;
  /** An earlier run has worked on the task. */
  resumed: boolean;
}

export interface RunListener {
  event(event: LoopEvent): void;
  /** `error` is the code of what ended it, if something did. */
  end(error?: string): void;
}

/** A word that works in any thread and as a slash command, and costs no model request. */
export interface Command {
  /** Up to 32 lower-case letters, digits, hyphens and underscores. */
  word: string;
  /** One line of at most 100 characters, for `help`. */
  summary: string;
  /** Resolves with the answer: Markdown, or posts with buttons. */
  run(context: CommandContext): string | Post[] | Promise<string | Post[]>;
  /** Serves buttons whose action is `WORD:VALUE`. Resolves with Markdown for the person who pressed. */
  click?(context: CommandContext, value: string): string | Promise<string>;
}

/** The person is admitted at that place. */
export interface CommandContext {
  person: Person;
  place: Place;
}

/** What the bot does for a plug-in. */
export interface Host {
  log: Log;
  /** The names of the platforms that the bot serves. */
  platforms: readonly string[];
  /** Resolves with the thread's id once stored. Rejects with the code `not-yet` past its rate, or when too much waits. */
  startTask(trigger: Trigger): Promise<string>;
  /** Posts Markdown with no model request, once for each id. Without `place.thread`, at the top of the channel. */
  notify(id: string, place: Place, text: string, options?: NoticeOptions): Promise<void>;
  /** Undefined on a platform that cannot say. */
  describe(place: Place): Promise<PlaceInfo | undefined>;
  /** Someone's standing as of now. Undefined on a platform that cannot look people up. */
  person(place: Place, id: string): Promise<Person | undefined>;
  /** Why someone may not use the bot there. Undefined: they are admitted. */
  refusalOf(person: Person, place: Place): string | undefined;
  isAdmin(person: Person, place: Place): boolean;
  /** The values kept under this name, which is usually the plug-in's. */
  storage(name: string): Storage;
}

interface NoticeOptions {
  /** Whether `<@ID>` in its prose notifies that person, as in an answer. */
  tags?: boolean;
  /** It is said for this person, and a reply in its thread is answered as a follow-up. */
  from?: Person;
  /** The thread that is told if the platform will not take it. */
  askedIn?: Place;
}

/** A task that nobody typed, such as a schedule's firing or a webhook's delivery. */
export interface Trigger {
  /** What sent it, such as `schedule:digest`. */
  source: string;
  /** A second trigger from the source with this id does nothing, on any replica, for a week. */
  id: string;
  /** Without `thread`, the task's first message opens one. */
  place: Place;
  prompt: string;
  /** Text from outside, which the model reads as data. */
  payload?: string;
  /** The chat message that `payload` quotes. Its deletion erases that and stops the task; its author counts as asking. */
  message?: { id: string; author: string };
  /** That message's files, which the model reads as data too. */
  files?: Attachment[];
  /** Triggers from the source with the same key share a thread. */
  threadKey?: string;
  /** A name from `agents`. By default the channel's. */
  agent?: string;
  /** Who the task acts for. */
  owner?: Person;
  /** The answer notifies `owner`. */
  remind?: boolean;
  /** The zone in which the model is told the time. By default the owner's, or UTC. */
  timezone?: string;
  /** How many the source may send in a minute. */
  perMinute?: number;
}

/** JSON values by key, in the bot's store: shared by all replicas, and part of each backup. */
export interface Storage {
  get<T>(key: string): Promise<T | undefined>;
  /** `threadling erase --person` removes the values that are `about` that person. */
  set(key: string, value: unknown, about?: CommandContext): Promise<void>;
  delete(key: string): Promise<void>;
}
