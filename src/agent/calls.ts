// Takes each tool call of a step to its result: look the tool up, check the rules, record the start, run it.

import { explain } from "../lib/errors.ts";
import { idFrom } from "../lib/ids.ts";
import type { Text } from "../lib/language.ts";
import { LIMITS } from "../lib/limits.ts";
import { mask } from "../lib/text.ts";
import {
  abandonedResults,
  denialOf,
  isInterruptedWrite,
  notRun,
  OUTCOME_UNKNOWN,
  resultWithoutRun,
} from "./abandon.ts";
import { excerpt } from "./excerpts.ts";
import { execute, type Ready, type RunSignals } from "./execute.ts";
import { exitResult, exitToolsUnder, isExitCall } from "./exits.ts";
import { claimOf } from "./file-use.ts";
import {
  decisionsOn,
  type Entry,
  type Outcome,
  openStep,
  pendingCalls,
  type ResultEntry,
  resultFor,
  type Step,
} from "./history.ts";
import { type LiveEvent, liveEvents } from "./live-events.ts";
import type { Call, JsonObject } from "./model.ts";
import { keepPause, pausedCalls, pauseOf, resumeKeyOf } from "./paused.ts";
import { type Judgement, judge } from "./permission.ts";
import { keepPictures } from "./pictures.ts";
import type { Person } from "./scope.ts";
import type { Session } from "./session.ts";
import { distinct, isPrivate, type Source, sourcesOf, turnedPrivateInStep } from "./sources.ts";
import { SignInNeeded, type Tool, type ToolResult } from "./tool.ts";
import { findTool, type ToolConfig } from "./toolkit.ts";

/** A call that needs an approval. */
export interface Asked extends Pick<Judgement, "tool" | "mayLeak"> {
  call: Call;
  approvedBy: Person[];
  preview?: Text;
}

export type CallWait =
  /** `later` holds the step's other calls that will ask. */
  | ({ type: "approval"; later: Asked[] } & Asked)
  | { type: "sign-in"; server: string; shared: boolean }
  /** Some calls have paused. `pausedCalls` lists them. */
  | { type: "paused" };

export type CallEvent =
  | LiveEvent
  /** The caller may now append the messages that have arrived, before it reads the next event. */
  | { type: "checkpoint" }
  | { type: "tool_start"; id: string; name: string; args: JsonObject }
  /** `ran` is absent for a call that never started. */
  | { type: "tool_end"; id: string; name: string; outcome: Outcome; text: string; ran?: Ran }
  | { type: "withdrawn"; note: string };

interface Ran {
  tool: Tool;
  ms: number;
  files: NonNullable<ToolResult["files"]>;
}

type Calls = AsyncGenerator<CallEvent, CallWait | undefined>;

const CHOOSE_AGAIN = "Call one of your tools by its exact name, or say that you cannot do this.";

/** The shortest delay before a check. A check that was always due would keep the turn from ending. */
const LEAST_CHECK_MS = 100;
const PAUSED: CallWait = { type: "paused" };

/** Gives each pending call of the open step its result, exit tools last. Returns early when one has to wait. */
export async function* runCalls(agent: ToolConfig, session: Session, signals: RunSignals): Calls {
  for (let step = openStep(session.history); step; step = openStep(session.history)) {
    const paused = pausedCalls(session);
    const pending = pendingCalls(step).filter(({ id }) => !pauseOf(session, id));
    const [call, ...later] = [...pending.filter((one) => !isExitCall(one)), ...pending.filter(isExitCall)];
    if (paused.length && !(call && mayJoinPaused(session, step, call))) return PAUSED;
    if (!call) break;
    const denial = denialOf(step, call);
    if (denial) {
      yield* endUnrun(
        session,
        step,
        abandonedResults(step, `the user ${denial.name} denied an earlier call of this step.`, denial),
      );
    } else if (pending.length > LIMITS.callsPerStep) {
      yield* endUnrun(session, step, abandonedResults(step, `a step has at most ${LIMITS.callsPerStep} calls.`));
    } else if (exitToolsUnder(agent.rules).some(({ name }) => name === call.name)) {
      // Messages that have arrived are read before the question is posted, so that none is taken for its answer.
      if (call.name === "ask_question") yield { type: "checkpoint" };
      session.append(exitResult(openStep(session.history) ?? step, call));
    } else {
      const wait = yield* runCall(agent, session, signals, step, call, later);
      if (wait) return wait;
    }
  }
  return undefined;
}

/** Calls run in order, so while calls are paused, only another call of the same tool may start. */
const mayJoinPaused = (session: Session, step: Step, call: Call): boolean =>
  !denialOf(step, call) &&
  pausedCalls(session).every(
    ({ callId, alone }) => !alone && step.reply.calls.find(({ id }) => id === callId)?.name === call.name,
  );

