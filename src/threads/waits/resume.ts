import { abandonCalls } from "../../agent/calls.ts";
import { isRequest, openStep } from "../../agent/steps.ts";
import type { Message } from "../../bot/chat.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import type { Answer, Task } from "../../store/records.ts";
import type { StoredWait } from "../../store/waits.ts";
import { LIMITS } from "../../util/limits.ts";
import { clip, code } from "../../util/text.ts";
import { matterOf } from "../agent/gate.ts";
import { absorb, hearClick } from "../reading/listen.ts";
import { refusalOf } from "../rules/access.ts";
import { objectionTo } from "../rules/authority.ts";
import { finish } from "../run/endings.ts";
import type { Run } from "../run/run.ts";
import { WAITS_FOR, wordOf } from "../words.ts";
import { confirmSignIn, WRONG_CODE } from "./links.ts";
import { closeWait, settleHere } from "./post.ts";

const YES = /^(y|yes|yep|yeah|yes,? please|ok|okay|sure|approved?|go|go ahead|do it|lgtm|\+1|👍|:\+1:|:thumbsup:)$/;
const CODE = /^[\d\s-]{6,12}$/;

/** Takes a waiting task one move on. Resolves with false when there is none to make. */
export async function resume(run: Run, task: Task, wait: StoredWait, inputs: Unread[]): Promise<boolean> {
  // A schedule or webhook answers nothing. It waits for a pending call, and takes the place of any other wait.
  const holdsCall = wait.kind === "approval" || wait.kind === "sign-in";
  const next = inputs.find((input) => input.kind === "message" || !holdsCall);

  if (wait.answer) await act(run, task, wait, wait.answer);
  else if (wait.kind === "approval" && wait.lapsesAt <= Date.now()) await settleHere(run, wait, { choice: "lapse" });
  else if (!next) return false;
  else if (next.kind !== "message") await settleHere(run, wait, { choice: "overtaken" });
  else if (next.request) await hear(run, task, wait, next);
  else await absorb(run, [next]);
  await run.save();
  return true;
}

/** A message to the bot, while it waits. One that settles the wait stays in the inbox, for the next step to read. */
async function hear(run: Run, task: Task, wait: StoredWait, input: Unread & { message: Message }): Promise<void> {
  const by = input.message.author;
  const word = wordOf(input.message);
  const consume = (): void => run.stage((trx) => removeInput(trx, input.id));
  const may = (choice: string): boolean => !objectionTo(matterOf(run, task), wait, by, choice);

  if (wait.kind === "approval" && may("deny") && YES.test(word)) {
    consume();
    run.say({ text: "To approve, please press **Approve** above. A typed reply never approves." });
  } else if (wait.kind === "sign-in" && may("form") && CODE.test(word)) {
    if (await confirmSignIn(run.bot, wait, run.place, by, word)) await act(run, task, wait, { choice: "accept", by });
    else run.say({ text: WRONG_CODE });
    consume();
  } else if (may(wait.kind === "approval" ? "deny" : "cancel")) {
    await settleHere(run, wait, { choice: wait.kind === "retry" ? "overtaken" : "reply", by });
  } else {
    await absorb(run, [input]);
    run.say({ text: `I am waiting for ${WAITS_FOR[wait.kind]}, and will read your message after that.` });
  }
}

/** Stages what an answer does to the task. */
async function act(run: Run, task: Task, wait: StoredWait, answer: Answer): Promise<void> {
  const { choice, by } = answer;
  if (choice === "overtaken") {
    closeWait(run, wait, wait.kind === "question" ? "Set aside for a newer request. You can still reply" : "Set aside");
    run.state.task = undefined;
  } else if (by && !(await starterIsAdmitted(run, task, by.id))) {
    closeWait(run, wait, "Closed");
    giveUp(run, "refused", "the person who started it no longer has access. Ask again for whatever is still open.");
  } else if (wait.kind === "approval") {
    decide(run, wait, answer);
  } else if (wait.kind === "sign-in") {
    closeWait(run, wait, choice === "accept" ? "Signed in" : "Cancelled", choice === "accept" ? undefined : by);
    if (choice !== "accept") run.append(...abandonCalls(run.history, "the sign-in was cancelled."));
  } else if (wait.kind === "question") {
    const option = wait.options[Number(choice)];
    closeWait(run, wait, option ? `${code(clip(option, 80))}, chosen` : "Answered", by);
    if (option && by) hearClick(run, by, option);
    task.steps = 0;
  } else {
    closeWait(run, wait, wait.kind === "limit" ? "Continued" : "Retried", by);
    task.steps = 0;
  }
}

function decide(run: Run, wait: StoredWait & { kind: "approval" }, { choice, by }: Answer): void {
  const { callId, tool } = wait;
  if (!by) {
    const why = "nobody approved in time.";
    closeWait(run, wait, "Lapsed");
    // Someone who wrote meanwhile is still owed an answer.
    if (openStep(run.history)?.after.some(isRequest)) run.append(...abandonCalls(run.history, why));
    else giveUp(run, "lapsed", why);
  } else if (choice === "reply") {
    closeWait(run, wait, "Withdrawn after a message", by);
    run.append(...abandonCalls(run.history, `it was withdrawn, because ${by.name} sent a new message.`));
  } else if (choice === "approve" || choice === "grant") {
    closeWait(run, wait, choice === "grant" ? "Allowed in this thread" : "Approved", by);
    run.append({ kind: "decision", callId, by, approved: true });
    if (choice !== "grant") return;
    const grant = { pattern: tool.grant ?? tool.id, person: by.id, until: Date.now() + LIMITS.grantMs };
    run.state.grants = [...(run.state.grants ?? []).filter(({ until }) => until > Date.now()), grant];
  } else {
    closeWait(run, wait, "Denied", by);
    run.append({ kind: "decision", callId, by, approved: false });
    run.append(...abandonCalls(run.history, `${by.name} denied the call.`, callId));
  }
}

function giveUp(run: Run, outcome: string, why: string): void {
  run.append(...abandonCalls(run.history, why));
  finish(run, outcome, `(${why})`, [...run.unreported, `The task has ended: ${why}`]);
}

/** Whoever settled the wait was checked as they did. */
async function starterIsAdmitted(run: Run, { starter }: Task, settler: string): Promise<boolean> {
  if (!starter || starter.id === settler) return true;
  return !refusalOf(run.bot.settings.access, await run.platform.person(run.place, starter.id), run.place);
}
