import { LIMITS } from "../util/limits.ts";
import type { Agent, AgentEvent, Exit } from "./agent.ts";
import { settleExit } from "./exits.ts";
import type { Entry, Outcome } from "./history.ts";
import type { Call } from "./model.ts";
import { isExitCall } from "./steps.ts";
import { openStep, resultFor, type Step, startOf, pendingCalls } from "./history.ts";
import { SignInNeeded, type Tool } from "./toolbox.ts";

const UNKNOWN = "Interrupted: the outcome is unknown. It may have taken effect, so check before you repeat it.";

const notRun = (why: string): string => `This call was not run: ${why}`;

interface Ready {
  call: Call;
  tool: Tool;
}

/** A write that was started and has no result. */
const wasInterrupted = (step: Step, call: Call): boolean => startOf(step, call)?.readOnly === false;

function timesInterrupted(step: Step, call: Call): number {
  const times = (kind: "started" | "unsent"): number =>
    step.after.filter((entry) => entry.kind === kind && entry.callId === call.id).length;
  return times("started") - times("unsent");
}

/** Results for the calls that will never run, so that the history stays valid. */
export function abandonCalls(history: readonly Entry[], why: string, denied?: string): Entry[] {
  const step = openStep(history);
  if (!step) return [];
  return pendingCalls(step).map((call) =>
    wasInterrupted(step, call)
      ? resultFor(call, "unknown", UNKNOWN)
      : resultFor(call, call.id === denied ? "denied" : "not-run", notRun(why)),
  );
}

/** Settles the open step's calls in order, exit tools last. Returns early when one has to wait for a person. */
export async function* settleCalls(agent: Agent): AsyncGenerator<AgentEvent, Exit | undefined> {
  for (let step = openStep(agent.history); step; step = openStep(agent.history)) {
    const open = pendingCalls(step);
    const [call, ...later] = [...open.filter((one) => !isExitCall(one)), ...open.filter(isExitCall)];
    if (!call) break;
    if (open.length > LIMITS.callsPerStep) {
      yield { kind: "store", entries: abandonCalls(agent.history, `a step has at most ${LIMITS.callsPerStep} calls.`) };
    } else if (agent.exits.some(({ name }) => name === call.name)) {
      // What was written before a question is posted must not pass for its answer.
      if (call.name === "ask_question") yield { kind: "listen" };
      yield { kind: "store", entries: [settleExit(openStep(agent.history) ?? step, call)] };
    } else {
      const held = yield* settle(agent, step, call, later);
      if (held) return held;
    }
  }
  return undefined;
}

/** Validate, gate, run. */
async function* settle(
  agent: Agent,
  step: Step,
  call: Call,
  later: Call[],
): AsyncGenerator<AgentEvent, Exit | undefined> {
  const end = (outcome: Outcome, text: string): AgentEvent => ({
    kind: "store",
    entries: [resultFor(call, outcome, text)],
  });
  const tool = await agent.find(call.name);
  if (wasInterrupted(step, call)) {
    yield end("unknown", UNKNOWN);
  } else if (timesInterrupted(step, call) >= LIMITS.deaths) {
    yield end("failed", "The bot went down each time that it made this call.");
  } else if (!tool || call.problem) {
    yield end("failed", notRun(call.problem ?? `there is no tool named ${call.name} here.`));
  } else {
    const verdict = await agent.gate(call, tool);
    if (verdict.kind === "approval") return verdict;
    if (verdict.kind === "run") {
      return yield* runTogether(agent, [{ call, tool }, ...(tool.readOnly ? await readsAhead(agent, later) : [])]);
    }
    yield verdict.kind === "refuse"
      ? end("failed", notRun(verdict.why))
      : { kind: "report", entries: abandonCalls(agent.history, verdict.why), note: verdict.note };
  }
  return undefined;
}

/** The leading calls that are read-only and free to run. */
async function readsAhead(agent: Agent, calls: Call[]): Promise<Ready[]> {
  const ready: Ready[] = [];
  for (const call of calls) {
    const tool = await agent.find(call.name);
    if (!tool?.readOnly || call.problem || (await agent.gate(call, tool)).kind !== "run") break;
    ready.push({ call, tool });
  }
  return ready;
}

async function* runTogether(agent: Agent, batch: Ready[]): AsyncGenerator<AgentEvent, Exit | undefined> {
  agent.signal.throwIfAborted();
  yield {
    kind: "store",
    entries: batch.map(({ call, tool }) => ({
      kind: "started",
      callId: call.id,
      tool: tool.id,
      readOnly: tool.readOnly,
    })),
  };

  const from = performance.now();
  const runs = batch.map(({ call, tool }) =>
    agent.execute(call, tool).then(
      (result) => ({ call, tool, result, ms: Math.round(performance.now() - from) }),
      (error: unknown) => ({ call, error }),
    ),
  );

  let held: Exit | undefined;
  for await (const run of runs) {
    if ("result" in run) {
      yield { kind: "result", ...run };
    } else if (run.error instanceof SignInNeeded) {
      yield { kind: "store", entries: [{ kind: "unsent", callId: run.call.id }] };
      held ??= { kind: "sign-in", server: run.error.server, shared: run.error.shared };
    } else {
      await Promise.all(runs);
      throw run.error;
    }
  }
  return held;
}
