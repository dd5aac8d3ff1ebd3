// The port between the bot and a chat service: events come in through `Inbox`, and messages go out through `Platform`.

import type { Form } from "../agent/form.ts";
import type { Origin, Quote } from "../agent/history.ts";
import type { Person, Place } from "../agent/scope.ts";
import type { FileData } from "../agent/tool.ts";
import { ThreadlingError } from "../lib/errors.ts";
import type { Route } from "../lib/http.ts";
import type { Text } from "../lib/language.ts";

/** A file on a message. Plain JSON; `source` is whatever its platform needs to download it. */
export interface Attachment {
  name: string;
  type?: string;
  bytes?: number;
  source: string;
  /** The message's own author recorded it in the chat's app, so its transcript is their words. */
  voice?: boolean;
  /** The length of a recording. */
  seconds?: number;
  /** It is on another message, such as the one replied to, and is erased with that. */
  of?: Origin;
}

export interface Message {
  id: string;
  at: number;
  author: Person;
  /** As typed: tags are names, entities are unescaped, and a tag of the bot that opens or ends it is gone. */
  text: string;
  quotes?: Quote[];
  files: Attachment[];
  /** The people whom it tags, other than the bot, so that the model can tag them too. */
  tagged?: Pick<Person, "id" | "name">[];
  /** It opens by tagging someone other than the bot. */
  tagsOther?: boolean;
}

export interface Button {
  /** At most 100 characters. Comes back as `Click.action`. */
  action: string;
  label: string;
  style?: "primary" | "danger";
  /** A press goes to `Inbox.openForm`, not `Inbox.click`. */
  opensForm?: boolean;
}

/** What the bot says: Markdown with at most 25 buttons, or one file. */
export interface Post {
  text: string;
  buttons?: Button[];
  file?: FileData;
  /**
   * Whom this message tags, each at their `<@ID>` outside code. A role or user group is `&ID`. Only a new message
   * notifies them: an edit just shows the same tags.
   */
  notify?: string[];
  /** The tool lines in `text` as data, for a platform that has a layout for them. Any other shows just `text`. */
  plan?: Plan;
}

/** `lead` and then the steps can be shown in place of a post's text up to the offset `end`. */
export interface Plan {
  /** Plain text, as are the steps' titles. */
  title: string;
  steps: { title: string; status: "running" | "done" | "failed" }[];
  /** Markdown: all but the tool lines. */
  lead: string;
  end: number;
}

export interface Click {
  place: Place;
  person: Person;
  action: string;
}

/** A thumbs-up or thumbs-down on any message. `person` is called only if the message is the bot's. */
interface Reaction {
  message: string;
  vote: "up" | "down";
  removed: boolean;
  person(): Promise<Person>;
}

/** What the model is told of a place, and what an operator is shown. */
export interface PlaceInfo {
  /** Without `#`. */
  name?: string;
  topic?: string;
  /** Opens the thread or, without one, the channel. */
  link?: string;
  /** What people call the bot there. */
  botName?: string;
  /** A DM, or a channel or thread that not every member can see. */
  private: boolean;
}

/** The action of a draft's Stop button, and of a platform's own stop control. */
export const STOP = "stop";

/** What a person entered, by field name and unchecked. A boolean is "true" or "false"; an empty field is "" or []. */
export type FormEntries = Record<string, string | string[]>;

/** A new message, with only what is known without a lookup. Edits and the bot's own messages are not arrivals. */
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

/** Where a platform delivers. Each string that it returns is Markdown for the acting person alone. */
export interface Inbox {
  /** Call in the order of arrival. Resolves once the message is stored or ignored: acknowledge only then. */
  receive(arrival: Arrival): Promise<void>;
  /** Someone changed a message. It is given as if it arrived now, with the ids that it had at first. `id` saves a `read`. */
  edited(arrival: Arrival, id?: string): Promise<void>;
  /** A message is gone. `place.thread` may be absent where the platform does not say. */
  deleted(place: Place, id: string): Promise<void>;
  /** A channel or, with `place.thread`, one thread is gone, with all of its messages. */
  placeDeleted(place: Place): Promise<void>;
  reacted(reaction: Reaction): Promise<void>;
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
  /** A person's own page: what the bot can do, what waits for them, and their usage. */
  home(platform: string, person: Person): Promise<string>;
  /** Call on each connection, and after any other gap in delivery. The bot then reads `Platform.missed`. */
  connected(platform: string): void;
}