/** The limit that keeps a tool marked `pauses` from starting, as text for the model. Undefined if none is reached. */
async function limitOnPauses(session: Session): Promise<string | undefined> {
  if ((session.state.wakings ?? 0) >= LIMITS.wakings)
    return `this task has waited ${LIMITS.wakings} times, which is the limit. Answer now with what you have.`;
  if (((await session.countPausedNearby?.()) ?? 0) < LIMITS.pausedThreads) return undefined;
  return `${LIMITS.pausedThreads} tasks are waiting in this channel, which is the limit. Say that one must be stopped first.`;
}

/** Runs one call if it is permitted. A read runs together with the reads that directly follow it. */
async function* runCall(
  agent: ToolConfig,
  session: Session,
  signals: RunSignals,
  step: Step,
  call: Call,
  later: Call[],
): Calls {
  const endWith = (outcome: Outcome, text: string): Calls =>
    endUnrun(session, step, [resultWithoutRun(step, call, outcome, text)]);
  if (isInterruptedWrite(step, call)) {
    await session.files?.recover(claimOf(session, call.id));
    return yield* endWith("unknown", OUTCOME_UNKNOWN);
  }
  if (timesInterrupted(step, call) >= LIMITS.attempts) {
    return yield* endWith("failed", "The bot went down each time that it made this call.");
  }
  const tool = await findTool(agent, session, call.name, signals.signal);
  if (call.problem) return yield* endWith("failed", notRun(call.problem));
  if (!tool) {
    const missing = resultFor(call, "failed", notRun(`there is no tool named ${call.name} here. ${CHOOSE_AGAIN}`));
    return yield* endUnrun(session, step, [{ ...missing, refused: "missing" }]);
  }

  async function judgeCall({ call, tool }: Ready): Promise<Asked & Judgement> {
    const approvedBy = approversOf(step, call);
    const approvedBeforePrivate = turnedPrivateInStep(session.state) && wasDecidedBeforePrivate(step, call);
    const judgement = await judge(
      agent.rules,
      session,
      { tool, args: call.args, approvedBy, approvedBeforePrivate },
      session.gate,
    );
    const preview = judgement.verdict === "ask" ? await tool.preview?.(call.args, session.scope) : undefined;
    return { call, approvedBy, preview, ...judgement };
  }
  /** Judges a later call of the step. If that throws, the call fails once the loop reaches it. */
  async function lookAhead(call: Call): Promise<(Asked & Judgement) | undefined> {
    const tool =
      call.problem || isExitCall(call) ? undefined : await findTool(agent, session, call.name, signals.signal);
    return tool && judgeCall({ call, tool }).catch(() => undefined);
  }

  let first: Asked & Judgement;
  try {
    first = await judgeCall({ call, tool });
  } catch (error) {
    return yield* endWith("failed", notRun(mask(explain(error), agent.secrets)));
  }
  const { verdict } = first;
  // Ask only after the paused calls have ended: a task has one wait at a time, and a denial would abandon them too.
  if (verdict !== "run" && pausedCalls(session).length) return PAUSED;
  if (verdict === "ask") {
    const ahead = await Promise.all(later.slice(0, LIMITS.callsPerCard - 1).map(lookAhead));
    return { type: "approval", ...first, later: ahead.flatMap((one) => (one?.verdict === "ask" ? one : [])) };
  }
  if (verdict !== "run") {
    const results = abandonedResults(step, `the call of ${call.name} in the same step was withdrawn.`).map((result) =>
      result.callId === call.id
        ? { ...resultFor(call, "not-run", notRun(verdict.why)), tool: tool.id, refused: verdict.refused }
        : result,
    );
    return yield* endUnrun(session, step, results, verdict.note);
  }

  const overLimit = tool.pauses && (await limitOnPauses(session));
  if (overLimit) return yield* endWith("failed", notRun(overLimit));

  const batch = [first];
  for (const next of tool.readOnly ? later.slice(0, LIMITS.callsAtOnce - 1) : []) {
    const read = await lookAhead(next);
    if (!read?.tool.readOnly || read.verdict !== "run" || pauseOf(session, next.id)) break;
    batch.push(read);
  }
  return yield* runTogether(agent, session, signals, batch);
}

/** Appends the results of calls that did not run. */
async function* endUnrun(session: Session, step: Step, results: ResultEntry[], note?: Text): Calls {
  session.append(...results);
  const calls = new Map(step.reply.calls.map((call) => [call.id, call]));
  for (const { callId: id, outcome, text } of results) {
    const call = calls.get(id);
    if (call && !isExitCall(call)) yield { type: "tool_end", id, name: call.name, outcome, text };
  }
  if (note) yield { type: "withdrawn", note: session.language.say(note) };
  await session.saveSoon();
  return undefined;
}

