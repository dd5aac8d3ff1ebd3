// Runs a tool, and gives it its context: progress, questions to people, and other tools.

import { explain, ThreadlingError } from "../lib/errors.ts";
import { randomId } from "../lib/ids.ts";
import { Phrase, phraseById } from "../lib/language.ts";
import { LIMITS } from "../lib/limits.ts";
import { clip, mask } from "../lib/text.ts";
import { ENDED, unlessAborted } from "../lib/time.ts";
import { fitCall } from "./arguments.ts";
import { claimOf, FileUse } from "./file-use.ts";
import type { ElicitationAnswer } from "./form.ts";
import { type Entry, type Outcome, openStep } from "./history.ts";
import type { LiveEvent } from "./live-events.ts";
import type { Call, JsonObject } from "./model.ts";
import { checkPause, pausedCalls, pauseOf, resumeKeyOf } from "./paused.ts";
import { judge } from "./permission.ts";
import { noteInstance } from "./restarts.ts";
import { marksOf, ruleFor } from "./rules.ts";
import { withoutSecretFiles } from "./secrets.ts";
import type { Session } from "./session.ts";
import { distinct, hold, inheritedSources, type Source } from "./sources.ts";
import { titlesOf } from "./titles.ts";
import { type InnerResult, SignInNeeded, type Tool, type ToolContext, type ToolResult } from "./tool.ts";
import { findTool, mayComeBack, type ToolConfig } from "./toolkit.ts";

export interface RunSignals {
  /** Cancels the model request, and keeps further calls from starting. */
  signal: AbortSignal;
  /** Cancels the calls that are running. By default `signal` does that too. */
  callSignal?: AbortSignal;
}

interface CallOptions {
  signal: AbortSignal;
  /** If absent, progress is dropped and forms are cancelled. */
  events?: { push(event: LiveEvent): void };
  /** Given when a paused call is woken. */
  resumeKey?: string;
}

/** A call whose tool has been found. */
export interface Ready {
  call: Call;
  tool: Tool;
}

/** How much of an inner call's result the history keeps. A script may make a thousand. */
const INNER_RESULT_CHARS = 1000;

function refuse(message: string, remedy: string, code = "inner-call"): never {
  throw new ThreadlingError(code, message, remedy);
}

/**
 * A tool's error becomes a failed result. Rejects only with `SignInNeeded`, or at once when cancelled, even if the tool
 * ignores its signal. The result's `sources` include the marks from rules, and the sources of its files and inner
 * calls.
 */
export async function execute(
  agent: ToolConfig,
  session: Session,
  { signal, events, resumeKey }: CallOptions,
  { call, tool }: Ready,
  /** For an inner call: the ids of the calling tools, outermost first. */
  callers: string[] = [],
): Promise<ToolResult> {
  const ended = new AbortController();
  /** The forms, inner calls and file claims that this call has begun. The call ends only after all have settled. */
  const begun: Promise<unknown>[] = [];
  function begin<T>(work: Promise<T>): Promise<T> {
    begun.push(work);
    return work;
  }

  // An inner call shares its caller's call id, so it needs a claim id of its own.
  const files = new FileUse(session, callers.length ? randomId() : claimOf(session, call.id));
  /** The sources of what the call has read through `callTool` and `assertAllowed`. */
  const learned: Source[] = [];
  /** This call's sub-task reaches the limit on sub-tasks, so the step's later calls must wait. */
  let isLastSubtask = false;

  const context: ToolContext = {
    ...session.scope,
    signal,
    vision: agent.vision,
    callId: call.id,
    resumeKey: callers.length ? "" : (resumeKey ?? resumeKeyOf(session, call.id)),
    pause(pause) {
      if (callers.length)
        refuse(`${tool.name} takes a long time, so it cannot run here.`, `Call ${tool.name} directly.`);
      const label = pause?.label instanceof Phrase ? session.language.say(pause.label) : pause?.label;
      return { outcome: "ok", text: "(paused)", pause: checkPause({ ...pause, label }) };
    },
    startSubtask(subtask) {
      if (callers.length) refuse("A sub-task cannot start here.", `Call ${tool.name} directly.`);
      ended.signal.throwIfAborted();
      session.startSubtask(context, subtask);
      isLastSubtask = pausedCalls(session).length + 1 >= LIMITS.subtasks;
    },
    async callTool(name, args) {
      if (begun.length >= LIMITS.innerCalls) refuse(`The limit is ${LIMITS.innerCalls} tool calls.`, "Make fewer.");
      const inner = { signal: AbortSignal.any([signal, ended.signal]) };
      const result = await begin(callInside(agent, session, inner, { id: call.id, name, args }, [...callers, tool.id]));
      for (const { line: _, ...source } of result.sources ?? []) learned.push(source);
      return result;
    },
    assertAllowed(id, args) {
      const [rules, other] = [agent.rules.filter(({ implied }) => !implied), { id, policy: "allow" as const }];
      const { policy } = ruleFor(rules, other, args);
      if (policy === "deny") refuse(`A rule denies ${id} here.`, "Do without it.");
      if (policy === "ask")
        refuse(
          `A rule asks for an approval of ${id}, so it cannot run here.`,
          "Call that tool directly.",
          "needs-approval",
        );
      if (!marksOf(rules, other, args).private) return;
      learned.push({ private: true });
      hold(session.state, [{ private: true }]);
    },
    sources: (options) => inheritedSources(session, options?.leavesPlace),
    async useFiles(workspace, access) {
      ended.signal.throwIfAborted();
      return begin(files.begin(workspace, access));
    },
    progress: (text) => void (ended.signal.aborted || events?.push({ type: "progress", id: call.id, text })),
    async elicit(request) {
      if (!events || ended.signal.aborted) return { action: "cancel" };
      return begin(
        new Promise<ElicitationAnswer>((respondWith) =>
          events.push({ type: "form", tool, request, callEnded: ended.signal, respondWith }),
        ),
      );
    },
  };
  let result: ToolResult;
  try {
    signal.throwIfAborted();
    result = await unlessAborted(signal, tool.run(call.args, context));
  } catch (error) {
    if (signal.aborted || error instanceof SignInNeeded) throw error;
    result = { outcome: "failed", text: explain(error) };
  } finally {
    ended.abort(ENDED);
    await Promise.allSettled(begun);
    await files.end(learned);
  }
  noteInstance(session, tool);
  const marks: Source[] = [];
  if (!tool.trusted || result.tainted) marks.push({ outside: true });
  if (result.private || marksOf(agent.rules, tool, call.args).private) marks.push({ private: true });
  const sources = distinct([...(result.sources ?? []), ...files.sources, ...learned, ...marks]);
  const pause = result.pause && {
    ...result.pause,
    label: mask(result.pause.label, agent.secrets),
    alone: result.pause.alone || isLastSubtask || undefined,
  };
  const note = result.note && mask(result.note, agent.secrets);
  return withoutSecretFiles(
    { ...result, text: mask(result.text, agent.secrets), sources, ...(note && { note }), ...(pause && { pause }) },
    agent.secrets,
  );
}

