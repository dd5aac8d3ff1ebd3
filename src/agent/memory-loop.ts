// Runs the loop for a session in memory. Without a bot, nothing else would wake paused calls or run sub-tasks, so this
// file does both.
import { explain, ThreadlingError } from "../lib/errors.ts";
import { mask } from "../lib/text.ts";
import { interrupt } from "./abandon.ts";
import { type AgentConfig, type LoopEvent, runAgent, type Wait } from "./loop.ts";
import type { MemorySession, MemorySubtask } from "./memory-session.ts";
import { sumOf } from "./model.ts";
import { type Paused, pausedCalls, pauseOf } from "./paused.ts";
import type { Session } from "./session.ts";
import { subtaskResult } from "./subtask.ts";
import { sleepThrough, wakeCall } from "./wake.ts";

/**
 * What `resume` asked for: give a paused call its result, or sleep until it is due. Applies to `MemorySession.waiting`.
 */
export type FirstAction = { paused: Paused; text: string } | "sleep";

const isChecked = ({ checkAt }: Paused): boolean => checkAt !== undefined;

export const signInError = (server: string): ThreadlingError =>
  new ThreadlingError("sign-in", `${server} needs a sign-in.`, "Give it a token in its `headers`.");

export async function* runInMemory(
  agent: AgentConfig,
  own: MemorySession,
  signal: AbortSignal,
  firstAction?: FirstAction,
): AsyncGenerator<LoopEvent> {
  const session = whileNotAborted(own, signal);
  let wait: Wait | undefined;
  if (own.subtasks.length) wait = yield* runSubtasks(agent, own, signal, firstAction);
  else if (firstAction === "sleep") yield* sleepThrough(agent, session, signal, ({ until }) => until !== undefined);
  else if (firstAction) yield* wakeCall(agent, session, { signal }, firstAction.paused, { text: firstAction.text });

  const goesOn = (): boolean => own.subtasks.length > 0 || pausedCalls(session).some(isChecked);
  while (!wait) {
    yield* sleepThrough(agent, session, signal, isChecked);
    for await (const event of runAgent(agent, session, { signal })) {
      if (event.type === "waiting" && goesOn()) break;
      yield event;
    }
    if (!goesOn()) return;
    wait = yield* runSubtasks(agent, own, signal);
  }
  yield { type: "waiting", wait };
}

/**
 * Runs the sub-tasks concurrently. A finished sub-task gives its call the result. Returns the first sub-task's wait, if
 * any.
 */
async function* runSubtasks(
  agent: AgentConfig,
  parent: MemorySession,
  signal: AbortSignal,
  firstAction?: FirstAction,
): AsyncGenerator<LoopEvent, Wait | undefined> {
  const runs = parent.subtasks.map((subtask, n) => ({
    subtask,
    ending: runSubtask(agent, parent, subtask, signal, n ? undefined : firstAction),
  }));
  // They are awaited in order below, so a later rejection would otherwise be unhandled.
  for (const { ending } of runs) ending.catch(() => {});
  let wait: Wait | undefined;
  for (const { subtask, ending } of runs) {
    const end = await ending;
    const paused = pauseOf(parent, subtask.callId);
    if (typeof end !== "string") wait ??= end;
    else if (paused) {
      const result = subtaskResult(subtask.session, end, parent.state.clock);
      yield* wakeCall(agent, whileNotAborted(parent, signal), { signal }, paused, result);
    }
  }
  return wait;
}

/** Resolves with the sub-task's outcome, or with a wait that only the caller of `Agent` can answer. */
async function runSubtask(
  agent: AgentConfig,
  parent: MemorySession,
  { session }: MemorySubtask,
  signal: AbortSignal,
  firstAction?: FirstAction,
): Promise<string | Wait> {
  try {
    for await (const event of runInMemory(agent, session, signal, firstAction)) {
      if (event.type === "reply" || event.type === "compacted") parent.usage = sumOf(parent.usage, event.usage);
      if (event.type !== "waiting") continue;
      const { wait } = event;
      if (wait.type === "sign-in") throw signInError(wait.server);
      return wait.type === "question" || wait.type === "limit" ? wait.type : wait;
    }
    return "answered";
  } catch (error) {
    if (signal.aborted || !(error instanceof ThreadlingError)) throw error;
    const message = mask(explain(error), agent.secrets);
    interrupt(session, "an error came first.", { said: "(error)", error: { code: error.code, message } });
    return "error";
  }
}

/** Refuses new entries once `signal` aborts, since a cancelled run may still be unwinding when the next run begins. */
export const whileNotAborted = (session: MemorySession, signal: AbortSignal): Session => ({
  get scope() {
    return session.scope;
  },
  get offset() {
    return session.offset;
  },
  language: session.language,
  history: session.history,
  state: session.state,
  append(...entries) {
    signal.throwIfAborted();
    session.append(...entries);
  },
  startSubtask(call, subtask) {
    signal.throwIfAborted();
    session.startSubtask(call, subtask);
  },
  loadParentConversation: () => session.loadParentConversation(),
  save: () => session.save(),
  saveSoon: () => session.saveSoon(),
  forget: (entries) => session.forget(entries),
  keepText: (id, ...pieces) => session.keepText(id, ...pieces),
  readText: (...range) => session.readText(...range),
});
