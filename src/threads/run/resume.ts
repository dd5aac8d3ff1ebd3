import { abandonCalls } from "../../agent/calls.ts";
import type { Message } from "../../core/chat.ts";
import { LIMITS } from "../../core/limits.ts";
import { clip, code } from "../../core/text.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import type { Answer, Task } from "../../store/records.ts";
import type { StoredWait } from "../../store/waits.ts";
import { WAITS_FOR, wordOf } from "../intake/commands.ts";
import { confirmSignIn } from "../links.ts";
import { refusalOf } from "../rules/access.ts";
import { objectionTo } from "../rules/authority.ts";
import { finish } from "./endings.ts";
import { matterOf } from "./gate.ts";
import { absorb, hearClick } from "./listen.ts";
import type { Run } from "./run.ts";
import { closeWait, settleHere } from "./waits.ts";

const YES = /^(y|yes|yep|yeah|yes,? please|ok|okay|sure|approved?|go|go ahead|do it|lgtm|\+1|👍|:\+1:|:thumbsup:)$/;
const MAYBE_A_CODE = /^[\w -]{4,20}$/;

/** Takes a waiting task one move on. Resolves with false when there is none to make. */
export async function resume(run: Run, task: Task, wait: StoredWait, inputs: Unread[]): Promise<boolean> {
  if (wait.answer) {
    await act(run, task, wait, wait.answer);
    await run.save();
    return true;
  }
  if (wait.kind === "approval" && wait.lapsesAt <= Date.now()) {
    await settleHere(run, wait, { choice: "lapse" });
    return true;
  }
  // A schedule or webhook answers nothing. It waits for a pending call, and takes the place of any other wait.
  const holdsCall = wait.kind === "approval" || wait.kind === "sign-in";
  const next = inputs.find((input) => input.kind === "message" || !holdsCall);
  if (!next) return false;
  if (next.kind !== "message") await settleHere(run, wait, { choice: "overtaken" });
  else if (next.request) await hear(run, task, wait, next);
  else await absorb(run, [next]).then(() => run.save());
  return true;
}

/** A message to the bot, while it waits. One that settles the wait stays in the inbox, for the next step to read. */
async function hear(run: Run, task: Task, wait: StoredWait, input: Unread & { message: Message }): Promise<void> {
  const { author: by, text } = input.message;
  const consume = (): void => run.stage((trx) => removeInput(trx, input.id));
  const may = (choice: string): boolean => !objectionTo(matterOf(run, task), wait, by, choice);

  if (wait.kind === "approval" && may("deny") && YES.test(wordOf(input.message))) {
    consume();
    run.say({ text: "To approve, please press **Approve** above. A typed reply never approves." });
  } else if (
    wait.kind === "sign-in" &&
    may("form") &&
    MAYBE_A_CODE.test(text) &&
    (await confirmSignIn(run.bot, wait, run.place, by, text))
  ) {
    consume();
    await act(run, task, wait, { choice: "accept", by });
  } else if (may(wait.kind === "approval" ? "deny" : "cancel")) {
    await settleHere(run, wait, { choice: wait.kind === "retry" ? "overtaken" : "reply", by });
  } else {
    await absorb(run, [input]);
    run.say({ text: `I am waiting for ${WAITS_FOR[wait.kind]}, and will read your message after that.` });
  }
  await run.save();
}

/** Stages what an answer does to the task. */
async function act(run: Run, task: Task, wait: StoredWait, { choice, by }: Answer): Promise<void> {
  if (choice === "overtaken") {
    closeWait(run, wait, "Overtaken by a newer request");
    run.state.task = undefined;
  } else if (wait.kind === "approval") {
    await decide(run, task, wait, { choice, by });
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

async function decide(
  run: Run,
  task: Task,
  wait: StoredWait & { kind: "approval" },
  { choice, by }: Answer,
): Promise<void> {
  const { callId, tool } = wait;
  const giveUp = (outcome: string, why: string): void => {
    run.append(...abandonCalls(run.history, why));
    finish(run, outcome, `(${why})`, [...run.unreported, `The task has ended: ${why}`]);
  };
  if (!by) {
    closeWait(run, wait, "Lapsed");
    return giveUp("lapsed", "nobody approved in time.");
  }
  if (choice === "reply") {
    closeWait(run, wait, "Withdrawn after a message", by);
    return run.append(...abandonCalls(run.history, `it was withdrawn, because ${by.name} sent a new message.`));
  }
  const approved = choice !== "deny";
  const admitted = !approved || (await starterIsAdmitted(run, task, by.id));
  closeWait(run, wait, { approve: "Approved", grant: "Allowed in this thread" }[choice] ?? "Denied", by);
  run.append({ kind: "decision", callId, by, approved });
  if (!approved) return run.append(...abandonCalls(run.history, `${by.name} denied the call.`, callId));
  if (!admitted) return giveUp("refused", "the person who started it no longer has access.");
  if (choice !== "grant") return;
  const grant = { pattern: tool.grant ?? tool.id, person: by.id, until: Date.now() + LIMITS.grantMs };
  run.state.grants = [...(run.state.grants ?? []).filter(({ until }) => until > Date.now()), grant];
}

/** Whoever clicked was checked at the click. */
async function starterIsAdmitted(run: Run, { starter }: Task, clicker: string): Promise<boolean> {
  if (!starter || starter.id === clicker) return true;
  return !refusalOf(run.bot.settings.access, await run.platform.person(run.place, starter.id), run.place);
}
