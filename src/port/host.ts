// What the bot gives a plug-in. A built-in plug-in gets exactly this too.

import type { Resumed } from "../agent/paused.ts";
import type { Person, Place, Scope } from "../agent/scope.ts";
import type { FileContent } from "../lib/formats/content.ts";
import type { Language, Text } from "../lib/language.ts";
import type { Log } from "../lib/log.ts";
import type { Admin } from "./admin.ts";
import type { Collection, Storage } from "./collection.ts";
import type { HealthReports } from "./health.ts";
import type { Deployment } from "./options.ts";
import type { Past } from "./past.ts";
import type { PlaceInfo, Platform } from "./platform.ts";
import type { ReadOptions, SavedFile } from "./plugin.ts";
import type { Servers } from "./servers.ts";
import type { Embeddings, TextIndex } from "./text-index.ts";
import type { NoticeOptions, Trigger, TriggeredTask, TriggerProgress } from "./trigger.ts";

/** `access` in agent.json. */
export interface Access {
  users: string[];
  channels: string[];
  guilds: string[];
  admins: string[];
  blocked: string[];
  guests: boolean;
}

export interface Host<Options = unknown> {
  /** This plug-in's options, as of the last reload. */
  readonly options: Options;
  readonly deployment: Deployment;
  readonly log: Log;
  /** Replaces each secret of the settings in a text. */
  mask(text: string): string;
  /** Where the plug-in says whether its parts work. */
  readonly health: HealthReports;

  /** The rows kept under this name, which is usually the plug-in's. */
  collection<Value = unknown>(name: string): Collection<Value>;
  /** The same rows, with only `get`, `set` and `delete`. */
  storage(name: string): Storage;
  /** The searchable entries kept under this name. They are apart from the collection of that name. */
  index<Value = unknown>(name: string): TextIndex<Value>;
  /** As of the last reload. Undefined if the settings name none. */
  readonly embeddings: Embeddings | undefined;

  /** The names of the platforms that the bot serves. */
  readonly platforms: readonly string[];
  /** A platform's own methods, which check no access. Undefined if it is not connected, as under `doctor`. */
  platform(name: string): Pick<Platform, "channels" | "sendPrivate" | "health" | "now"> | undefined;
  /** Undefined on a platform that cannot describe places. */
  describe(place: Place): Promise<PlaceInfo | undefined>;
  /** Looks a person up. Undefined on a platform that cannot. */
  person(place: Place, id: string): Promise<Person | undefined>;
  /** Posts Markdown with no model request, once for each id. Without `place.thread`, at the top of the channel. */
  notify(id: string, place: Place, text: Text, options?: NoticeOptions): Promise<void>;

  /** The language of the bot's own words at a place, as of the last reload. */
  languageAt(place: Place): Language;

  readonly access: Readonly<Access>;
  /** Why a person may not use the bot at a place. Undefined if they may. */
  refusalOf(person: Person, place: Place): string | undefined;
  /** Whether `access.blocked` names the person with this id, or one of their roles or groups. */
  isBlocked(person: string, place: Place): Promise<boolean>;
  isAdmin(person: Person, place: Place): boolean;

  /** The names under `agents` in agent.json. */
  readonly agents: readonly string[];
  /** The scope that a new task of this person would have at this place. */
  scopeAt(place: Place, person: Person): Scope;
  /** Resolves with the thread's id once stored. Rejects with the code `not-yet` past its rate, or when too much waits. */
  startTask(trigger: Trigger): Promise<string>;
  /** The tasks that triggers from this source started, newest first. */
  recentTasks(source: string, limit: number): Promise<TriggeredTask[]>;
  /** What became of the trigger that a source sent to a thread at a time. */
  progressOf(trigger: { source: string; thread: string; at: number }): Promise<TriggerProgress>;

  /** Gives a paused call its result. It may come before the pause is stored. Only the first for a key counts. */
  resume(key: string, result: string | Resumed): Promise<void>;

  /** When the store was last restored from a backup, or 0. What was due before then may have been done, with no record. */
  restoredAt(): Promise<number>;

  /**
   * Reads a file as an attachment is read, with every plug-in's `readFile`. The files inside it are part of the text,
   * and are not saved. Rejects with the reason if it cannot be read.
   */
  readFile(
    file: SavedFile,
    options: ReadOptions,
  ): Promise<Pick<FileContent, "text" | "leadChars" | "pictures"> & { problem?: string }>;

  /** The requests and answers in the stored threads. It checks no access. */
  readonly past: Past;
  readonly servers: Servers;
  /** What the console reads and does. Experimental: it may change in any release. */
  readonly admin: Admin;
}
