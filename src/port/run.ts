// How a plug-in takes part in a running task: it can wrap each tool call and each model request.
import type { JsonObject, ModelRequest, Reply } from "../agent/model.ts";
import type { Scope } from "../agent/scope.ts";
import type { ToolResult } from "../agent/tool.ts";

export type { ModelRequest, Reply as ModelReply };

/**
 * The members of a `Plugin` that follow a task as it runs. The first plug-in's wrapper is outermost. A wrapper that
 * throws, returns a wrong value or takes 30 seconds before or after `next` fails its call or request. If the last
 * `next` rejects, the bot handles that error, whatever the wrapper does with it.
 */
export interface RunHooks {
  /**
   * Wraps each call that has passed the rules and its approval. `next` runs the call, and resolves also if it failed.
   * A call that may change things runs once, however often `next` is called.
   */
  aroundTool?(call: ToolCall, next: () => Promise<ToolResult>, context: CallContext): ToolResult | Promise<ToolResult>;
  /**
   * Wraps each model request, including those for a summary and to a fallback. `next` resolves with the whole reply.
   * People see the model's text as it arrives, before the wrapper can change it.
   */
  aroundModel?(
    request: ModelRequest,
    next: (request?: ModelRequest) => Promise<Reply>,
    context: RequestContext,
  ): WrappedReply | Promise<WrappedReply>;
  /** Called as a task begins or resumes. The function that it returns is called as the task ends or waits. */
  onRun?(run: Run): ((end: RunEnd) => void) | undefined;
}

/** A copy: changing it does not change the call. */
export interface ToolCall {
  /** The id that rules use, such as `ops/restart`. */
  tool: string;
  args: JsonObject;
}

export interface CallContext extends Scope {
  /** Aborts once the wrapper's result is no longer wanted. */
  signal: AbortSignal;
  /** A call that a script makes has the id of the script's call. */
  callId: string;
  /** What the model calls the tool, such as `ops__restart`. */
  toolName: string;
}

export interface RequestContext extends Scope {
  /** Aborts once the wrapper's reply is no longer wanted. */
  signal: AbortSignal;
  /** As OpenTelemetry names it, such as `gcp.gemini`. For an unknown endpoint, the maker of its API. */
  provider: string;
  /** The endpoint's host name. */
  host?: string;
}

/** The bot fills in `usage`, from the requests that were made. */
export type WrappedReply = Pick<Reply, "text"> & Partial<Reply>;

export interface Run extends Pick<RequestContext, "provider"> {
  /** The same for every run of one task, on any replica. */
  task: string;
  /** For a sub-task: the `task` that delegated it. */
  parent?: string;
  scope: Scope;
  /** The id of the agent's model. */
  model: string;
  /** An earlier run has worked on the task. */
  resumed: boolean;
}

export interface RunEnd {
  /** `done`, or what the task waits for, such as `approval`. */
  outcome?: string;
  /** The code of the error that ended the run, or `cancelled`. */
  error?: string;
}