/** Runs one write, or several reads at once, and appends their results in the order of the calls. */
async function* runTogether(
  agent: ToolConfig,
  session: Session,
  signals: RunSignals,
  batch: (Ready & Judgement)[],
): Calls {
  signals.signal.throwIfAborted();
  for (const { call, tool, granted } of batch) {
    session.append({
      kind: "started",
      callId: call.id,
      tool: tool.id,
      readOnly: tool.readOnly,
      ...(granted && { granted }),
      ...(tool.pauses && { pauses: true }),
    });
  }
  for (const { call } of batch) yield { type: "tool_start", id: call.id, name: call.name, args: call.args };
  // Saved before the calls run, so that a write which a crash interrupts is known, and never repeated, and so that
  // whatever goes outward is on record. A plain read need not wait for the disk.
  const writes = batch.some(({ tool }) => !tool.readOnly);
  await (writes || batch.some(({ outward }) => outward) ? session.save() : session.saveSoon());

  const from = performance.now();
  const events = liveEvents();
  const runs = batch.map((ready) =>
    execute(agent, session, { signal: signals.callSignal ?? signals.signal, events }, ready).then(
      (result) => ({ ...ready, result, ms: Math.round(performance.now() - from) }),
      (error: unknown) => ({ ...ready, error }),
    ),
  );

  let wait: CallWait | undefined;
  /** Thrown only after the loop, so that a finished read keeps its result even if an earlier read was stopped. */
  const errors: unknown[] = [];
  for (const running of runs) {
    const run = yield* events.during(running);
    const pauses = "result" in run && run.result.pause !== undefined;
    if (pauses) {
      storePause(session, run.call, run.result);
    } else if ("result" in run) {
      yield appendResult(agent, session, run, run.result, run.ms);
    } else if (run.error instanceof SignInNeeded) {
      session.append({ kind: "unsent", callId: run.call.id });
      wait ??= { type: "sign-in", server: run.error.server, shared: run.error.shared };
    } else {
      errors.push(run.error);
      yield* events.during(Promise.all(runs));
      continue;
    }
    // A write's result is saved at once, or a crash would turn it into an unknown outcome. So is a pause.
    await (writes || pauses ? session.save() : session.saveSoon());
  }
  if (errors.length) throw errors[0];
  // A call that needs a sign-in is tried again once the paused ones have ended.
  return wait && pausedCalls(session).length ? PAUSED : wait;
}

export function storePause(session: Session, { id: callId }: Call, { pause, sources = [] }: ToolResult): void {
  const step = openStep(session.history);
  // Cancelling a run in memory gives its calls their results at once. Nothing would ever end a pause stored after that.
  if (!pause || !step || !pendingCalls(step).some(({ id }) => id === callId)) return;
  if (pause.local) session.stayHere?.();
  const at = Date.now();
  const last = pauseOf(session, callId);
  const { key = resumeKeyOf(session, callId), since = at, answers } = last ?? {};
  // A pause stores no text, so it keeps only the `private` and `outside` marks of its sources.
  const learned = distinct(
    [...(last?.sources ?? []), ...sources].flatMap((source): Source[] => [
      ...(source.private ? [{ private: source.private }] : []),
      ...(source.outside ? [{ outside: source.outside }] : []),
    ]),
  );
  const checkAt = pause.checkAt === undefined ? undefined : Math.max(pause.checkAt, at + LEAST_CHECK_MS);
  keepPause(session, {
    ...pause,
    until: pause.until ?? last?.until,
    checkAt,
    callId,
    key,
    since,
    at,
    answers,
    sources: learned,
  });
}

export function appendResult(
  agent: ToolConfig,
  session: Session,
  ready: Ready,
  result: ToolResult,
  ms: number,
): CallEvent {
  const { call, tool } = ready;
  const { outcome, text, sources = [], files = [], pictures = [], leadChars } = result;
  const images = agent.vision ? keepPictures(session, [...pictures, ...files]) : [];
  const shown = excerpt(session, text, agent.contextTokens, [], leadChars);
  const marks = {
    ...(shown.kept && { digest: idFrom(text).slice(0, 8) }),
    ...(images.length && { images }),
    ...(sources.length && { sources }),
    ...(result.unchanged && { unchanged: true as const }),
  };
  session.append({ ...resultFor(call, outcome, text), ...shown, ms, ...marks });
  return { type: "tool_end", id: call.id, name: call.name, outcome, text, ran: { tool, ms, files } };
}

const approversOf = (step: Step, call: Call): Person[] =>
  decisionsOn(step, call).flatMap(({ approved, by }) => (approved ? by : []));

const wasDecidedBeforePrivate = ({ after }: Step, call: Call): boolean =>
  after.findLastIndex((entry) => entry.kind === "decision" && entry.callId === call.id) <
  after.findIndex((entry) => isPrivate(sourcesOf(entry)));

function timesInterrupted(step: Step, call: Call): number {
  const times = (kind: Entry["kind"]): number =>
    step.after.filter((entry) => entry.kind === kind && "callId" in entry && entry.callId === call.id).length;
  return times("started") - times("unsent");
}
