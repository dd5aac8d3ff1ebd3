import type { Approval, Exit } from "../../agent/agent.ts";
import { closeFences } from "../../bot/reply/split.ts";
import type { Task } from "../../store/records.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { LIMITS } from "../../util/limits.ts";
import { clip, code, fenced, shownName, spellOut } from "../../util/text.ts";
import { matterOf } from "../agent/gate.ts";
import { isAdmin, mayGrant } from "../rules/authority.ts";
import { ruleFor } from "../rules/channel.ts";
import { endByError, hold } from "../run/endings.ts";
import type { Run } from "../run/run.ts";
import { signInNote } from "./links.ts";
import { whisper } from "./post.ts";

/** Longer arguments are attached as a file. */
const INLINE_ARGUMENTS = 6000;
const LABEL_FITS = 60;

export function askQuestion(run: Run, task: Task, question: string, options: string[]): void {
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
  spellOut(JSON.stringify(args, null, 2), /[\p{Cf}\p{Zl}\p{Zp}\x7f-\x9f]|`(?=``)/gu);

export function askApproval(run: Run, task: Task, { call, tool, personal, preview }: Approval): void {
  const rule = ruleFor(run.rules, tool);
  const args = exactly(call.args);
  const attached = args.length > INLINE_ARGUMENTS;
  run.report();
  if (attached) run.say({ text: "", file: { name: "arguments.json", data: Buffer.from(args) } });
  const who = personal
    ? `It uses the sign-in of ${shownName(task.starter?.name)}, who must approve it.`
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

export async function askSignIn(run: Run, task: Task, signIn: Exit & { kind: "sign-in" }): Promise<void> {
  const { bot, place } = run;
  const { starter } = task;
  const server = code(signIn.server);
  const linked = starter && (!signIn.shared || isAdmin(bot.settings, starter, place)) ? starter : undefined;
  if (!linked && !(signIn.shared && bot.settings.access.admins.length)) {
    const remedy = "Name an admin under `access.admins` in agent.json, who can then sign in for the team.";
    return endByError(
      run,
      new ThreadlingError("no-sign-in", `${server} needs a sign-in that nobody here can give.`, remedy),
    );
  }
  const who = signIn.shared ? "an admin to sign in for the team" : `${shownName(linked?.name)} to sign in`;
  hold(run, task, signIn, `${server} needs ${who}. The task goes on once the code from the sign-in page is entered.`, [
    { choice: "link", label: "Get link" },
    { choice: "form", label: "Enter code", style: "primary", opensForm: true },
    { choice: "cancel", label: "Cancel" },
  ]);
  await run.save();
  if (linked) whisper(run, linked, () => signInNote(bot, signIn, run.place, linked));
}
