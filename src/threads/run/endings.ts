import type { Approval, Exit } from "../../agent/agent.ts";
import { abandonCalls } from "../../agent/calls.ts";
import { BotError, explain } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { sinceLastEnd } from "../../core/steps.ts";
import { clip, code, fenced, mask } from "../../core/text.ts";
import { closeFences } from "../../reply/split.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import type { Task, WaitReason } from "../../store/records.ts";
import type { StoredWait } from "../../store/waits.ts";
import { signInNote } from "../links.ts";
import { isAdmin, mayGrant } from "../rules/authority.ts";
import { ruleFor } from "../rules/channel.ts";
import { matterOf } from "./gate.ts";
import { absorb } from "./listen.ts";
import type { Run } from "./run.ts";
import { type Choice, closeWait, nameOf, postWait, whisper } from "./waits.ts";

/** Longer arguments are attached as a file. */
const INLINE_ARGUMENTS = 6000;
const LABEL_FITS = 60;

function count(run: Run, outcome: string): void {
  run.state.outcome = outcome;
  run.bot.metrics.run(outcome);
  run.log.info({ outcome, steps: run.state.task?.steps }, "A run ended");
}

/** The task is over: `blocks` are its last words. */
export function finish(run: Run, outcome: string, said: string | undefined, blocks: string[]): void {
  run.append({ kind: "ended", said });
  run.report(blocks);
  count(run, outcome);
  run.state.task = undefined;
}

/** The task waits, and the run is over. */
function hold(run: Run, task: Task, reason: WaitReason, text: string, choices: Choice[], outcome?: string): void {
  run.report();
  task.wait = postWait(run, task, reason, text, choices).id;
  count(run, outcome ?? reason.kind);
}

/** Stages what the thread sees of each exit. */
export async function endBy(run: Run, task: Task, exit: Exit): Promise<void> {
  switch (exit.kind) {
    case "answer":
      return finish(run, "answered", undefined, run.unreported);
    case "complete":
      return complete(run, task, exit.summary);
    case "silence":
      if (task.source) return complete(run, task, "");
      return endByError(
        run,
        new BotError("empty", "The model sent an empty reply.", "Try again, or put it differently."),
      );
    case "stuck":
      return endByError(
        run,
        new BotError(
          "stuck",
          "I stopped, because the model kept repeating a call that fails.",
          "Tell me what to try instead.",
        ),
      );
    case "question":
      return ask(run, task, exit.question, exit.options);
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
  if (task.source && !summary && !last?.text.trim() && changedNothing) {
    finish(run, "silent", "(nothing to report)", []);
    return;
  }
  const blocks = [...run.unreported.filter((block) => block.trim() !== summary), summary];
  const speechless = !last?.aside && !blocks.some((block) => block.trim());
  finish(run, "answered", summary || "(done)", speechless ? ["Done."] : blocks);
}

function ask(run: Run, task: Task, question: string, options: string[]): void {
  // A button's label is short, so long options are spelled out and numbered.
  const long = options.some((option) => option.length > LABEL_FITS);
  const labels = options.map((option, n) => (long ? `${n + 1}. ${option}` : option));
  const text = [closeFences(question), ...(long ? [labels.join("\n")] : [])].join("\n\n");
  run.append({ kind: "ended", said: text });
  run.report(run.unreported.filter((block) => block.trim() !== question));
  const choices = labels.map((label, n) => ({ choice: String(n), label }));
  hold(run, task, { kind: "question", options }, text, choices);
}

/** JSON in which nothing is invisible, and nothing can turn the text around or end the code block. */
const exactly = (args: unknown): string =>
  JSON.stringify(args, null, 2).replace(/[\p{Cf}\p{Zl}\p{Zp}\x7f-\x9f]|`(?=``)/gu, (char) =>
    char
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );

function askApproval(run: Run, task: Task, { call, tool, personal, preview }: Approval): void {
  const rule = ruleFor(run.rules, tool);
  const args = exactly(call.args);
  const attached = args.length > INLINE_ARGUMENTS;
  run.report();
  if (attached) run.say({ text: "", file: { name: "arguments.json", data: Buffer.from(args) } });
  const who = personal
    ? `It uses the sign-in of ${task.starter && nameOf(task.starter)}, who must approve it.`
    : rule.selfApprove === false
      ? "A second person must approve it."
      : rule.approvers?.length
        ? "One of its approvers must approve it."
        : "";
  const text = [
    `May I run ${code(tool.id)}? ${who}`.trim(),
    preview && closeFences(preview),
    attached && "The arguments are long. They begin as follows, and `arguments.json` above has them whole.",
    fenced(attached ? clip(args, 1000) : args, "json"),
  ];
  const grantable = !personal && mayGrant(matterOf(run, task), rule, tool);
  const { id, policy, alwaysAsks, grant } = tool;
  const lapsesAt = Date.now() + LIMITS.approvalMs;
  const reason = {
    kind: "approval",
    callId: call.id,
    tool: { id, policy, alwaysAsks, grant },
    personal,
    lapsesAt,
  } as const;
  hold(run, task, reason, text.filter(Boolean).join("\n\n"), [
    { choice: "approve", label: "Approve", style: "primary" },
    ...(grantable ? [{ choice: "grant", label: "Allow in this thread" }] : []),
    { choice: "deny", label: "Deny", style: "danger" },
  ]);
}

async function askSignIn(run: Run, task: Task, signIn: Exit & { kind: "sign-in" }): Promise<void> {
  const { bot, place } = run;
  const { starter } = task;
  const server = code(signIn.server);
  const linked = starter && (!signIn.shared || isAdmin(bot.settings, starter, place)) ? starter : undefined;
  if (!linked && !(signIn.shared && bot.settings.access.admins.length)) {
    const remedy = "Name an admin under `access.admins` in agent.json, who can then sign in for the team.";
    return endByError(run, new BotError("no-sign-in", `${server} needs a sign-in that nobody here can give.`, remedy));
  }
  const who = signIn.shared ? "an admin to sign in for the team" : `${linked && nameOf(linked)} to sign in`;
  hold(run, task, signIn, `${server} needs ${who}. The task goes on once the code from the sign-in page is entered.`, [
    { choice: "link", label: "Get link" },
    { choice: "form", label: "Enter code", style: "primary", opensForm: true },
    { choice: "cancel", label: "Cancel" },
  ]);
  await run.save();
  if (linked) whisper(run, linked, () => signInNote(bot, signIn, run.place, linked));
}

export function endByError(run: Run, error: BotError): void {
  const { task } = run.state;
  if (!task) return;
  run.log.warn({ code: error.code }, "A task met an error");
  run.append(...abandonCalls(run.history, "an error came first."), { kind: "ended", said: "(error)" });
  const text = `⚠ ${mask(explain(error), run.bot.settings.secrets)}`;
  hold(run, task, { kind: "retry" }, text, [{ choice: "retry", label: "Retry" }], "error");
}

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

  const stopped = `Stopped by ${nameOf(by)}.`;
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
