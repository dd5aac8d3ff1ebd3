// What the loop knows of tools, wherever they come from.

import type { Text } from "../lib/language.ts";
import type { Aliases } from "../lib/when.ts";
import type { Conversation } from "./conversation.ts";
import type { FileAccess } from "./file-use.ts";
import type { Elicitation, ElicitationAnswer } from "./form.ts";
import type { JsonObject, ToolDefinition } from "./model.ts";
import type { Pause, Waking } from "./paused.ts";
import type { Policy } from "./rules.ts";
import type { Scope } from "./scope.ts";
import type { Source, Sourced } from "./sources.ts";
import type { Subtask } from "./subtask.ts";

export interface ToolContext extends Scope {
  /** Aborts when the call is stopped or times out. */
  signal: AbortSignal;
  /** Whether the model reads pictures. */
  vision?: boolean;
  /** The same each time that this call is tried. */
  callId: string;
  /** Names this call for `host.resume`, on every replica and across restarts. Empty where a call cannot pause. */
  resumeKey: string;
  /** Return this to end the turn, and give the call its result later. Throws in a call that another tool makes. */
  pause(pause: Omit<Pause, "label"> & { label: Text }): ToolResult;
  /** Starts a sub-task, whose end resumes this call, so return a `pause` too. Throws if it may not start. */
  startSubtask(subtask: Subtask): void;
  /** Runs another tool, as a script does. Rejects unless that tool is read-only and would run unasked. */
  callTool(name: string, args: JsonObject): Promise<InnerResult>;
  /** Rejects unless the rules let this call of the tool with this id run unasked. For a tool that does another's work. */
  assertAllowed(tool: string, args: JsonObject): void;
  /** The sources of whatever the model writes now, to keep with it. `leavesPlace`: it may be read in other channels. */
  sources(options?: { leavesPlace?: boolean }): Promise<Source[]>;
  /** Call it before reading or writing in a workspace. The result gets the files' sources, and written files inherit. */
  useFiles(workspace: string, access: FileAccess): Promise<void>;
  /** Says how far the call has come. */
  progress(text: string): void;
  /** Asks the people in the thread. Resolves with `cancel` when nobody answers in time, or nobody is there. */
  elicit(request: Elicitation): Promise<ElicitationAnswer>;
}

export interface FileData {
  name: string;
  data: Uint8Array;
}

export interface ToolResult {
  /** `unknown`: a call that may change things was cut off, by a timeout, a stop or a lost connection. */
  outcome: "ok" | "failed" | "unknown";
  /** The whole text. The loop masks secrets in it, and cuts it for the model. */
  text: string;
  /** Whose words the text holds, and which chat messages it copies. */
  sources?: Source[];
  /** Adds an `outside` source. Only a `trusted` tool needs this, since every other tool's result counts as outside. */
  tainted?: boolean;
  /** Adds a `private` source. From then on, the conversation's outward calls ask. */
  private?: boolean;
  /** The call changed nothing, though its tool may write. An unattended run can then stay silent. */
  unchanged?: boolean;
  /** The model is shown only this much of the text at first, and can read on. */
  leadChars?: number;
  /** The end of `text`, if that is a remark on the data, such as a link to the next page. A script gets the text without it. */
  note?: string;
  /** Set by `context.pause`: the call has no result yet. */
  pause?: Pause;
  /** Sent only to a model with vision, and not to people. For example, a document's scanned pages. */
  pictures?: { type: string; data: Uint8Array }[];
  /**
   * For the people in the thread. Pictures also reach a model with vision. `text` is what a compressed file says, so
   * that a secret in it is found.
   */
  files?: (FileData & { type: string; text?: string })[];
}

