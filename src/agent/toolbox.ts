import type { FileData, Form, FormValue, Person, Place } from "../bot/chat.ts";
import { addressOf } from "../bot/chat.ts";
import type { Policy } from "../config/settings.ts";
import type { JsonObject, ToolDefinition } from "./model.ts";

/** Whom and where a task serves. */
export interface Scope {
  thread: string;
  place: Place;
  /** The task's starter. Absent for a schedule or webhook from the settings. */
  person?: Person;
  /** Started by a schedule or webhook. */
  unattended: boolean;
  /** The thread holds an MCP result, a file or quoted text, any of which may carry someone else's instructions. */
  tainted: boolean;
  /** Someone other than the starter has addressed the bot in this task. */
  steered?: boolean;
}

/** For a command, which belongs to no task. */
export const scopeAt = (place: Place, person: Person): Scope => ({
  thread: addressOf(place),
  place,
  person,
  unattended: false,
  tainted: false,
});

/** A tool server's question: a form, or a page to open. */
export type Elicitation = { message: string; form: Form } | { message: string; url: string };
export type ElicitationAnswer =
  { action: "accept"; content?: Record<string, FormValue> } | { action: "decline" | "cancel" };

export interface CallContext extends Scope {
  signal: AbortSignal;
  /** Moves the call's line in the live message. */
  progress(text: string): void;
  /** Asks in the thread. Resolves with `cancel` after `LIMITS.formMs`, or when the call is aborted. */
  elicit(request: Elicitation): Promise<ElicitationAnswer>;
}

export interface ToolResult {
  /** `unknown`: a call that may change things was sent, and a timeout, stop or lost connection cut it off. */
  outcome: "ok" | "failed" | "unknown";
  /** Whole, with secrets masked and no base64. The caller cuts it for the model. */
  text: string;
  /** From a built-in tool, but a tool server's words. */
  tainted?: boolean;
  /** For the thread. Pictures also reach a model with vision. */
  files?: (FileData & { type: string })[];
}

/** Thrown by `Tool.run` when the call was refused before it ran, for want of a sign-in. */
export class SignInNeeded extends Error {
  readonly server: string;
  /** An admin signs in for the team, rather than the task's starter for themselves. */
  readonly shared: boolean;

  constructor(server: string, shared: boolean) {
    super(`${server} needs a sign-in.`);
    this.server = server;
    this.shared = shared;
  }
}

export interface Tool extends ToolDefinition {
  /** `SERVER/TOOL` or `builtin/NAME`, as rules name it. */
  id: string;
  /** May run beside other read-only calls, and again after a crash. */
  readOnly: boolean;
  /** What holds when none of the user's rules matches. */
  policy: Policy;
  /** No rule or grant lets it run unasked. */
  alwaysAsks?: boolean;
  /** The pattern that **Allow in this thread** covers, where that is more than `id`. */
  grant?: string;
  /** Runs on the starter's own sign-in. */
  personal?: boolean;
  /** For a server that holds this thread's state: an id of its running process, new at each start. */
  instance?(): string | undefined;
  /** Markdown to show in an approval, beside the arguments. A rejection fails the call without asking anyone. */
  preview?(args: JsonObject, scope: Scope): Promise<string>;
  /** A rejection other than `SignInNeeded` becomes a failed result. */
  run(args: JsonObject, context: CallContext): Promise<ToolResult>;
}

export const isBuiltin = (tool: Pick<Tool, "id">): boolean => tool.id.startsWith("builtin/");
export const serverOf = (tool: Pick<Tool, "id">): string => tool.id.slice(0, tool.id.indexOf("/"));

export interface Toolkit {
  /** In a stable order, with unique names. */
  tools: Tool[];
  /** Stable text for the system prompt, such as each server's instructions. */
  instructions?: string[];
  /** Servers that are not available, each with its cause and remedy. */
  problems?: string[];
  /** A server has yet to start or fail for the first time, so more tools may come. */
  starting?: boolean;
}

export interface Toolbox {
  /** Called before every step, so it is cheap. */
  open(scope: Scope): Promise<Toolkit>;
  /** Prompt text that may change over time. It is read once, as a thread starts or is reset, so that caches hold. */
  briefing?(scope: Scope): Promise<string>;
}

/** The prompts that tool servers offer, which people know as playbooks. */
export interface ServerPrompts {
  list(scope: Scope): Promise<{ name: string; description: string; arguments: string[] }[]>;
  read(name: string, args: Record<string, string>, scope: Scope): Promise<string>;
}

/** Whose sign-in: `PLATFORM:PERSON`, or `TEAM` for a server's shared one. */
export const ownerOf = (place: Place, person: Person): string => `${place.platform}:${person.id}`;
export const TEAM = "team";

export interface SignIns {
  /** A link that works once and expires. Its last page shows a code. `by` is the `ownerOf` whoever asks for it. */
  link(server: string, owner: string, by: string): Promise<string>;
  /** Connects the account if `by` asked for the link whose page showed this code. Few wrong codes are allowed. */
  confirm(server: string, owner: string, by: string, code: string): Promise<boolean>;
}

/** Sealed values by owner and key, shared by all replicas. The caller encrypts. */
export interface Credentials {
  get(owner: string, key: string): Promise<string | undefined>;
  /** A value past `expiresAt` reads as absent, and is removed in time. */
  set(owner: string, key: string, value: string, expiresAt?: number): Promise<void>;
  /** Writes only while the value is still `expected` (undefined: absent), and says whether it did. */
  swap(owner: string, key: string, expected: string | undefined, value: string, expiresAt?: number): Promise<boolean>;
  /** Removes and returns the value. Of two callers, one gets it. */
  take(owner: string, key: string): Promise<string | undefined>;
}
