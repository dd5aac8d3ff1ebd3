import type { Entry, Outcome } from "../core/history.ts";
import type { Call } from "../core/model.ts";
import { isExitCall, openStep, type Step, startOf, unsettled } from "../core/steps.ts";
import { SignInNeeded, type Tool } from "../core/tools.ts";
import type { Agent, AgentEvent, Exit } from "./agent.ts";
import { settleExit } from "./exits.ts";

const UNKNOWN = "Interrupted: the outcome is unknown. It may have taken effect, so check before you repeat it.";

interface Ready {
  call: Call;
  tool: Tool;
}

const result = (call: Call, outcome: Outcome, text: string): Entry => ({
  kind: "result",
  callId: call.id,
  outcome,
  text,
});

/** A write that was started and has no result. */
const wasInterrupted = (step: Step, call: Call): boolean => startOf(step, call)?.readOnly === false;

/** Results for the calls that will never run, so that the history stays valid. */
export function abandonCalls(history: readonly Entry[], why: string, denied?: string): Entry[] {
  const step = openStep(history);
  if (!step) return [];
  return unsettled(step).map((call) =>
    wasInterrupted(step, call)
      ? result(call, "unknown", UNKNOWN)
      : result(call, call.id === denied ? "denied" : "not-run", `This call was not run: ${why}`),
  );
}

/** Settles the open step's calls in order, exit tools last. Returns early when one has to wait for a person. */
export async function* settleCalls(agent: Agent): AsyncGenerator<AgentEvent, Exit | undefined> {
  for (let step = openStep(agent.history); step; step = openStep(agent.history)) {
    const open = unsettled(step);
    const [call, ...later] = [...open.filter((one) => !isExitCall(one)), ...open.filter(isExitCall)];
    if (!call) break;
    const exits = agent.exits.some(({ name }) => name === call.name);
    if (exits || wasInterrupted(step, call)) {
      yield { kind: "store", entries: [exits ? settleExit(step, call) : result(call, "unknown", UNKNOWN)] };
      continue;
    }

    const tool = await agent.find(call.name);
    if (!tool || call.problem) {
      const why = call.problem ?? `there is no tool named ${call.name} here.`;
      yield { kind: "store", entries: [result(call, "failed", `This call was not run: ${why}`)] };
      continue;
    }

    const verdict = await agent.gate(call, tool);
    if (verdict.kind === "approval") return verdict;
    if (verdict.kind === "run") {
      const held = yield* runTogether(agent, [
        { call, tool },
        ...(tool.readOnly ? await readsAhead(agent, later) : []),
      ]);
      if (held) return held;
    } else if (verdict.kind === "withdraw") {
      yield { kind: "report", entries: abandonCalls(agent.history, verdict.why), note: verdict.note };
    } else {
      yield { kind: "store", entries: [result(call, "failed", `This call was not run: ${verdict.why}`)] };
    }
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
