// Begins a task, and runs the agent loop for it: each of the loop's events goes to the part that acts on it.
import { interrupt } from "../../agent/abandon.ts";
import { type AgentConfig, type Ending, runAgent } from "../../agent/loop.ts";
import { serverOf, type Tool } from "../../agent/tool.ts";
import { explain, explanation, ThreadlingError } from "../../lib/errors.ts";
import type { Recording } from "../../lib/formats/audio.ts";
import { mask } from "../../lib/text.ts";
import type { Unread } from "../../store/inbox.ts";
import { identityAt } from "../agents.ts";
import { announceRun } from "../host/hooks.ts";
import { isWork } from "../inbox/input.ts";
import { transcribeFor } from "../speech.ts";
import { agentForTask, meterFor, type RunningTask } from "./agent.ts";
import type { TurnParts } from "./parts.ts";
import { type NewTask, ownerIdOf } from "./task-state.ts";

/** Returns the inputs that the task begins with. Each trigger is a task of its own, so later inputs stay unread. */
export function beginTask(inputs: Unread[], { thread, task, session, settings }: TurnParts): Unread[] {
  const first = inputs.find(isWork);
  const begin = (given: NewTask, quotedAuthor?: string): void =>
    task.begin(given, identityAt(settings, thread.place, given.agent).agent, quotedAuthor);
  session.resetSteps();
  if (first?.kind === "trigger") {
    const { owner: starter, source, agent, quoted, byPerson, remind } = first;
    if (session.isNew) session.setThreadAgent(agent);
    const asker = byPerson ? quoted?.author : undefined;
    begin({ starter, source, asker, agent, request: quoted?.id, notifyStarter: remind || undefined }, quoted?.author);
    return inputs.filter(({ id, kind }) => id === first.id || (id < first.id && kind === "message"));
  }
  if (first) {
    const { author: starter, id: request } = first.message;
    begin({ starter, request, agent: session.threadAgent, followUp: !session.isNew });
  }
  return inputs.filter(({ kind }) => kind === "message");
}

function runningTask({ thread, task, session, work }: TurnParts): RunningTask {
  const current = session.authority.task;
  return {
    place: thread.place,
    agent: current.agent,
    parent: current.parent,
    ownerId: current.starter?.id ?? current.asker ?? ownerIdOf(current),
    log: thread.log,
    scope: () => session.scope,
    charge: (sender, charge) => task.charge(sender, charge),
    withUnsavedCharges: (read) => work.withUnsavedCharges(read),
  };
}

export const agentOfTurn = (parts: TurnParts): AgentConfig => agentForTask(runningTask(parts), parts);

/** The transcription is charged to the current task, as a model request is. */
export const transcribeInTurn = (parts: TurnParts, recording: Recording, signal: AbortSignal): Promise<string> =>
  transcribeFor(meterFor(runningTask(parts), parts), parts.thread.log, recording, signal);

/** Runs the agent until the task ends, has to wait, or is cancelled. Everything is committed when it resolves. */
export async function runTask(parts: TurnParts, resumed: boolean, readNewMessages: () => Promise<void>): Promise<void> {
  const { thread, task, session, work, reply, waits, status, signals, plugins } = parts;
  const { current } = task;
  if (!current) return;
  const agent = agentOfTurn(parts);
  const run = {
    task: current.id,
    parent: current.parent?.task,
    scope: session.scope,
    model: agent.modelId,
    provider: agent.provider,
    resumed,
  };
  const endRun = announceRun(plugins, run, thread.log);
  const { stepSignal: signal, callSignal } = signals;
  let ending: Ending | undefined;
  let errorCode: string | undefined;
  status.showWorking();
  try {
    for await (const event of runAgent(agent, session, { signal, callSignal })) {
      reply.show(event);
      if (event.type === "checkpoint") await readNewMessages();
      if (event.type === "form") event.respondWith(waits.elicit(event.tool, event.request, event.callEnded));
      if (event.type === "tool_end" && event.ran) recordCall(event.ran, event.outcome, parts);
      if (event.type === "done" || event.type === "waiting") ending = event;
      if (event.type === "waiting") await holdOrEnd(event.wait, parts);
      if (event.type === "done") {
        session.markAnswered();
        task.end(event.silent ? "silent" : "answered");
      }
    }
  } catch (error) {
    errorCode = signal.aborted ? "cancelled" : error instanceof ThreadlingError ? error.code : "internal";
    // After a cancellation, the turn's next move handles the stop. After a store fault or a bug, a new turn resumes.
    if (!signal.aborted) {
      if (!(error instanceof ThreadlingError)) throw error;
      await failTask(error, parts);
    }
    await work.commit();
  } finally {
    endRun({ outcome: ending?.type === "waiting" ? ending.wait.type : ending?.type, error: errorCode });
  }
}

export function recordCall({ tool, ms }: { tool: Tool; ms: number }, outcome: string, parts: TurnParts): void {
  if (tool.instance?.()) parts.session.pinTo(parts.replica);
  parts.metrics.toolCall(serverOf(tool), outcome, ms);
  parts.thread.log.debug({ tool: tool.id, outcome, ms }, "A tool was called");
}

/** A sub-task leaves a question, the step limit and an error to its parent, which decides how to go on. */
async function holdOrEnd(reason: Parameters<TurnParts["waits"]["hold"]>[0], parts: TurnParts): Promise<void> {
  const { thread, task, reply, waits } = parts;
  if (!thread.parent || !["question", "limit", "error"].includes(reason.type)) return waits.hold(reason);
  reply.report();
  task.end(reason.type);
}

/** Stages the error's card, on which the task waits for **Retry**. */
export async function failTask(error: ThreadlingError, parts: TurnParts): Promise<void> {
  const { thread, session, reply, settings } = parts;
  thread.log.warn({ code: error.code }, "A task met an error");
  const message = mask(explain(error), settings.secrets);
  interrupt(session, "an error came first.", { said: "(error)", error: { code: error.code, message } });
  reply.takeStreamed();
  await holdOrEnd({ type: "error", message: mask(thread.language.say(explanation(error)), settings.secrets) }, parts);
}
