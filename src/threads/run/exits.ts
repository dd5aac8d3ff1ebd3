import type { Exit } from "../../agent/agent.ts";
import { sinceLastEnd } from "../../agent/steps.ts";
import type { Task } from "../../store/records.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { askApproval, askQuestion, askSignIn } from "../waits/asking.ts";
import { endByError, finish, hold } from "./endings.ts";
import type { Run } from "./run.ts";

/** Stages what the thread sees of each exit. */
export async function endBy(run: Run, task: Task, exit: Exit): Promise<void> {
  switch (exit.kind) {
    case "answer":
      return finish(run, "answered", undefined, run.unreported);
    case "complete":
      return complete(run, task, exit.summary);
    case "silence":
      if (task.unheard) return complete(run, task, "");
      return endByError(
        run,
        new ThreadlingError("empty", "The model sent an empty reply.", "Try again, or put it differently."),
      );
    case "stuck":
      return endByError(
        run,
        new ThreadlingError(
          "stuck",
          "I stopped, because the model kept repeating a call that fails.",
          "Tell me what to try instead.",
        ),
      );
    case "question":
      return askQuestion(run, task, exit.question, exit.options);
    case "approval":
      return askApproval(run, task, exit);
    case "sign-in":
      return askSignIn(run, task, exit);
    case "limit":
      return hold(run, task, exit, `I have taken ${task.steps} steps, the limit for one go, and am not done yet.`, [
        { choice: "continue", label: "Continue", style: "primary" },
      ]);
  }
}

function complete(run: Run, task: Task, summary: string): void {
  const changedNothing = sinceLastEnd(run.history).every((entry) => entry.kind !== "started" || entry.readOnly);
  const last = run.history.findLast((entry) => entry.kind === "reply");
  if (task.unheard && !summary && !last?.text.trim() && changedNothing) {
    finish(run, "silent", "(nothing to report)", []);
    return;
  }
  const blocks = [...run.unreported.filter((block) => block.trim() !== summary), summary];
  const speechless = !last?.aside && !blocks.some((block) => block.trim());
  finish(run, "answered", summary || "(done)", speechless ? ["Done."] : blocks);
}
