// Wakes a paused call: gives it its result, or lets its tool check again. No model request is made.
import { setTimeout as sleep } from "node:timers/promises";
import { explain } from "../lib/errors.ts";
import { LIMITS, MINUTE, SECOND } from "../lib/limits.ts";
import { earliest } from "../lib/time.ts";
import { abandonCalls } from "./abandon.ts";
import { appendResult, type CallEvent, storePause } from "./calls.ts";
import { execute, type RunSignals } from "./execute.ts";
import { isRequest, openStep, startOf } from "./history.ts";
import { liveEvents } from "./live-events.ts";
import { answersTo, dueWaking, keepPause, type Paused, pausedCalls, type Resumed, type Waking } from "./paused.ts";
import type { Scope } from "./scope.ts";
import type { Session } from "./session.ts";
import { SignInNeeded, type Tool, type ToolResult } from "./tool.ts";
import { findTool, mayComeBack, type ToolConfig } from "./toolkit.ts";

export type Cause = Waking["why"] | Resumed;

/** How long a check is put off while its tool's server is down. */
const SERVER_DOWN_MS = 5 * SECOND;

const MAY_GO_ON = "What the call began may still take effect, so check before you repeat it.";

const ENDINGS: Record<Exclude<Waking["why"], "check">, string> = {
  until: "The time ran out before this call got its result.",
  request: "A new message came before this call got its result.",
  answered: "Everyone has answered.",
};

export async function* wakeCall(
  agent: ToolConfig,
  session: Session,
  { signal, callSignal = signal }: RunSignals,
  paused: Paused,
  cause: Cause,
): AsyncGenerator<CallEvent> {
  const step = openStep(session.history);
  const call = step?.reply.calls.find(({ id }) => id === paused.callId);
  const started = step && call && startOf(step, call);
  if (!call || !started) throw new Error("A paused call is missing from the open step.");
  const failure = (why: string): ToolResult =>
    started.readOnly || started.pauses
      ? { outcome: "failed", text: why }
      : { outcome: "unknown", text: `${why} ${MAY_GO_ON}` };

  const found = await findTool({ ...agent, wrapTool: undefined }, session, call.name, signal);
  if (!found && cause === "check" && (await mayComeBack(agent, session, call.name)))
    return keepPause(session, { ...paused, at: Date.now(), checkAt: Date.now() + SERVER_DOWN_MS });
  // After a reload the tool may be gone or denied. Its call needs a result all the same.
  const tool: Tool = found ?? {
    id: started.tool,
    name: call.name,
    description: "",
    parameters: {},
    readOnly: started.readOnly,
    policy: "deny",
    run: async () => failure(`${call.name} is no longer available here.`),
  };

  const run: Tool["run"] = async (args, context) => {
    let result: ToolResult;
    if (typeof cause === "object") result = { outcome: "ok", ...cause };
    else if (!found) result = await tool.run(args, context);
    else {
      const waking = { why: cause, state: paused.state, answers: answersTo(paused, session) };
      const woken = await tool.wake?.(args, context, waking).catch((error: unknown) => {
        context.signal.throwIfAborted();
        return failure(error instanceof SignInNeeded ? error.message : explain(error));
      });
      if (woken && !woken.pause) result = woken;
      else if (cause === "check") return woken ?? { outcome: "ok", text: "", pause: { ...paused, checkAt: undefined } };
      else {
        await cancelCall(tool, paused, session.scope).catch(() => {});
        result = failure(ENDINGS[cause]);
      }
    }
    // The plug-ins' wrappers may redact or log results, so the final result passes through them too.
    const final = { ...result, sources: [...(paused.sources ?? []), ...(result.sources ?? [])] };
    const given: Tool = { ...tool, run: async () => final };
    return (agent.wrapTool?.(given) ?? given).run(args, context);
  };

  const events = liveEvents();
  const options = { signal: callSignal, events, resumeKey: paused.key };
  const result = yield* events.during(execute(agent, session, options, { call, tool: { ...tool, run } }));
  if (result.pause) return storePause(session, call, result);
  yield appendResult(agent, session, { call, tool }, result, Math.max(0, Date.now() - paused.since));
  // The step's later calls were chosen before the new request, which may forbid them.
  if (!pausedCalls(session).length && step.after.some(isRequest)) abandonCalls(session, "a new message came first.");
}

async function cancelCall(tool: Tool | undefined, { state }: Paused, scope: Scope): Promise<void> {
  await tool?.cancel?.(state, scope, AbortSignal.timeout(LIMITS.commandMs));
}

/**
 * Call this before the paused calls are abandoned. The returned function runs their tools' `cancel`, and resolves with
 * the errors.
 */
export function prepareCancel(agent: ToolConfig, session: Session): () => Promise<unknown[]> {
  const { scope, state, history } = session;
  const paused = pausedCalls(session);
  const calls = openStep(history)?.reply.calls ?? [];
  // Capture the scope now, since it changes once the task has ended.
  const ended: Session = Object.create(session, {
    scope: { value: scope },
    state: { value: state },
    readText: { value: async () => undefined },
  });
  async function cancel(one: Paused): Promise<void> {
    const name = calls.find(({ id }) => id === one.callId)?.name ?? "";
    await cancelCall(await findTool(agent, ended, name, AbortSignal.timeout(MINUTE)), one, scope);
  }
  return async () =>
    (await Promise.allSettled(paused.map(cancel))).flatMap((one) => (one.status === "rejected" ? [one.reason] : []));
}

/** For a session in memory: sleeps, and wakes the paused calls at their times, for as long as `goesOn` holds for one. */
export async function* sleepThrough(
  agent: ToolConfig,
  session: Session,
  signal: AbortSignal,
  goesOn: (paused: Paused) => boolean,
): AsyncGenerator<CallEvent> {
  while (pausedCalls(session).some(goesOn)) {
    const next = earliest(...pausedCalls(session).flatMap(({ until, checkAt }) => [until, checkAt]));
    if (next === undefined) return;
    // Sleep for a minute at most: a timer misses changes of the clock, and overflows at 25 days.
    await sleep(Math.min(Math.max(0, next - Date.now()), MINUTE), undefined, { signal });
    for (const paused of pausedCalls(session)) {
      const why = dueWaking(paused);
      if (why) yield* wakeCall(agent, session, { signal }, paused, why);
    }
  }
}
