// A plug-in's data. Labels are columns, so `backup`, `erase`, `move` and retention obey them without loading any plug-in.
import type { Source } from "../agent/sources.ts";
import type { CommandContext } from "./command.ts";

export interface Labels {
  /** Erasing this person deletes the row. */
  owner?: { platform: string; id: string };
  /** Erasing this person removes this label, and keeps the row. */
  author?: { platform: string; id: string; name: string };
  /** A `channelKey`. `list` filters by it, and erasing a person deletes the rows of their DM. */
  channel?: string;
  /** For a text that the model wrote: what `context.sources()` gave, and the platform on which those ids hold. */
  madeFrom?: { platform: string; sources: Source[] };
  /** From this time on the row reads as absent, and it is soon deleted. In milliseconds since 1970. */
  expiresAt?: number;
  /** A time by which `list` can filter and sort, for work that the plug-in polls for. */
  dueAt?: number;
}

export interface Row<Value = unknown> extends Labels {
  key: string;
  value: Value;
  /** Above 0, and higher after each `put`. */
  version: number;
}

export interface ListQuery {
  /** Only keys that begin with this text. */
  prefix?: string;
  /** Only keys that sort after this one. For the next page, pass the last key of this page. */
  after?: string;
  /** Only rows with this `channel` label. */
  channel?: string;
  /** Only rows whose `dueAt` is this time or earlier. They are sorted by `dueAt`, so `after` does not apply. */
  dueBy?: number;
  limit?: number;
}

/** JSON values by key, in the bot's store, shared by all replicas. */
export interface Collection<Value = unknown> {
  get(key: string): Promise<Row<Value> | undefined>;
  /**
   * Replaces the value and all labels. With `ifVersion`, it writes only if the row has that version, where 0 means
   * absent. Resolves with whether it wrote.
   */
  put(key: string, value: Value, labels?: Labels & { ifVersion?: number }): Promise<boolean>;
  /** Resolves with whether it deleted a row. Of several callers, one gets true. */
  delete(key: string): Promise<boolean>;
  /** Sorted by key, by code point. */
  list(query?: ListQuery): Promise<Row<Value>[]>;
}

/** A collection's values, without versions or listing. */
export interface Storage {
  get<Value>(key: string): Promise<Value | undefined>;
  /** `about` names the row's owner. */
  set(key: string, value: unknown, about?: CommandContext): Promise<void>;
  delete(key: string): Promise<void>;
}