/** Events in, messages out. No method retries a write that may have happened, and only `Post.notify` notifies. */
export interface Platform extends Partial<Capabilities> {
  /** Lower-case letters, digits and hyphens. It is part of each stored id, so it never changes. */
  readonly name: string;
  /** The longest message, 600 or more. The bot splits longer ones. */
  readonly messageChars: number;
  /** Starts to connect, and keeps reconnecting. A fault of the connection belongs in `health`, not in a rejection. */
  start(inbox: Inbox): Promise<void>;
  /** Takes no more events. Sending must still work afterwards, so that running tasks can finish. */
  stop(): Promise<void>;
  /**
   * Resolves with the new message's id. At the top of a channel, that id names the thread which the message opens.
   * `marker` has at most 25 word characters, and is the same when the bot tries the same post again.
   */
  post(place: Place, post: Post, marker: string): Promise<string>;
  /** Replaces text and buttons. Safe to repeat. */
  edit(place: Place, id: string, post: Post, marker: string): Promise<void>;
}

/** A platform's optional members. The bot works without each of them. */
interface Capabilities {
  /** Standard Markdown as this platform shows it best, before splitting. Fences stay fences. Linear in time. */
  format(markdown: string): string;
  /** Ok only while events really arrive. */
  health(): Health;
  /** The service's own time, which stays right when this machine's clock jumps. Undefined until it has answered. */
  now(): number | undefined;
  /** Served on the bot's HTTP server. */
  routes: Route[];
  /** Shows work in progress in a draft: a message that is edited until the answer takes its place. */
  drafts: {
    /** Between two edits of one draft. */
    intervalMs: number;
    /** Writes of all drafts together, leaving some of the platform's rate limit for final messages. */
    perMinute: number;
    /** Resolves also when the message is gone already. */
    remove(place: Place, id: string): Promise<void>;
  };
  /** The indicator that the bot is at work, such as "is typing". */
  status: {
    /**
     * Shows or clears it, and keeps it up. Takes effect in call order. Never rejects: where it could not be cleared,
     * it resolves with the milliseconds until another try.
     */
    set(place: Place, status: "working" | "waiting" | "idle"): Promise<number | undefined>;
    /** Stops keeping it up, and sends nothing: a later turn, perhaps on another replica, takes over. */
    release?(place: Place): void;
  };
  /**
   * After a `post` whose outcome is unknown: the ids, oldest first, of the bot's messages since about that time that
   * carry the marker or, where none can be carried, look like the post. Without it, the post is sent again.
   */
  find(place: Place, post: Post, marker: string, since: number): Promise<string[]>;
  /** Markdown for one person alone, with no link preview. */
  sendPrivate(place: Place, person: string, text: string): Promise<void>;
  /**
   * Resolves within a second, from a cache if possible. A place that could not be looked up has no name, and counts as
   * private. With `known`, no lookup is made, so the facts may be fewer or older.
   */
  describe(place: Place, options?: { known?: boolean }): Promise<PlaceInfo>;
  /** Someone's standing as of about now. */
  person(place: Place, id: string): Promise<Person>;
  /**
   * Whom an id from the settings names at a place: a person, or a role or group by its name. Undefined for nobody, as
   * with another platform's id. Without it, the console takes each id for a person's.
   */
  identify(place: Place, id: string): Promise<Person | { group: string } | undefined>;
  /**
   * The thread before a message, oldest first, the bot's own included. Of more than 200: the opening one and the
   * newest, with `gap` set.
   */
  earlier(place: Place, before: string): Promise<{ messages: Message[]; gap: boolean }>;
  /**
   * What was said since a time in the bot's channels, DMs and the given threads, which come most recently active first.
   * Each thread's oldest message comes first. `since` is in the time of `now`.
   */
  missed(since: number, threads: Place[], options?: MissedOptions): AsyncIterable<Arrival>;
  /**
   * Which of these messages are deleted, or may have been edited since a time. One that the bot may not read, or whose
   * id is not this platform's, is neither.
   */
  changes(messages: MessageRef[], since: number): Promise<Changes>;
  /** Renames a thread that the bot named `place.title`, unless someone else has. Without `title`, to a neutral name. */
  rename(place: Place, title?: string): Promise<void>;
  /** Rejects with a message that says why, also as soon as the file passes 25 MB. */
  download(file: Attachment): Promise<Uint8Array>;
  /** What lies beyond a thread, for the `chat` tools. */
  channels: Channels;
}

export interface MessageRef {
  place: Place;
  id: string;
}

