/** Where a conversation happens. Plain JSON, stored with the thread. */
export interface Place {
  platform: string;
  /** The channel or DM whose rules apply. For a Discord thread, its parent. */
  channel: string;
  /**
   * Slack: `thread_ts`. Discord: the thread's id, which is its opening message's, also before the thread exists;
   * or the channel's own id where there are no threads. Absent: the top of the channel.
   */
  thread?: string;
  guild?: string;
  direct?: boolean;
  /** A private Discord thread: its parent's rules, but a workspace and notes of its own. */
  private?: boolean;
  /** A name for the thread, where the platform shows one. */
  title?: string;
}

/** The same for every message of one thread. */
export const addressOf = (place: Place): string => `${place.platform}:${place.channel}:${place.thread ?? ""}`;

/** Names the people who share a workspace, notes, playbooks and schedules. */
export const channelKey = (place: Place): string => `${place.platform}:${place.private ? place.thread : place.channel}`;

export interface Person {
  id: string;
  name: string;
  /**
   * - `member`: a full member of the Slack workspace, or of a guild of a private Discord app
   * - `guest`: a Slack guest, or someone from another organisation through Slack Connect
   * - `unvetted`: a member of a guild of a Discord app that anyone may invite
   * - `outsider`: a deactivated account, or a Discord user who is not in the place's guild (for a DM: in any)
   */
  standing: "member" | "guest" | "unvetted" | "outsider" | "bot";
  /** Discord roles, and those Slack user groups that the settings name. */
  groups: string[];
  /** Discord only: the place's guild or, in a DM, the bot's guilds that this person is in. */
  guilds?: string[];
  timezone?: string;
}

/** A file on a message. Plain JSON; `source` is whatever its platform needs to download it. */
export interface Attachment {
  name: string;
  type?: string;
  bytes?: number;
  source: string;
}

export interface FileData {
  name: string;
  data: Uint8Array;
}

export interface Message {
  id: string;
  at: number;
  author: Person;
  /** As typed: tags are names, entities are unescaped, and a tag of the bot that opens or ends it is gone. */
  text: string;
  /** What the author did not write here: forwards, the message replied to, blocks, attachments and embeds. */
  quoted?: string;
  files: Attachment[];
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
}

export interface Click {
  place: Place;
  person: Person;
  action: string;
}

export type FormValue = string | number | boolean | string[];

export interface FormField {
  name: string;
  label: string;
  description?: string;
  type: "text" | "number" | "integer" | "boolean" | "choice" | "choices";
  required: boolean;
  default?: FormValue;
  options?: { value: string; label: string }[];
  /** Bounds of a number, of a text's length, or of how many choices are taken. */
  min?: number;
  max?: number;
  format?: "email" | "uri" | "date" | "date-time";
}

export interface Form {
  title: string;
  fields: FormField[];
}

/** What a person entered, by field name and unchecked. A boolean is "true" or "false"; an empty field is "" or []. */
export type FormEntries = Record<string, string | string[]>;

/** A word that works in any thread and costs no model request. */
export interface Command {
  word: string;
  summary: string;
  run(place: Place, person: Person): Promise<Post[]>;
  /** Serves buttons whose action is `WORD:REST`, for admitted people. Resolves with a private note to the clicker. */
  click?(click: Click, rest: string): Promise<string>;
}
