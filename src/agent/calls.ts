// Takes each tool call of a step to its result: look the tool up, check the rules, record the start, run it.
import { explain } from "../util/errors.ts";
import { LIMITS } from "../util/limits.ts";
import { code, mask } from "../util/text.ts";
import { unlessAborted } from "../util/time.ts";
import { excerpt } from "./excerpts.ts";
import { exitResult, exitToolsUnder, isExitCall } from "./exits.ts";
import type { Elicitation, ElicitationAnswer } from "./form.ts";
import {
  decisionsOn,
  type Entry,
  type Failure,
  type Outcome,
  openStep,
  pendingCalls,
  type ResultEntry,
  resultFor,
  type Step,
  startOf,
} from "./history.ts";
import type { Call, JsonObject } from "./model.ts";
import { keepPictures } from "./pictures.ts";
import { ruleFor, type ToolRule } from "./rules.ts";
import type { Person } from "./scope.ts";
import { withoutSecretFiles } from "./secrets.ts";
import type { Session } from "./session.ts";
import { isBuiltin, SignInNeeded, serverOf, type Tool, type ToolContext, type ToolResult } from "./toolbox.ts";
import { findTool, noteInstance, type ToolConfig, wasRestarted } from "./tools.ts";

/** Withdrawing a call also ends those after it. `why` is for the model, and `note` for people. */
type Verdict = "run" | "ask" | { why: string; note: string };

/** Decides on a call that no rule denies. `approvedBy` holds those who have approved this very call. */
export type Gate = (tool: Tool, rule: ToolRule, approvedBy: Person[]) => Verdict | Promise<Verdict>;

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
  /** Appends what people have said since the last step. */
  listen?(): Promise<void>;
}

export type CallWait =
  | { type: "approval"; call: Call; tool: Tool; approvedBy: Person[]; preview?: string }
  | { type: "sign-in"; server: string; shared: boolean };

export type CallEvent =
  | { type: "tool_start"; id: string; name: string; args: JsonObject }
  /** `ran` is absent for a call that never started. */
  | { type: "tool_end"; id: string; name: string; outcome: Outcome; text: string; ran?: Ran }
  | { type: "withdrawn"; note: string };

interface Ran {
  tool: Tool;
  ms: number;
  files: NonNullable<ToolResult["files"]>;
}

interface Ready {
  call: Call;
  tool: Tool;
}

type Calls = AsyncGenerator<CallEvent, CallWait | undefined>;

const UNKNOWN = "Interrupted: the outcome is unknown. It may have taken effect, so check before you repeat it.";

const notRun = (why: string): string => `This call was not run: ${why}`;

const defaultGate: Gate = (_tool, rule, approvedBy) => (rule.policy === "allow" || approvedBy.length ? "run" : "ask");

/** Gives each pending call of the open step its result, exit tools last. Returns early when one needs a person. */
export async function* runCalls(agent: ToolConfig, session: Session, options: CallOptions): Calls {
  for (let step = openStep(session.history); step; step = openStep(session.history)) {
    const pending = pendingCalls(step);
    const [call, ...later] = [...pending.filter((one) => !isExitCall(one)), ...pending.filter(isExitCall)];
    if (!call) break;
    const denial = denialOf(step, call);
    if (denial) {
      yield* record(session, step, abandoned(step, `the user ${denial.name} denied an earlier call of this step.`));
    } else if (pending.length > LIMITS.callsPerStep) {
      yield* record(session, step, abandoned(step, `a step has at most ${LIMITS.callsPerStep} calls.`));
    } else if (exitToolsUnder(agent.rules).some(({ name }) => name === call.name)) {
      // What was written before a question is posted must not pass for its answer.
      if (call.name === "ask_question") await options.listen?.();
      session.append(exitResult(openStep(session.history) ?? step, call));
    } else {
      const wait = yield* runCall(agent, session, options, step, call, later);
      if (wait) return wait;
    }
  }
  return undefined;
}

/** Runs one call if it may run, and with a read-only one also the read-only calls right after it. */
async function* runCall(
  agent: ToolConfig,
  session: Session,
  options: CallOptions,
  step: Step,
  call: Call,
  later: Call[],
): Calls {
  const endWith = (outcome: Outcome, text: string): Calls => record(session, step, [resultFor(call, outcome, text)]);
  if (isInterruptedWrite(step, call)) return yield* endWith("unknown", UNKNOWN);
  if (timesInterrupted(step, call) >= LIMITS.attempts) {
    return yield* endWith("failed", "The bot went down each time that it made this call.");
  }
  const tool = await findTool(agent, session, call.name, options.signal);
  if (!tool || call.problem) {
    return yield* endWith("failed", notRun(call.problem ?? `there is no tool named ${call.name} here.`));
  }

  async function verdictOn({ call, tool }: Ready): Promise<Verdict> {
    if (wasRestarted(session, tool)) {
      const note = `The ${code(serverOf(tool))} server was restarted, so I withdrew its pending calls.`;
      return { why: `the ${serverOf(tool)} server was restarted.`, note };
    }
    const rule = ruleFor(agent.rules, tool);
    if (rule.policy === "deny") return { why: "a rule denies it.", note: `A rule denies ${code(tool.id)}.` };
    return (options.gate ?? defaultGate)(tool, rule, approversOf(step, call));
  }

  const verdict = await verdictOn({ call, tool });
  if (verdict === "ask") {
    try {
      const preview = await tool.preview?.(call.args, session.scope);
      return { type: "approval", call, tool, approvedBy: approversOf(step, call), preview };
    } catch (error) {
      return yield* endWith("failed", notRun(mask(explain(error), agent.secrets)));
    }
  }
  if (verdict !== "run") return yield* record(session, step, abandoned(step, verdict.why), verdict.note);

  const batch = [{ call, tool }];
  for (const next of tool.readOnly ? later.slice(0, LIMITS.callsAtOnce - 1) : []) {
    const read = await findTool(agent, session, next.name, options.signal);
    if (!read?.readOnly || next.problem || (await verdictOn({ call: next, tool: read })) !== "run") break;
    batch.push({ call: next, tool: read });
  }
  return yield* runTogether(agent, session, options, batch);
}

