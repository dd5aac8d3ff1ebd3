/** A thread, or without `thread` the top of a channel. In a Discord DM both are the DM's id. */
export interface Spot {
  channel: string;
  thread?: string;
}

interface Said extends Spot {
  id: string;
  /** The thread that it is in, or would open. */
  thread: string;
}

interface Shown extends Said {
  text: string;
  buttons: { label: string }[];
  files: { name: string; data: Buffer }[];
}

export interface SayOptions {
  as?: string;
  mention?: boolean;
  /** `fields` are the service's own. */
  files?: { name: string; type?: string; data: Buffer | string; fields?: object }[];
  /** Shown as another bot's attachment or embed. */
  alert?: { title: string; body: string };
  /** Kept in the channel's history, with no event. */
  offline?: boolean;
}

/** What the Slack and the Discord stand-in both offer, so that one test can drive either. */
export interface ChatStandIn {
  name: "slack" | "discord";
  /** Tokens and the API base for the bot. */
  env: Record<string, string>;
  people: { member: string; colleague: string; admin: string; outsider: string; otherBot: string };
  /** At least 400. */
  channels: string[];
  /** Open event connections. */
  readonly connections: number;
  calls: { method: string; args: unknown }[];
  /** Calls that the real service would refuse as misuse. */
  refused: string[];
  /** Texts that would have notified a channel, or a person or role that the bot did not list. */
  pings: string[];
  /** One for each person or role that a new message tags on purpose. An edit notifies nobody. */
  notifications: { to: string; text: string }[];
  /** Ephemeral messages, private replies to clicks and commands, and DMs sent in their place. */
  privateNotes: { to: string; text: string }[];
  /** Added to each API call, half each way. */
  roundTripMs: number;
  /** Asked at each post and edit. `lose-reply` applies the write and drops the connection. */
  fault: (kind: "post" | "edit", text: string) => "lose-reply" | "rate-limit" | "server-error" | undefined;

  tag(person: string): string;
  dmOf(person: string): Spot;
  say(spot: Spot, text: string, options?: SayOptions): Said;
  redeliver(said: Said): void;
  edit(said: Said, text: string, options?: Pick<SayOptions, "mention" | "alert">): void;
  /** Takes the files off a message, and leaves its text. */
  removeFiles(said: Said): void;
  /** Deletes a message, whoever wrote it. */
  remove(said: Said): void;
  react(said: Said, vote: "up" | "down", options?: { as?: string; removed?: boolean; skinTone?: boolean }): void;
  /** With `members`, it is private to them and the bot. */
  describe(channel: string, facts: { name?: string; topic?: string; members?: string[] }): void;
  linkTo(said: Said): string;
  /** The bot's messages as they stand, oldest first. Without `thread`: the whole channel's, threads included. */
  shown(spot: Spot): Shown[];
  press(message: Shown, label: string, as?: string): void;
  /** Presses a button that opens a form and fills in every page, by field label. Resolves with the errors shown. */
  fill(message: Shown, label: string, values: Record<string, string | string[]>, as?: string): Promise<string[]>;
  slash(word: string, spot: Spot, as?: string): void;
  /** Whether the working sign is up. */
  working(spot: Spot): boolean;
  removeChannel(channel: string): void;
  dropConnections(): void;
  close(): Promise<void>;
}
