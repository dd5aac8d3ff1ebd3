// Rehearses one stored task, and sets what the agent does now beside what it did.
import { isRequest } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import { matches } from "../../agent/rules.ts";
import type { Person } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { mask } from "../../lib/text.ts";
import { readStoredText } from "../../store/history.ts";
import type { Db } from "../../store/schema.ts";
import { getThread } from "../../store/threads.ts";
import type { Spend } from "../../store/usage.ts";
import {
  answerIn,
  callsIn,
  type Fate,
  isCompared,
  isRefusal,
  isToolCall,
  type RecordedCall,
  Recording,
  scriptCallsIn,
  spendIn,
} from "./recording.ts";
import { Replay, type Stop } from "./replay.ts";
import { RehearsalSession, stateAfter } from "./session.ts";
import { resolveAgentFor, type Stage } from "./stage.ts";
import { entriesOf, inView, readTask } from "./store.ts";

export type ShownCall = Pick<Call, "name" | "args">;

interface Side extends Spend {
  calls: ShownCall[];
  answer: string;
}

export interface Comparison {
  thread: string;
  task: string;
  time: string;
  request: string;
  /** The calls are the same. */
  same: boolean;
  before: Side;
  after: Side;
  /** Calls that the settings now treat otherwise. A new call has no `before`, and is listed unless it would just run. */
  policies: (ShownCall & { before?: Fate; after: Fate })[];
  /** Why some of the agent's tools are unavailable now. */
  problems: string[];
  stopped?: Stop;
  /** The model could not be asked, or its replies ended the task as they would in the bot. */
  error?: string;
}

const shown = ({ name, args }: Call): ShownCall => ({ name, args });

/** Undefined if the task is gone by now. */
export async function compare(db: Db, stage: Stage, id: string, signal: AbortSignal): Promise<Comparison | undefined> {
  const task = await readTask(db, id);
  const thread = task && (await getThread(db, task.thread));
  if (!task || !thread) return undefined;
  const { earlier, own } = await entriesOf(db, task);
  const recording = new Recording(own);
  const past = callsIn([...earlier, ...own]);
  const inScripts = scriptCallsIn(own);
  const request = recording.opening.find(isRequest);
  const isUnowned = task.person === task.source;
  const person: Person = {
    id: task.person ?? "",
    name: request?.author.name ?? "",
    standing: isUnowned ? "bot" : "member",
    groups: [],
  };
  const { agent, scope } = resolveAgentFor(stage, thread, task, person, [...past, ...inScripts]);
  const [history, state] = [inView(earlier, agent.contextTokens), stateAfter(earlier, agent.rules)];
  const session = new RehearsalSession(scope, history, state, (...range) =>
    readStoredText(db, thread.id, history, ...range),
  );
  session.mayStaySilent = () => task.source !== null || task.outcome === "silent";
  session.append(...recording.opening);

  const replay = new Replay(agent, session, recording, {
    cutShort: task.outcome !== "answered" && task.outcome !== "silent",
    steps: own.filter(({ kind }) => kind === "reply").length,
    signal,
  });
  const ending = await replay.run().then(
    (stopped): Pick<Comparison, "stopped" | "error"> => ({ stopped }),
    (error: unknown) => {
      if (!(error instanceof ThreadlingError)) throw error;
      return { stopped: undefined, error: mask(explain(error), agent.secrets) };
    },
  );

  const made = callsIn(session.added).filter(isCompared);
  const reachedEnd = !ending.error && (ending.stopped ?? "record-ends") === "record-ends";
  const sideOf = (calls: Call[], entries: typeof own): Side => ({
    calls: calls.map(shown),
    answer: answerIn(entries),
    ...spendIn(entries),
  });
  return {
    thread: thread.id,
    task: id,
    time: new Date(task.started_at).toISOString(),
    request: request?.edited ?? request?.text ?? "",
    same: reachedEnd && recording.isPlayedOut && recording.wasInOrder,
    before: sideOf(recording.calls, own),
    after: sideOf(made, session.added),
    policies: [...(await policyChanges(replay, recording.calls, past)), ...(await heldUpInScripts(replay, inScripts))],
    problems: (await replay.toolkit()).problems.map(String),
    ...ending,
  };
}

/** `past` holds the thread's calls up to the task's end. */
async function policyChanges(
  replay: Replay,
  recorded: RecordedCall[],
  past: RecordedCall[],
): Promise<Comparison["policies"]> {
  const changes: Comparison["policies"] = [];
  for (const call of recorded.filter(isToolCall)) {
    const [before, after] = [call.fate, await replay.fateOf(call)];
    if (!before || before === after || (isRefusal(before) && isRefusal(after))) continue;
    if (before === "allow" && after === "ask" && mayBeGranted(call, await replay.toolFor(call), past)) continue;
    changes.push({ ...shown(call), before, after });
  }
  for (const call of replay.unrecorded.filter(isToolCall)) {
    const after = await replay.fateOf(call);
    if (after !== "allow") changes.push({ ...shown(call), after });
  }
  return changes;
}

async function heldUpInScripts(replay: Replay, calls: RecordedCall[]): Promise<Comparison["policies"]> {
  const changes: Comparison["policies"] = [];
  for (const call of calls) {
    const [before, after] = [call.fate, await replay.fateInScript(call)];
    if (after !== "allow" && after !== before) changes.push({ ...shown(call), before, after });
  }
  return changes;
}

/** Whether a grant may have allowed the call. Grants are not stored, but each comes with an earlier call's approval. */
function mayBeGranted(call: Call, tool: Tool | undefined, past: RecordedCall[]): boolean {
  const until = past.findIndex(({ id }) => id === call.id);
  const approved = past.slice(0, until).flatMap((one) => (one.fate === "ask" && one.tool) || []);
  return tool !== undefined && approved.some((id) => matches(tool.grant ?? tool.id, id));
}
