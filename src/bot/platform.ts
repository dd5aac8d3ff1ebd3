import { ThreadlingError } from "../util/errors.ts";
import type { Route } from "../util/http.ts";
import type { Attachment, Click, Form, FormEntries, Message, Person, Place, Post } from "./chat.ts";

/** A new message, with only what is known without a lookup. Edits, notices and the bot's own are no arrivals. */
export interface Arrival {
  /** Every id under which it may be delivered again, each unique on its platform. */
  ids: string[];
  place: Place & { thread: string };
  /** It tags the bot, or replies to it with a ping. */
  mention: boolean;
  /** Nothing precedes it in its thread, so there is nothing earlier to read. */
  opensThread: boolean;
  /** Looks up names and standing. Called only for a message that concerns the bot. */
  read(): Promise<Message>;
}

/** Where platforms deliver. It holds every rule of conversation; the strings it returns are private Markdown notes. */
export interface Inbox {
  /** Call in the order of arrival. Resolves once the message is stored or ignored: acknowledge only then. */
  receive(arrival: Arrival): Promise<void>;
  /** A button press. The action `STOP` also serves a platform's own stop control. */
  click(click: Click): Promise<string | undefined>;
  /** A press of an `opensForm` button. Each field's `default` holds what was entered so far. */
  openForm(click: Click): Promise<{ form: Form } | { note: string }>;
  /**
   * Takes all of a form or, with `last` false, one page of it. `action` is the button's that opened the form.
   * `errors` is by field name; the form then stays open, and what was entered is kept.
   */
  submitForm(
    click: Click,
    entries: FormEntries,
    last: boolean,
  ): Promise<{ errors?: Record<string, string>; note?: string }>;
  /** The words to offer as slash commands. */
  readonly commands: readonly { word: string; summary: string }[];
  /** A slash command. The posts are formatted, within the platform's limit, and for that person alone. */
  command(word: string, place: Place, person: Person): Promise<Post[]>;
  /** A person's own page: what the bot can do, what waits for them, and their usage. Markdown. */
  home(platform: string, person: Person): Promise<string>;
  /** Call on each connection, and after any other gap in delivery. It starts the catch-up through `Platform.missed`. */
  connected(platform: string): void;
}

export const STOP = "stop";

/** Small values that a platform keeps across restarts, shared by all replicas. */
export interface Cursors {
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string): Promise<void>;
  /** True for the first caller with this key, on any replica. Keys are remembered for days. */
  claim(key: string): Promise<boolean>;
}

/** Why a platform did not take a message. Any other error leaves open whether it arrived. */
export class SendError extends ThreadlingError {
  /**
   * - `rate-limit`: nothing happened; try after `retryAfterMs`
   * - `unavailable`: nothing happened, and it may work later (a refused token, no connection yet)
   * - `message-gone`: the message to edit was deleted or can no longer be edited
   * - `refused`: this content will never be taken (too large, blocked by moderation, no permission to attach)
   * - `place-gone`: nothing can be posted here (the channel is gone, the bot was removed, the thread is locked)
   */
  declare readonly code: "rate-limit" | "unavailable" | "message-gone" | "refused" | "place-gone";
  readonly retryAfterMs: number;

  constructor(code: SendError["code"], message: string, remedy = "", retryAfterMs = 0) {
    super(code, message, remedy);
    this.retryAfterMs = retryAfterMs;
  }
}

export interface Health {
  ok: boolean;
  /** The cause and remedy when not ok. */
  detail?: string;
}

/** Events in, messages out, formatting. No method retries a write that may have happened, and nothing sent pings. */
export interface Platform {
  readonly name: string;
  readonly limits: {
    /** Of formatted text. */
    messageChars: number;
    /** Between two edits of one live message. */
    editIntervalMs: number;
    /** Writes of all live messages together, leaving room for final ones. */
    draftsPerMinute: number;
  };
  /** Served on the bot's HTTP server. */
  readonly routes?: Route[];

  /** Starts to connect, and keeps reconnecting. Never rejects: a fault is logged once and shows in `health`. */
  start(inbox: Inbox): Promise<void>;
  /** Disconnects, and lets the clicks under way end. Sending still works afterwards, so that running tasks can finish. */
  stop(): Promise<void>;
  /** Ok only while events really arrive. */
  health(): Health;

  /** Standard Markdown as this platform shows it best, before splitting. Fences stay fences. Linear in time. */
  format(markdown: string): string;
  /** Posts formatted text, opening the thread if need be. `marker` is unique and at most 25 word characters. */
  post(place: Place, post: Post, marker: string): Promise<string>;
  /** Replaces text and buttons. Safe to repeat. */
  edit(place: Place, id: string, post: Post, marker: string): Promise<void>;
  /** Resolves also when the message is gone already. */
  remove(place: Place, id: string): Promise<void>;
  /**
   * After an uncertain `post`: the ids, oldest first, of the bot's messages since about that time that carry the
   * marker or, where none can be carried, look like the post. The caller leaves out those it knows.
   */
  find(place: Place, post: Post, marker: string, since: number): Promise<string[]>;
  /**
   * Shows or clears the working sign, and keeps it up. Takes effect in call order. Never rejects: where the sign
   * could not be cleared, it resolves with the time until another try.
   */
  status(place: Place, status: "working" | "waiting" | "idle"): Promise<number | undefined>;
  /** Stops keeping the sign up, and sends nothing: a later run, perhaps on another replica, owns it now. */
  dropStatus?(place: Place): void;
  /** Markdown for one person alone, with no link preview. */
  whisper(place: Place, person: string, text: string): Promise<void>;

  /** Someone's standing as of about now. */
  person(place: Place, id: string): Promise<Person>;
  /**
   * The thread before a message, oldest first, the bot's own included. Of more than `LIMITS.earlierMessages`:
   * the opening one and the newest, with `gap` set.
   */
  earlier(place: Place, before: string): Promise<{ messages: Message[]; gap: boolean }>;
  /** What was said since a time in the bot's channels, DMs and the given threads (most recently active first). Each thread's messages come oldest first. */
  missed(since: number, threads: Place[]): AsyncIterable<Arrival>;
  /** Rejects with a `ThreadlingError` that says why, also as soon as it passes `LIMITS.fileBytes`. */
  download(file: Attachment): Promise<Uint8Array>;
}

/** Work that nobody typed: a schedule's firing or a webhook's delivery. */
export interface Trigger {
  /** A second trigger with this id does nothing. */
  id: string;
  /** What sent it, such as `schedule:digest`. */
  source: string;
  /** Without `thread`, the run's first message opens one. */
  place: Place;
  /** Triggers of one source with the same key share a thread. */
  threadKey?: string;
  prompt: string;
  /** A payload, which the model reads as data. */
  quoted?: string;
  /** Who the task acts for. Absent for what the settings define. */
  owner?: Person;
  /** How many its source may send in a minute. */
  perMinute?: number;
}

export interface Triggers {
  /** Resolves with the thread's id once stored. Rejects with the code `not-yet` past its rate, or when too much waits. */
  trigger(trigger: Trigger): Promise<string>;
  /** Tells people something, with no model request. Without `thread`, at the top of the channel. Once per id. */
  notify(id: string, place: Place, text: string): Promise<void>;
}
