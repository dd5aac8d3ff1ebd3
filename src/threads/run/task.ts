import type { AgentEvent } from "../../agent/agent.ts";
import { runAgent } from "../../agent/loop.ts";
import { isBuiltin, serverOf } from "../../agent/toolbox.ts";
import { unreadInputs } from "../../store/inbox.ts";
import type { Task } from "../../store/records.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { agentFor } from "../agent/index.ts";
import { noteInstance } from "../agent/instances.ts";
import { picturesIn } from "../reading/attachments.ts";
import { listen } from "../reading/listen.ts";
import { endByError } from "./endings.ts";
import { endBy } from "./exits.ts";
import type { Run } from "./run.ts";

/** Runs the agent until the task ends, has to wait, or is cancelled. */
export async function advanceTask(run: Run, task: Task): Promise<void> {
  const cancelled = run.signals.steps;
  const agent = agentFor(run, task);
  const events = runAgent(agent);
  run.streamed = "";
  try {
    let next = await events.next();
    for (; !next.done; next = await events.next()) await apply(run, task, next.value);
    await endBy(run, task, next.value);
  } catch (error) {
    // Whoever cancelled it says what happens next. A fault of the store, or of our own, is met by resuming.
    if (cancelled.aborted) return run.save();
    if (!(error instanceof ThreadlingError)) throw error;
    endByError(run, error);
  }
  await run.save();
}

async function apply(run: Run, task: Task, event: AgentEvent): Promise<void> {
  switch (event.kind) {
    case "text":
    case "retract":
      run.streamed = event.kind === "text" ? run.streamed + event.text : "";
      return run.live.changed();
    case "listen":
      return listen(run, await unreadInputs(run.bot.db, run.thread.id));
    case "store":
      run.append(...event.entries);
      if (event.entries.some(({ kind }) => kind === "started" || kind === "result")) run.live.changed();
      break;
    case "reply":
      task.steps++;
      run.streamed = "";
      // It has no effect of its own, so it is stored with what follows: a call's start, a wait, or the answer.
      return run.append(event.reply);
    case "result":
      storeResult(run, event);
      break;
    case "report":
      run.append(...event.entries);
      run.report([...run.unreported, event.note ?? ""]);
      break;
    case "compacted":
      run.append(event.summary);
      run.report();
      run.forget(event.dropped);
      break;
  }
  await run.save();
}

function storeResult(run: Run, { call, tool, result, ms }: AgentEvent & { kind: "result" }): void {
  const { outcome, text, files = [] } = result;
  const images = run.rules.vision ? picturesIn(files) : [];
  run.append({
    kind: "result",
    callId: call.id,
    outcome,
    ms,
    text: run.excerpt(text),
    ...(images.length && { images }),
  });
  for (const file of files) run.say({ text: "", file });
  run.state.tainted ||= !isBuiltin(tool) || result.tainted;
  noteInstance(run, tool);
  run.live.changed();
  run.bot.metrics.toolCall(serverOf(tool), outcome, ms);
  run.log.debug({ tool: tool.id, outcome, ms }, "A tool was called");
}