/** Ends calls that did not run. */
async function* record(session: Session, step: Step, results: ResultEntry[], note?: string): Calls {
  session.append(...results);
  const calls = new Map(step.reply.calls.map((call) => [call.id, call]));
  for (const { callId: id, outcome, text } of results) {
    const call = calls.get(id);
    if (call && !isExitCall(call)) yield { type: "tool_end", id, name: call.name, outcome, text };
  }
  if (note) yield { type: "withdrawn", note };
  await session.save();
  return undefined;
}

async function* runTogether(agent: ToolConfig, session: Session, options: CallOptions, batch: Ready[]): Calls {
  options.signal.throwIfAborted();
  // Saved before the calls run, so that a write which a crash interrupts is known, and never repeated.
  for (const { call, tool } of batch) {
    session.append({ kind: "started", callId: call.id, tool: tool.id, readOnly: tool.readOnly });
  }
  for (const { call } of batch) yield { type: "tool_start", id: call.id, name: call.name, args: call.args };
  await session.save();

  const from = performance.now();
  const runs = batch.map((ready) =>
    execute(ready, session, options)
      .then((result) => withoutSecretFiles(result, agent.secrets))
      .then(
        (result) => ({ ...ready, result, ms: Math.round(performance.now() - from) }),
        (error: unknown) => ({ ...ready, error }),
      ),
  );

  let wait: CallWait | undefined;
  for await (const run of runs) {
    if ("result" in run) {
      yield appendResult(agent, session, run, run.result, run.ms);
    } else if (run.error instanceof SignInNeeded) {
      session.append({ kind: "unsent", callId: run.call.id });
      wait ??= { type: "sign-in", server: run.error.server, shared: run.error.shared };
    } else {
      await Promise.all(runs);
      throw run.error;
    }
    await session.save();
  }
  return wait;
}

/** Rejects only with `SignInNeeded`, or at once when cancelled, whatever the tool does with its signal. */
async function execute({ call, tool }: Ready, session: Session, options: CallOptions): Promise<ToolResult> {
  const signal = options.callSignal ?? options.signal;
  const ended = new AbortController();
  const questions: Promise<unknown>[] = [];
  const context: ToolContext = {
    ...session.scope,
    signal,
    callId: call.id,
    callTool: () => Promise.reject(new Error("No tool can be called from here.")),
    progress: (text) => void (ended.signal.aborted || options.onProgress?.(call.id, text)),
    elicit(request) {
      const answer = options.elicit?.(tool, request, ended.signal) ?? Promise.resolve({ action: "cancel" as const });
      questions.push(answer);
      return answer;
    },
  };
  try {
    signal.throwIfAborted();
    return await unlessAborted(signal, tool.run(call.args, context));
  } catch (error) {
    if (signal.aborted || error instanceof SignInNeeded) throw error;
    return { outcome: "failed", text: explain(error) };
  } finally {
    ended.abort();
    await Promise.allSettled(questions);
  }
}

function appendResult(agent: ToolConfig, session: Session, ready: Ready, result: ToolResult, ms: number): CallEvent {
  const { call, tool } = ready;
  const { outcome, files = [] } = result;
  const text = mask(result.text, agent.secrets);
  const images = agent.vision ? keepPictures(session, files) : [];
  const shown = excerpt(session, text, agent.contextTokens);
  session.append({ ...resultFor(call, outcome, shown), ms, ...(images.length && { images }) });
  if (!isBuiltin(tool) || result.tainted) session.state.tainted = true;
  noteInstance(session, tool);
  return { type: "tool_end", id: call.id, name: call.name, outcome, text, ran: { tool, ms, files } };
}

const approversOf = (step: Step, call: Call): Person[] =>
  decisionsOn(step, call).flatMap(({ approved, by }) => (approved ? by : []));

const denialOf = (step: Step, call: Call): Person | undefined =>
  decisionsOn(step, call).find(({ approved }) => !approved)?.by;

const isInterruptedWrite = (step: Step, call: Call): boolean => startOf(step, call)?.readOnly === false;

function timesInterrupted(step: Step, call: Call): number {
  const times = (kind: Entry["kind"]): number =>
    step.after.filter((entry) => entry.kind === kind && "callId" in entry && entry.callId === call.id).length;
  return times("started") - times("unsent");
}

const abandoned = (step: Step, why: string): ResultEntry[] =>
  pendingCalls(step).map((call) => {
    if (isInterruptedWrite(step, call)) return resultFor(call, "unknown", UNKNOWN);
    const denial = denialOf(step, call);
    if (denial) return resultFor(call, "denied", notRun(`the user ${denial.name} denied the call.`));
    return resultFor(call, "not-run", notRun(why));
  });

/** Gives each pending call a result that says why it will never run. Providers refuse a call with no result. */
export function abandonCalls(session: Session, why: string): void {
  const step = openStep(session.history);
  if (step) session.append(...abandoned(step, why));
}

/** Ends a run from outside, as a stop or an error does. `said` stands in the history for the missing answer. */
export function interrupt(session: Session, why: string, said: string, error?: Failure): void {
  abandonCalls(session, why);
  session.append({ kind: "ended", said, ...(error && { error }) });
}
