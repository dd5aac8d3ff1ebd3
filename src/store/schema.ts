import type { Generated, Kysely } from "kysely";
import type { Part } from "./shapes/message.ts";

/** Text from outside is stored as JSON, which spells NUL and half a surrogate pair in a way both databases keep. */
type Json = string;

/** 0 or 1, since the SQLite driver cannot bind a boolean. */
type Flag = Generated<number>;

/** Times are milliseconds since 1970. */
export interface Tables {
  threads: {
    id: string;
    /**
     * The thread's place in the chat, from `addressOf`. Null until the bot's own first message has opened the thread.
     */
    address: string | null;
    /** For a sub-task: the thread that delegated it. It has that thread's place, and never an address. */
    parent: string | null;
    platform: string;
    channel: string;
    place: Json;
    participants: Json;
    state: Json;
    session: Json;
    reply: Json;
    /** `SessionState.prompt`, apart from the rest so that `erase` can clear it in every thread at once. */
    prompt: Json | null;
    /** Copies of `state.status`, `session.pin`, `place.private` and `reply.statusTries`, for queries. */
    status: Generated<string>;
    pinned: Flag;
    private: Flag;
    clearing_status: Flag;
    /** Raised by each turn. A write of an older turn fails. */
    epoch: Generated<number>;
    /** Raised by each write from outside a turn. */
    outside_writes: Generated<number>;
    /** Turns in a row that neither ended nor stored a step. */
    stalled_turns: Generated<number>;
    /** When the sweep wakes the thread, if nothing else has by then. Null while the thread has nothing to do. */
    due_at: number | null;
    /** The start of an outage, until the platform has been asked what was edited or deleted during it. */
    unheard_since: number | null;
    created_at: number;
    active_at: number;
  };
  /** The inputs that no turn has read yet. */
  inbox: {
    id: Generated<number>;
    thread: string;
    kind: string;
    data: Json;
    /** As in `history`. A trigger's author is its owner. */
    message: string | null;
    author: string | null;
  };
  /** Ids that were handled. A request also has its `person` and `channel`, for the rate limit. */
  seen: { id: string; at: number; person: string | null; channel: string | null };
  history: {
    thread: string;
    seq: number;
    at: number;
    task: string | null;
    /** Who the task acts for, or the schedule or webhook that started it. */
    person: string | null;
    kind: string;
    data: Json;
    /** The platform's id for a message. */
    message: string | null;
    /** Who wrote the message, or who decided, stopped, reset or gave feedback. */
    author: string | null;
    /** Copies of the entry's fields, for queries. */
    request: Flag;
    erased: Flag;
    /** The entry has been added to the text index, or found to have no searchable text. */
    indexed: Flag;
  };
  /** One `Source` of an entry (`seq`), an inbox row (`input`), a collection's row (`key`) or a file (`path`). */
  sources: {
    id: Generated<number>;
    platform: string | null;
    /** For a file: the thread in whose own folder it lies, and with which it is removed. */
    thread: string | null;
    seq: number | null;
    input: number | null;
    collection: string | null;
    key: string | null;
    /** The name of a folder in `workspaces`, and a path from there. */
    workspace: string | null;
    path: string | null;
    /** Set while a call may be writing at or under `path`. */
    claim: string | null;
    message: string | null;
    channel: string | null;
    person: string | null;
    private: Flag;
    /** `Source.thread`. */
    in_thread: string | null;
    /** `Source.seen`. Null where the holder copies or names the message or person. */
    seen_thread: string | null;
    seen_seq: number | null;
    /** `Source.file`. */
    file: string | null;
  };
  /** What a removed thread passed on from its entry `seq`: a message's words or files, or what it had read elsewhere. */
  remains: {
    id: Generated<number>;
    thread: string;
    seq: number;
    platform: string | null;
    /** The Discord server of `channel`, if known. Without it, a recheck cannot tell that a whole channel was deleted. */
    guild: string | null;
    workspace: string | null;
    message: string | null;
    person: string | null;
    channel: string | null;
    in_thread: string | null;
    /** The hash of a phrase or value of the message. Null for its attachments. */
    piece: string | null;
    seen_thread: string | null;
    seen_seq: number | null;
  };
  /** The text index: the searchable words of an entry or of a collection's row. Rows are never updated. */
  passages: {
    id: Generated<number>;
    thread: string | null;
    seq: number | null;
    collection: string | null;
    key: string | null;
    /** Folded, and separated by spaces, so that both databases find the same. */
    words: string;
  };
  tasks: {
    id: string;
    thread: string;
    /** As in `history`. */
    person: string | null;
    source: string | null;
    started_at: number;
    ended_at: number | null;
    /** How it ended, or what it waits for. Null while it runs. */
    outcome: string | null;
    /** When it last failed. It stays after **Retry**. */
    failed_at: number | null;
    /** The named agent that serves it, if one does. */
    agent: string | null;
    /** The task that delegated it. */
    parent: string | null;
    /** As in `usage`, up to its last wait or its end. */
    tokens: Generated<number>;
    unpriced: Generated<number>;
    cost: number | null;
  };
  /** One part of a large value. `start` and `total` are in characters for a text, and in bytes for a file. */
  blobs: { thread: string; id: string; start: number; total: number; data: Buffer };
  waits: {
    id: string;
    thread: string;
    kind: string;
    person: string | null;
    at: number;
    data: Json;
    answer: Json | null;
  };
  /** One row per message of the bot, holding how that message should look. */
  outbox: {
    id: Generated<number>;
    marker: string;
    thread: string;
    state: "draft" | "pending" | "sent" | "undeliverable";
    /** Null: the message should not exist. Once it is sent, the history is the record, and this is null too. */
    content: Json | null;
    /** A copy of `content.stoppable`, for queries. */
    stoppable: Flag;
    /** `content.reports`, which outlasts the content. A card or a draft has an empty range, and any other message none. */
    from_seq: number | null;
    to_seq: number | null;
    message: string | null;
    /** A post that may have arrived, with its time. */
    attempt: Json | null;
    failures: Generated<number>;
    /** Why the last try failed. */
    problem: Json | null;
    /** `content.owed`, which outlasts the content. */
    task: string | null;
    part: Part | null;
    /** When that content was given up, or replaced by a substitute. */
    lost_at: number | null;
    at: number;
  };
  usage: {
    day: string;
    channel: string;
    person: string;
    /** Empty for the default agent. */
    agent: string;
    /** A model's id. Empty in rows of format 1. */
    model: string;
    tokens: number;
    /** Those of `tokens` that were read from a cache. */
    cached: number;
    /** Those of `tokens` that had no price. */
    unpriced: number;
    /** The cost of the tokens that had a price. Null if none had. */
    cost: number | null;
  };
  /** A past day of `usage`, summed by each of its columns. `dimension` names the column, and `key` is its value. */
  usage_totals: Pick<Tables["usage"], "day" | "tokens" | "cached" | "unpriced" | "cost"> & {
    dimension: string;
    key: string;
  };
  cursors: { key: string; value: string };
  credentials: { owner: string; key: string; value: string; expires_at: number | null };
  /** The rows of every plug-in. The columns after `data` are the row's `Labels`. */
  collections: {
    /** `builtin/NAME` or `local/NAME`. */
    collection: string;
    key: string;
    version: number;
    data: Json;
    /** Both are `PLATFORM:ID`. */
    owner: string | null;
    author: string | null;
    author_name: Json | null;
    /** A `channelKey`. */
    channel: string | null;
    /** The label `madeFrom`. The table `sources` indexes it. */
    sources: Json | null;
    expires_at: number | null;
    due_at: number | null;
  };
}

/** The database, or a transaction on it. */
export type Db = Kysely<Tables>;

export const parse = <T>(json: Json): T => JSON.parse(json);
export const parseOptional = <T>(json: Json | null): T | undefined => (json === null ? undefined : JSON.parse(json));