/** A paused call may repeat the same check for weeks. A check is recorded only if it differs from the previous one. */
function repeatsCheck(session: Session, record: Extract<Entry, { kind: "inner" }>): boolean {
  if (!pauseOf(session, record.callId)) return false;
  const last = openStep(session.history)?.after.findLast(
    (entry) => entry.kind === "inner" && entry.callId === record.callId,
  );
  return JSON.stringify({ ...last, ms: 0, text: "" }) === JSON.stringify({ ...record, ms: 0, text: "" });
}

/**
 * Runs a call that a tool makes. It must be a read that needs no approval: the task cannot wait here, and a crash may
 * repeat the call.
 */
async function callInside(
  agent: ToolConfig,
  session: Session,
  options: CallOptions,
  given: { id: string; name: string; args: JsonObject },
  callers: string[],
): Promise<InnerResult> {
  const { name } = given;
  const directly = `Call ${name} directly.`;
  const tool = await findTool(agent, session, name, options.signal);
  // A server's outage fails this check, but must not end the paused call.
  if (!tool && pauseOf(session, given.id) && (await mayComeBack(agent, session, name)))
    return { outcome: "failed", text: `${name} is not available now.` };
  if (!tool) refuse(`There is no tool named ${name} here.`, "Use a tool's whole name.");
  if (callers.includes(tool.id)) refuse(`${name} cannot call itself.`, directly);
  const call = fitCall(given, [tool]);
  const judged = await judge(agent.rules, session, { tool, args: call.args, approvedBy: [] }, session.gate);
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
  if (judged.outward) await session.save();
  let result: ToolResult | undefined;
  try {
    result = await execute(agent, session, options, { call, tool: judged.tool }, callers);
    const { title, phrase = "" } = titlesOf(tool);
    return { ...result, title: session.language.say(phraseById(phrase) ?? title) };
  } catch (error) {
    if (error instanceof SignInNeeded) refuse(error.message, directly);
    throw error;
  } finally {
    const ms = Math.round(performance.now() - from);
    const sources = result?.sources?.map(({ line: _, ...source }) => source);
    const outcome: Outcome = result?.outcome ?? (options.signal.aborted ? "stopped" : "failed");
    const text = clip(result?.text ?? "", INNER_RESULT_CHARS);
    const record = { ...entry, outcome, text, ms, sources, ...(granted && { granted }) };
    if (!repeatsCheck(session, record)) session.append(record);
    // The caller gets the result only once the call and its sources are on record.
    await session.save();
  }
}
