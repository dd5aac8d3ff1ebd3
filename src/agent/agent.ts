import type { Entry, ReplyEntry } from "./history.ts";
import type { Call, Model, ModelEvent, ToolDefinition } from "./model.ts";
import type { Tool, ToolResult } from "./toolbox.ts";

/** Whether a call may run now. `withdraw` also ends the calls after it. `why` is for the model, `note` for the thread. */
export type Verdict =
  { kind: "run" } | { kind: "refuse"; why: string } | { kind: "withdraw"; why: string; note: string } | Approval;

export interface Approval {
  kind: "approval";
  call: Call;
  tool: Tool;
  /** Only the task's starter may give it, since the call uses their sign-in. */
  personal: boolean;
  preview?: string;
}

/** All that the loop knows of the world. */
export interface Agent {
  /** From the last reset or compaction on. */
  readonly history: readonly Entry[];
  readonly model: Model;
  readonly modelId: string;
  readonly vision: boolean;
  readonly contextTokens: number;
  readonly twoReplies: boolean;
  /** Cancels the model request, and keeps further calls from starting. */
  readonly signal: AbortSignal;
  stepsLeft(): number;
  /** The system prompt and the tools to offer. */
  setup(): Promise<{ system: string; tools: ToolDefinition[] }>;
  /** The exit tools that are not denied. */
  readonly exits: ToolDefinition[];
  /** Any other tool that is not denied. */
  find(name: string): Promise<Tool | undefined>;
  gate(call: Call, tool: Tool): Promise<Verdict>;
  /** Rejects when the run is cancelled, and with `SignInNeeded`. */
  execute(call: Call, tool: Tool): Promise<ToolResult>;
}

export type AgentEvent =
  | ModelEvent
  | { kind: "reply"; reply: ReplyEntry }
  | { kind: "store"; entries: Entry[] }
  /** Store the entries, and post the work so far. */
  | { kind: "report"; entries: Entry[]; note?: string }
  /** Store a call's result, whole; the history gets as much as the model should see. */
  | { kind: "result"; call: Call; tool: Tool; result: ToolResult; ms: number }
  /** Add what people said meanwhile to the history. */
  | { kind: "listen" }
  /** Store the summary, and drop that many entries from the front of `history`. */
  | { kind: "compacted"; summary: Entry; dropped: number };

export type Exit =
  /** A plain reply. */
  | { kind: "answer" }
  /** A reply with neither text nor calls. */
  | { kind: "silence" }
  | { kind: "complete"; summary: string }
  | { kind: "question"; question: string; options: string[] }
  | Approval
  | { kind: "sign-in"; server: string; shared: boolean }
  | { kind: "limit" }
  | { kind: "stuck" };