export interface Changes {
  deleted: MessageRef[];
  edited: { place: Place; message: Message }[];
  /** Channels and threads that held one of the messages, and are certainly deleted, not just hidden from the bot. */
  deletedPlaces?: Place[];
}

/** What a link or an id names. */
export interface Target extends Pick<Place, "channel" | "thread"> {
  message?: string;
}

/** A channel or DM that the bot can see, or a thread or message in one. */
export interface Channel {
  /** As the platform has it, whatever a link claimed. */
  place: Place;
  message?: string;
  /** Without `#`. */
  name?: string;
  /** Every full member of its workspace or server may read it. */
  public: boolean;
  /** Channels with the same `audience` are open to exactly the same people. */
  audience?: string;
  /** In a DM: whom the bot talks to. */
  person?: string;
}

/** A message as it is read or found. */
export interface Posted extends Omit<Message, "author"> {
  author: Pick<Person, "id" | "name"> & { bot: boolean };
  place: Place;
  link: string;
  replies?: number;
}

export interface Range {
  since?: number;
  /** A message's id. */
  before?: string;
  limit: number;
}

export interface Page {
  /** Oldest first: the newest in the range and, beyond the limit, a thread's opening message and a linked one. */
  messages: Posted[];
  /** Set if older messages were left out. Pass it as `Range.before` to read them. */
  before?: string;
  /** What else the service left out, in sentences. */
  gaps?: string[];
}

export interface SearchRange {
  since?: number;
  /** A time. Only earlier messages are hits. */
  before?: number;
  /** The id of their author. */
  from?: string;
  limit: number;
}

export interface Found<Hit = Posted> {
  /** Newest first. */
  hits: Hit[];
  /** How far back it looked, if not all the way. */
  since?: number;
  /** Set if it stopped early. It is the `before` of the search that goes on, which may repeat some hits. */
  before?: number;
  /** What else it left out, in sentences. */
  gaps: string[];
}

/** A person in the platform's directory. */
export interface Profile extends Pick<Person, "id" | "name"> {
  /** All that they go by, such as a full name and a handle. */
  names: string[];
  guest?: boolean;
}

/** Facts and messages, asked of the service at each call. Nothing here decides who may read what. */
export interface Channels {
  /** Undefined for anything but a link or a channel's id. */
  targetOf(text: string): Target | undefined;
  /** Undefined both for what does not exist and for what the bot cannot see. */
  get(target: Target): Promise<Channel | undefined>;
  /** The bot's channels in one server, or in all. No DMs and no threads. */
  list(guild?: string): Promise<Channel[]>;
  /** Whether anyone but full members can see it, such as a guest or another organisation. True if in doubt. */
  hasGuests(channel: Channel): Promise<boolean>;
  /** The given channels that the person may read, or in which both the person and the bot may post. */
  openTo(person: string, channels: Channel[], to: "read" | "post"): Promise<Channel[]>;
  read(channel: Channel, range: Range): Promise<Page>;
  /** Messages with all of the words, which may be none, in these channels and their public threads alone. */
  search(channels: Channel[], words: string[], range: SearchRange): Promise<Found>;
  /** Opens a message or, without one, the thread. */
  linkTo?(place: Place, message?: string): Promise<string>;
  /**
   * At least the people whom a name may mean, in a server or, with `channel`, among that channel's members. No bots and no
   * deactivated accounts.
   */
  people?(name: string, among: { guild?: string; channel?: Channel }): Promise<Profile[]>;
  /** The bot's DM with a person. */
  dm(person: string): Promise<Place>;
}

/** Lets `missed` report a failed place, and retry that place alone. A platform may ignore both options. */
export interface MissedOptions {
  /** Gets each place that could not be read, while the other places are still read. If absent, `missed` rejects. */
  onFailure?(place: Place, error: unknown): void;
  /** Limits the reading to one place: a place given to `onFailure`, with its threads, or the place of an arrival. */
  only?: Place;
}

export interface Health {
  ok: boolean;
  /** The cause and remedy when not ok. */
  detail?: string;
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
  /** For `place-gone`: only this thread is gone or locked, so the channel is not reported as broken. */
  isAboutThread = false;

  constructor(code: SendError["code"], message: Text, remedy: Text = "", retryAfterMs = 0) {
    super(code, message, remedy);
    this.retryAfterMs = retryAfterMs;
  }

  static threadGone(message: Text, remedy?: Text): SendError {
    return Object.assign(new SendError("place-gone", message, remedy), { isAboutThread: true });
  }
}
