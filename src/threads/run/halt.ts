import { abandonCalls } from "../../agent/calls.ts";
import { closeFences } from "../../bot/reply/split.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import type { StoredWait } from "../../store/waits.ts";
import { shownName } from "../../util/text.ts";
import { absorb } from "../reading/listen.ts";
import { closeWait } from "../waits/post.ts";
import { finish } from "./endings.ts";
import type { Run } from "./run.ts";

/** `stop` and `reset`. Messages that came before are stopped with the task; those that came after start the next. */
export async function halt(
  run: Run,
  { id, kind, by, typed }: Unread & { kind: "stop" | "reset" },
  inputs: Unread[],
  wait: StoredWait | undefined,
): Promise<void> {
  const earlier = inputs.filter((input) => input.id < id && input.kind === "message");
  const wasBusy = run.state.task !== undefined || earlier.some((input) => input.kind === "message" && input.request);
  await absorb(run, earlier, { skipFiles: true });

  const stopped = `Stopped by ${shownName(by.name)}.`;
  const afresh = "I have put this conversation aside, and start afresh with your next message.";
  if (wait) closeWait(run, wait, "Stopped", by);
  if (wasBusy) {
    const partial = closeFences(run.streamed);
    run.append(...abandonCalls(run.history, `${by.name} stopped the task.`));
    finish(run, "stopped", `${partial}\n(${stopped})`.trim(), [...run.unreported, partial, stopped]);
  }
  if (kind === "reset") {
    run.append({ kind: "reset", by: by.id });
    run.report([afresh]);
    run.forget(run.history.length);
    for (const key of ["unreadBefore", "briefing", "tainted", "grants", "loaded"] as const) delete run.state[key];
  } else if (!wasBusy && typed) {
    run.say({ text: "Nothing is running here, so nothing was stopped." });
  }
  run.streamed = "";
  run.stage((trx) => removeInput(trx, id));
  await run.save();
}
