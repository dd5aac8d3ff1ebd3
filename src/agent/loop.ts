import { hasCode, ThreadlingError } from "../util/errors.ts";
import { type CallEvent, type CallOptions, type CallWait, runCalls } from "./calls.ts";
import { compact, tokensIn, tokensOf } from "./compaction.ts";
import { type Exit, exitOf } from "./exits.ts";
import { type Entry, isRequest, openStep, type ReplyEntry, sinceLastEnd } from "./history.ts";
import { type Model, type ModelEvent, OVERFLOW, replyOf, type Usage } from "./model.ts";
import { loadPictures } from "./pictures.ts";
import { toPrompt } from "./prompt.ts";
import { repeatWarning, throwIfStuck } from "./repeats.ts";
import type { Session } from "./session.ts";
import { prepareRequest, type Starting, type ToolConfig } from "./tools.ts";

/** An agent as a plain value. Any number of sessions can share one. */
export interface AgentConfig extends ToolConfig {
  model: Model;
  modelId: string;
  maxSteps: number;
  /** After an answer that followed tool calls, asks the model once more whether it is done. */
  twoReplies?: boolean;
}

export interface RunOptions extends CallOptions {
  /** Whether nobody expects an answer, so that the model may end without one. */
  mayStaySilent?(): boolean;
}

export type Wait = { type: "question"; question: string; options: string[] } | { type: "limit" } | CallWait;

/** A run's last event. `summary` is what the model gave to `task_complete`; `silent` means nothing to report. */
export type Ending = { type: "done"; text: string; summary: string; silent: boolean } | { type: "waiting"; wait: Wait };

export type LoopEvent =
  | ModelEvent
  | CallEvent
  | Starting
  /** The reply is whole, and in the history. */
  | { type: "reply"; usage: Usage }
  /** With `twoReplies`: the last reply was an answer, though more may follow. */
  | { type: "answered" }
  /** The older entries are summarised, and about to leave the history. */
  | { type: "compacted"; usage: Usage }
  | Ending;

const ASK_IF_DONE: Entry = {
  kind: "notice",
  nudge: true,
  text: "Your answer was posted. If the task needs more work, call a tool now. Otherwise reply with one word.",
};

/** The rest of the context window is left for the reply, and for the error in our estimate. */
const FULL = 0.8;
const MAX_COMPACTIONS = 3;

/**
 * Ask the model, run the tools it called, repeat. The loop keeps no state of its own, so any process can resume it
 * from its session. It saves only after it has yielded, so what a caller stores about an event is saved with it.
 */
export async function* runAgent(agent: AgentConfig, session: Session, options: RunOptions): AsyncGenerator<LoopEvent> {
  const hasSteps = (): boolean => session.state.steps < agent.maxSteps;
  while (true) {
    // The last reply's calls come first: after a wait or a crash, they are where the work goes on.
    const wait = yield* runCalls(agent, session, options);
    if (wait) return yield* end(session, { type: "waiting", wait });

    const exit = exitOf(openStep(session.history));
    if (exit?.type === "answer" && agent.twoReplies && usedTools(session.history) && hasSteps()) {
      session.append({ kind: "ended" }, ASK_IF_DONE);
      yield { type: "answered" };
      await session.save();
    } else if (exit) {
      return yield* end(session, close(session, exit, options.mayStaySilent?.() ?? false));
    }

    await options.listen?.();
    throwIfStuck(session.history);
    if (!hasSteps()) return yield* end(session, { type: "waiting", wait: { type: "limit" } });

    yield* askModel(agent, session, options.signal);
  }
}

async function* end(session: Session, ending: Ending): AsyncGenerator<LoopEvent> {
  yield ending;
  await session.save();
}

/** Closes the last step in the history, so that the next run does not end with it again. */
function close(session: Session, exit: Exit, mayStaySilent: boolean): Ending {
  if (exit.type === "question") {
    session.append({ kind: "ended", said: exit.question });
    return { type: "waiting", wait: exit };
  }
  if (exit.type === "empty" && !mayStaySilent) {
    throw new ThreadlingError("empty", "The model sent an empty reply.", "Try again, or put it differently.");
  }
  const summary = exit.type === "complete" ? exit.summary : "";
  const text = summary || (openStep(session.history)?.reply.text.trim() ?? "");
  const changedNothing = sinceLastEnd(session.history).every((entry) => entry.kind !== "started" || entry.readOnly);
  const silent = mayStaySilent && !text && changedNothing;
  const said = silent ? "(nothing to report)" : summary || "(done)";
  session.append(exit.type === "answer" ? { kind: "ended" } : { kind: "ended", said });
  return { type: "done", text, summary, silent };
}

/** One model request, after a compaction if the history nears the context window or turns out to exceed it. */
async function* askModel(agent: AgentConfig, session: Session, signal: AbortSignal): AsyncGenerator<LoopEvent> {
  const aside = wasAskedIfDone(session.history);
  session.append(...repeatWarning(session.history));

  let window = agent.contextTokens;
  for (let compactions = 0; ; compactions++) {
    const { system, tools } = yield* prepareRequest(agent, session, signal);
    const fixed = tokensIn(system) + tokensIn(JSON.stringify(tools));
    const historyTokens = tokensOf(session.history);
    // Where the prompt and the tools fill the window by themselves, no summary would help.
    const nearlyFull = fixed + historyTokens > window * FULL && historyTokens > window * (1 - FULL);
    if (!nearlyFull || compactions > 0) {
      signal.throwIfAborted();
      const messages = toPrompt(system, session.history, agent.vision ? await loadPictures(session) : undefined);
      const stream = agent.model.stream({ model: agent.modelId, messages, tools }, signal);
      const from = performance.now();
      try {
        const reply = aside ? await replyOf(stream) : yield* stream;
        const about = { model: agent.modelId, ms: Math.round(performance.now() - from), ...(aside && { aside }) };
        // A reply has no effect of its own, so it is saved with what follows: a call's start, a wait or the answer.
        session.append({ kind: "reply", ...reply, ...about } satisfies ReplyEntry);
        session.state.steps++;
        return yield { type: "reply", usage: reply.usage };
      } catch (error) {
        if (!hasCode(error, OVERFLOW)) throw error;
        window = Math.min(window, fixed + historyTokens);
      }
    }
    if (compactions === MAX_COMPACTIONS) throw tooLarge();

    const { summary, replaces } = await compact(agent, session.history, window, window * FULL - fixed, signal);
    session.append(summary);
    yield { type: "compacted", usage: summary.usage };
    session.forget(replaces);
    await session.save();
  }
}

const usedTools = (history: readonly Entry[]): boolean => sinceLastEnd(history).some(({ kind }) => kind === "started");

/** Whether the next reply answers `ASK_IF_DONE`, and no person. Such a reply is an aside, which nobody is shown. */
function wasAskedIfDone(history: readonly Entry[]): boolean {
  const isNudge = (entry?: Entry): boolean => entry?.kind === "notice" && entry.nudge === true;
  return isNudge(history.findLast((entry) => isNudge(entry) || entry.kind === "reply" || isRequest(entry)));
}

const tooLarge = (): ThreadlingError =>
  new ThreadlingError(
    OVERFLOW,
    "This does not fit the model's context window, even summarised.",
    "Start afresh (in a thread, say `reset`) and send less at once, or use a larger window or fewer tools.",
  );
