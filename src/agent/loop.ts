import { ThreadlingError } from "../lib/errors.ts";
import { type AskEvent, askModel } from "./ask.ts";
import { type CallEvent, type CallWait, runCalls } from "./calls.ts";
import type { RunSignals } from "./execute.ts";
import { type Exit, exitOf } from "./exits.ts";
import { changedNothing, type Entry, openStep, sinceLastEnd } from "./history.ts";
import type { ModelConfig } from "./model.ts";
import { mustAnswer, repeatNotice, throwIfStuck } from "./repeats.ts";
import { instructionsFor } from "./request.ts";
import { RUN } from "./run-phrases.ts";
import type { Session } from "./session.ts";
import type { ToolConfig } from "./toolkit.ts";
import { setAsideIn } from "./view.ts";

/** An agent's settings and tools, without state. Any number of sessions can share one. */
export interface AgentConfig extends ModelConfig, ToolConfig {
  maxSteps: number;
  /** After an answer that followed tool calls, asks the model once more whether it is done. */
  twoReplies?: boolean;
}

export type Wait = { type: "question"; question: string; options: string[] } | { type: "limit" } | CallWait;

/** A run's last event. `summary` is what the model gave to `task_complete`; `silent` means nothing to report. */
export type Ending = { type: "done"; text: string; summary: string; silent: boolean } | { type: "waiting"; wait: Wait };

/** `answered` occurs only with `twoReplies`: the last reply was an answer, but more may follow. */
export type LoopEvent = AskEvent | CallEvent | { type: "answered" } | Ending;

const ASK_IF_DONE: Entry = {
  kind: "notice",
  nudge: true,
  text: "Your answer was posted. If the task needs more work, call a tool now. Otherwise reply with one word.",
};

/**
 * Ask the model, run the tools it called, repeat. The loop keeps no state of its own, so any process can resume it
 * from its session. It saves only after it has yielded, so what a caller stores about an event is saved with it.
 * A caller may ignore every event.
 */
export async function* runAgent(agent: AgentConfig, session: Session, signals: RunSignals): AsyncGenerator<LoopEvent> {
  const hasSteps = (): boolean => session.state.steps < agent.maxSteps;
  const instructions = instructionsFor(agent.toolboxes, session);
  while (true) {
    throwIfStuck(session.history);
    // The last reply's calls come first: after a wait or a crash, they are where the work goes on.
    const wait = yield* runCalls(agent, session, signals);
    if (wait) return yield* end(session, { type: "waiting", wait });

    const exit = exitOf(openStep(session.history));
    const mayGoOn = agent.twoReplies && usedTools(session.history) && hasSteps() && !mustAnswer(session.history);
    if (exit?.type === "answer" && mayGoOn) {
      session.append({ kind: "ended" }, ASK_IF_DONE);
      yield { type: "answered" };
      await session.save();
    } else if (exit) {
      return yield* end(session, close(session, exit, session.mayStaySilent?.(exit) ?? false));
    }

    yield { type: "checkpoint" };
    throwIfStuck(session.history);
    if (!hasSteps()) return yield* end(session, { type: "waiting", wait: { type: "limit" } });

    session.append(...repeatNotice(session.history, setAsideIn(session, session.state.setAsideBefore)));
    yield* askModel({ ...agent, instructions }, session, signals.signal);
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
  const reply = openStep(session.history)?.reply;
  if (exit.type === "empty" && reply?.truncated) {
    throw new ThreadlingError("empty", RUN.outputLimit(), RUN.moreOutput());
  }
  if (exit.type === "empty" && !mayStaySilent) {
    throw new ThreadlingError("empty", RUN.emptyReply(), RUN.tryDifferently());
  }
  const summary = exit.type === "complete" ? exit.summary : "";
  const text = summary || (reply?.text.trim() ?? "");
  const silent = mayStaySilent && !text && changedNothing(sinceLastEnd(session.history));
  const said = silent ? "(nothing to report)" : summary || "(done)";
  session.append(exit.type === "answer" ? { kind: "ended" } : { kind: "ended", said });
  return { type: "done", text, summary, silent };
}

const usedTools = (history: readonly Entry[]): boolean => sinceLastEnd(history).some(({ kind }) => kind === "started");