export interface Tool extends ToolDefinition {
  /** What rules call it: `SERVER/TOOL`, `local/NAME` or `builtin/NAME`. */
  id: string;
  /** What people see in lines and cards, such as "Deploy a build". If it is the phrase `KEY`, `KEYDone` reports a success. */
  title?: Text;
  /** The argument that a call's line shows. By default the first required text, or none if the title is a phrase. */
  mainArgument?: string;
  /** Its calls are housekeeping, and get a line only where `toolLines` is `full`. */
  quiet?: boolean;
  /** May run beside other read-only calls, and again after a crash. */
  readOnly: boolean;
  /** Applies when none of the user's rules matches. */
  policy: Policy;
  /** Takes the place of `policy` for one call, where that depends on what the conversation holds. */
  policyFor?(args: JsonObject, conversation: Conversation): Promise<Policy>;
  /**
   * Looks up what one call's arguments stand for, so that no spelling gets past a rule. `wanted` holds the texts that
   * its rules look for, and without any it is not called. A rejection fails the call.
   */
  aliasesOf?(args: JsonObject, scope: Scope, wanted: string[]): Promise<Aliases>;
  /** The tool can send data outside the team. A rule may say otherwise. */
  outward?: boolean;
  /** What it writes can be read from every channel, so it is outward in a private channel or a DM. */
  writesShared?: boolean;
  /** The files that an outward call can send. If one is private, the call asks, though the model has never read it. */
  readsFiles?(args: JsonObject, scope: Scope): { workspace: string; paths: string[] };
  /** Its results hold no text from outside, unless one says `tainted`. */
  trusted?: boolean;
  /** Its `policy` is `ask` in a task that is unattended or tainted. */
  asksIfTainted?: boolean;
  /** No rule or grant lets it run unasked. */
  alwaysAsks?: boolean;
  /** In the bot: where admins are listed, only an admin approves it. If a rule lists approvers, one who is both. */
  adminApproves?: boolean;
  /** The pattern that **Allow in this thread** covers, where that is more than `id`. */
  grant?: string;
  /** Its definition is sent only once the model opens this group. It can be called all the same. */
  group?: { name: string; summary: string };
  /** Offered first when not all tools fit, since any request may need it. */
  alwaysInView?: boolean;
  /** Arguments that are hidden from a small model, which would fill them in needlessly. A call may still give them. */
  rareArguments?: string[];
  /** Its definition is sent only where this holds. It can be called all the same. Asked before every step. */
  isOffered?(scope: Scope): boolean | Promise<boolean>;
  /**
   * Rewrites arguments whose meaning would drift, such as "in 20 minutes", as soon as the model has written them. The
   * history, rules, approvers and `run` then all see the same call. What it cannot rewrite, it leaves for `run` to refuse.
   */
  pin?(args: JsonObject, scope: Scope): JsonObject | Promise<JsonObject>;
  /** The tool comes from a built-in server. */
  bundled?: boolean;
  /** Runs on the starter's own sign-in. */
  personal?: boolean;
  /** For a tool whose process holds this conversation's state: that process's id, which changes when it restarts. */
  instance?(): string | undefined;
  /** Markdown to show in an approval, beside the arguments. A rejection fails the call without asking anyone. */
  preview?(args: JsonObject, scope: Scope): Promise<Text | undefined>;
  /** A rejection other than `SignInNeeded` becomes a failed result. */
  run(args: JsonObject, context: ToolContext): Promise<ToolResult>;
  /** `run` only sets up a pause, so after a crash it runs again, with the same `resumeKey`. The limits on waits apply. */
  pauses?: boolean;
  /** Gives a paused call its result or, at a check, pauses it again. A crash may repeat it. */
  wake?(args: JsonObject, context: ToolContext, waking: Waking): Promise<ToolResult>;
  /** Tells the tool that a paused call has ended with no result of its own, as at a stop. A crash may skip it. */
  cancel?(state: unknown, scope: Scope, signal: AbortSignal): Promise<void>;
}

/** Thrown by `Tool.run` when the server refused the call, before running it, because nobody is signed in. */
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

export const isBuiltin = (tool: Pick<Tool, "id">): boolean => tool.id.startsWith("builtin/");
/** The team added it, by a server, a plug-in or a file. */
export const isTeamTool = (tool: Tool): boolean => !isBuiltin(tool) && !tool.bundled;
export const serverOf = (tool: Pick<Tool, "id">): string => tool.id.slice(0, tool.id.indexOf("/"));

export interface InnerResult extends ToolResult {
  /** The tool's title, in the thread's language. Absent while its server is down. */
  title?: string;
}

/** The tools that one task has at one moment. */
export interface Toolkit {
  /** In a stable order, so that providers' caches hit. */
  tools: Tool[];
  /** Stable text for the system prompt, such as each server's instructions. */
  instructions?: string[];
  /** Why some tools are missing, each with its remedy. */
  problems?: Text[];
  /** More tools may come: a server has yet to start or fail for the first time. */
  starting?: boolean;
}

/** A source of tools and of text for the system prompt. */
export interface Toolbox {
  /** A function is called before every step, so it must be cheap. */
  tools?: Tool[] | ((scope: Scope) => Toolkit | Promise<Toolkit>);
  /** A function is called once, as a conversation begins or is reset, so that providers' caches hit. */
  prompt?: string | ((scope: Scope) => string | Promise<string>);
  /** What people wrote for every conversation here. Called when `prompt` is, and given to the model as their words. */
  context?(scope: Scope): Promise<Sourced | undefined>;
  /** Text that depends on the task, and so follows the system prompt. Called as a task begins or resumes, and once it is `steered`. */
  instructions?(scope: Scope): string | Sourced | Promise<string | Sourced>;
}
