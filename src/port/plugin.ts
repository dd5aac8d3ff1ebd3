// What a plug-in gives the bot. `host.ts` has what the bot gives a plug-in.
import type { Person, Place, Scope } from "../agent/scope.ts";
import type { Toolbox } from "../agent/tool.ts";
import type { Check } from "../lib/check.ts";
import type { FileContent } from "../lib/formats/content.ts";
import type { Route } from "../lib/http.ts";
import type { Automation } from "./automation.ts";
import type { Command } from "./command.ts";
import type { Host } from "./host.ts";
import type { Message } from "./platform.ts";
import type { RunHooks } from "./run.ts";

/** `tools`, `prompt` and `instructions` go to the agent, and the rest to the bot around it. */
export interface Plugin extends Toolbox, RunHooks {
  name: string;
  /** Read at the start, and again after each reload. */
  commands?: Command[];
  /** Served on the bot's HTTP server, and read again after each reload. A route checks its own callers. */
  routes?: Route[];
  /**
   * Gets each new message at the top of a channel that does not address the bot, perhaps more than once. `read` makes
   * requests to the platform. If this rejects, the message is delivered again.
   */
  onMessage?(place: Place & { thread: string }, read: () => Promise<Message>): Promise<void>;
  /** Turns an attachment into what the model gets. Undefined leaves it to other plug-ins, and a rejection is told to the sender. */
  readFile?(file: SavedFile, options: ReadOptions): Promise<FileContent | undefined>;
  /** The IANA time zone of a person whose platform gives none. */
  timezoneOf?(person: Person, platform: string): Promise<string | undefined>;
  /** The schedules, watches, webhooks or instructions that this plug-in has, for the console. Experimental. */
  automations?(): Promise<Automation[]>;
  /** Runs on every replica, before the platforms connect. If it rejects, the bot does not start. */
  start?(host: Host): void | Promise<void>;
  /** Runs after the settings were read again. `host.options` is new by then. */
  reload?(): void | Promise<void>;
  /** Runs once no task is running any more. */
  stop?(): void | Promise<void>;
  /** Findings for `threadling doctor`, which calls neither `start` nor `stop`. */
  check?(): Promise<Check[]>;
}

export interface SavedFile {
  name: string;
  /** The media type that the platform gave, which may be wrong. */
  type?: string;
  /** Absolute, in the workspace. */
  path: string;
  data: Uint8Array;
}

export interface ReadOptions extends Pick<Scope, "servers"> {
  /** Whether the model reads pictures. */
  vision: boolean;
  signal: AbortSignal;
}
