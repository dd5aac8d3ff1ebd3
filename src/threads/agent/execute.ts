import type { Call } from "../../agent/model.ts";
import { type CallContext, SignInNeeded, type Tool, type ToolResult } from "../../agent/toolbox.ts";
import type { Task } from "../../store/records.ts";
import { assertLease } from "../../store/threads.ts";
import { explain } from "../../util/errors.ts";
import { mask } from "../../util/text.ts";
import { unlessAborted } from "../../util/time.ts";
import type { Run } from "../run/run.ts";
import { elicit } from "../waits/elicit.ts";

/** Runs one call. A stop ends the wait for it at once, whatever the tool does with its signal. */
export async function execute(run: Run, task: Task, call: Call, tool: Tool): Promise<ToolResult> {
  if (run.bot.replica?.isWaking()) await assertLease(run.bot.db, run.thread);
  const signal = run.signals.calls;
  const over = new AbortController();
  const forms: Promise<unknown>[] = [];
  const context: CallContext = {
    ...run.scope,
    signal,
    progress(text) {
      if (over.signal.aborted) return;
      run.progress.set(call.id, text);
      run.live.changed();
    },
    elicit(request) {
      const answer = elicit(run, task, tool, request, over.signal);
      forms.push(answer);
      return answer;
    },
  };

  try {
    signal.throwIfAborted();
    return await unlessAborted(signal, tool.run(call.args, context));
  } catch (error) {
    if (signal.aborted || error instanceof SignInNeeded) throw error;
    return { outcome: "failed", text: mask(explain(error), run.bot.settings.secrets) };
  } finally {
    over.abort();
    run.progress.delete(call.id);
    await Promise.allSettled(forms);
  }
}
