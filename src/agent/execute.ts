// Runs a tool, and gives it its context: progress, questions to people, and other tools.
import { explain, ThreadlingError } from "../lib/errors.ts";
import { LIMITS } from "../lib/limits.ts";
import { mask } from "../lib/text.ts";
import { unlessAborted } from "../lib/time.ts";
import { fitCall } from "./arguments.ts";
import type { Elicitation, ElicitationAnswer } from "./form.ts";
import type { Call, JsonObject } from "./model.ts";
import { type Gate, judge } from "./permission.ts";
import { marksOf } from "./rules.ts";
import { withoutSecretFiles } from "./secrets.ts";
import type { Session } from "./session.ts";
import { isBuiltin, SignInNeeded, type Tool, type ToolContext, type ToolResult } from "./tool.ts";
import { findTool, noteInstance, type ToolConfig } from "./toolkit.ts";

export interface CallOptions {
  /** Cancels the model request, and keeps further calls from starting. */
  signal: AbortSignal;
  /** Cancels the calls that are running. By default `signal` does that too. */
  callSignal?: AbortSignal;
  /** By default a call runs if its rule allows it or anyone has approved it. */
  gate?: Gate;
  /** Puts a running tool's question to people. By default it is cancelled. */
  elicit?(tool: Tool, request: Elicitation, callEnded: AbortSignal): Promise<ElicitationAnswer>;
  onProgress?(callId: string, text: string): void;
  /** Appends what people have said up to the last save. */
  listen?(): Promise<void>;
}

export interface Ready {
  call: Call;
  tool: Tool;
}

function refuse(message: string, remedy: string): never {
  throw new ThreadlingError("inner-call", message, remedy);
}

/** Rejects only with `SignInNeeded`, or at once when cancelled, whatever the tool does with its signal. */
export async function execute(
  agent: ToolConfig,
  session: Session,
  options: CallOptions,
  { call, tool }: Ready,
  /** The tools whose calls this one is inside. */
  callers: string[] = [],
): Promise<ToolResult> {
  const signal = options.callSignal ?? options.signal;
  const ended = new AbortController();
  /** Questions and inner calls. The call is over only once they are. */
  const begun: Promise<unknown>[] = [];
  function begin<T>(work: Promise<T>): Promise<T> {
    begun.push(work);
    return work;
  }

  const context: ToolContext = {
    ...session.scope,
    signal,
    callId: call.id,
    async callTool(name, args) {
      if (begun.length >= LIMITS.innerCalls) refuse(`The limit is ${LIMITS.innerCalls} tool calls.`, "Make fewer.");
      const inner = { signal: AbortSignal.any([signal, ended.signal]), gate: options.gate };
      return begin(callInside(agent, session, inner, { id: call.id, name, args }, [...callers, tool.id]));
    },
    progress: (text) => void (ended.signal.aborted || options.onProgress?.(call.id, text)),
    elicit: (request) => begin(options.elicit?.(tool, request, ended.signal) ?? Promise.resolve({ action: "cancel" })),
  };
  let result: ToolResult;
  try {
    signal.throwIfAborted();
    result = await unlessAborted(signal, tool.run(call.args, context));
  } catch (error) {
    if (signal.aborted || error instanceof SignInNeeded) throw error;
    result = { outcome: "failed", text: explain(error) };
  } finally {
    ended.abort();
    await Promise.allSettled(begun);
  }
  return withoutSecretFiles({ ...result, text: mask(result.text, agent.secrets) }, agent.secrets);
}

/** Marks the conversation with what a result has brought into it. */
export function noteResult(agent: ToolConfig, session: Session, { call, tool }: Ready, result: ToolResult): void {
  if (!(tool.trusted || isBuiltin(tool)) || result.tainted) session.state.tainted = true;
  if (result.private || marksOf(agent.rules, tool, call.args).private) session.state.private = true;
  noteInstance(session, tool);
}

/** A call that a tool makes. Nobody can be asked in the middle of one, and a crash may repeat it. */
async function callInside(
  agent: ToolConfig,
  session: Session,
  options: CallOptions,
  given: { id: string; name: string; args: JsonObject },
  callers: string[],
): Promise<ToolResult> {
  const { name } = given;
  const directly = `Call ${name} directly.`;
  const tool = await findTool(agent, session, name, options.signal);
  if (!tool) refuse(`There is no tool named ${name} here.`, "Use a tool's whole name.");
  if (callers.includes(tool.id)) refuse(`${name} cannot call itself.`, directly);
  const call = fitCall(given, [tool]);
  const judged = await judge(agent.rules, session, { tool, args: call.args, approvedBy: [] }, options.gate);
  const { verdict, granted } = judged;

  const from = performance.now();
  const entry = { kind: "inner", callId: call.id, tool: tool.id, args: call.args } as const;
  if (verdict !== "run" || !tool.readOnly) {
    session.append({ ...entry, outcome: "not-run", ms: 0 });
    if (typeof verdict === "object") refuse(`${name} was not run: ${verdict.why}`, "");
    refuse(
      `${name} ${verdict === "ask" ? "needs an approval" : "may change things"}, so it cannot run here.`,
      directly,
    );
  }
  let result: ToolResult | undefined;
  try {
    result = await execute(agent, session, options, { call, tool }, callers);
    noteResult(agent, session, { call, tool: judged.tool }, result);
    return result;
  } catch (error) {
    if (error instanceof SignInNeeded) refuse(error.message, directly);
    throw error;
  } finally {
    const ms = Math.round(performance.now() - from);
    session.append({ ...entry, outcome: result?.outcome ?? "failed", ms, ...(granted && { granted }) });
  }
}
