// Wakes paused calls on a result, an answer, a request or a due time, and keeps their cards up to date.

import { answersTo, dueWaking, type GivenAnswer, keepPause, type Paused, pausedCalls } from "../../agent/paused.ts";
import type { Person } from "../../agent/scope.ts";
import { type Cause, prepareCancel, wakeCall } from "../../agent/wake.ts";
import { problemOf } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Unread } from "../../store/inbox.ts";
import { tagOf } from "../reply/tags.ts";
import type { TurnParts } from "../turn/parts.ts";
import { agentOfTurn, recordCall } from "../turn/run-task.ts";
import { messageFrom } from "../turn/session.ts";
import { unlessOwner } from "./kind.ts";
import { WAIT } from "./phrases.ts";

/** Replicas' clocks may differ by this much, with neither having jumped. */
const SKEW_MS = MINUTE;

/** Stages the next move of a task whose calls are paused. Resolves with whether another may follow. */
export async function movePaused(inputs: Unread[], parts: TurnParts): Promise<boolean> {
  followClock(parts);
  const moved = inputs.some(isRequestOrAnswer)
    ? await readRequestsAndAnswers(inputs, parts)
    : await wakeDueCalls(inputs, parts);
  // Refreshes the cards even if nothing moved, since a deleted answer changes a card's count.
  if (parts.task.current) await parts.waits.showPaused();
  return moved;
}

async function wakeDueCalls(inputs: Unread[], parts: TurnParts): Promise<boolean> {
  const { session, inbox, waits, work, signals } = parts;
  const due = pausedCalls(session).flatMap((paused) => {
    const cause = causeFor(paused, inputs, parts);
    if (!cause) remind(paused, parts);
    return cause ? { paused, cause } : [];
  });
  if (due.length) work.stage({ type: "mark-active" });
  try {
    if (due.length && !(await waits.starterIsAdmitted())) await waits.refuse();
    else for (const { paused, cause } of due) await wake(paused, cause, parts);
  } catch (error) {
    // The next move handles the stop. After a shutdown, the next turn finds the same causes.
    if (signals.stepSignal.aborted) return true;
    throw error;
  }
  const spent = inputs.filter(concernsPause);
  for (const { id } of spent) inbox.take(id);
  return due.length + spent.length > 0;
}

/** Why to wake a call now, if there is a reason. */
function causeFor(paused: Paused, inputs: Unread[], parts: TurnParts): Cause | undefined {
  const { key, ask, checkAt, interrupted } = paused;
  for (const input of inputs) if (input.kind === "resume" && input.key === key) return input.result;
  if (ask?.people && !unanswered(paused, parts).length) return "answered";
  if (interrupted) return "request";
  // Answers that were given in time, while the bot was away, have yet to be read.
  if (ask && !parts.isCaughtUp(parts.platform)) return undefined;
  return (
    dueWaking(paused) ?? (checkAt !== undefined && inputs.some(({ kind }) => kind === "check") ? "check" : undefined)
  );
}

async function wake(paused: Paused, cause: Cause, parts: TurnParts): Promise<void> {
  const { stepSignal: signal, callSignal } = parts.signals;
  signal.throwIfAborted();
  // No draft is shown, since the paused call's card already shows the call.
  for await (const event of wakeCall(agentOfTurn(parts), parts.session, { signal, callSignal }, paused, cause)) {
    if (event.type === "form") event.respondWith(parts.waits.elicit(event.tool, event.request, event.callEnded));
    if (event.type !== "tool_end" || !event.ran) continue;
    recordCall(event.ran, event.outcome, parts);
    for (const file of event.ran.files) parts.posts.upload(file, { stoppable: true });
  }
}

/** Call before the paused calls are abandoned. Their tools are told in the background, after the next commit. */
export function cancelPausedCalls(parts: TurnParts): void {
  const cancel = prepareCancel(agentOfTurn(parts), parts.session);
  const { log } = parts.thread;
  parts.work.afterCommit(async () => {
    for (const error of await cancel()) log.warn(problemOf(error), "A tool could not cancel its paused call");
  });
}

/** Whether an input is meant for a paused call. The turn drops it if no call is paused. */
export const concernsPause = ({ kind }: Unread): boolean => kind === "resume" || kind === "check" || kind === "vote";

/** Context messages stay in the inbox until a request or an answer follows them, as during any wait. */
const isRequestOrAnswer = (input: Unread): boolean =>
  input.kind === "vote" || (input.kind === "message" && (input.request || input.answers !== undefined));

/** Moves requests and answers into the history, where edits, deletions and erasures find them. */
async function readRequestsAndAnswers(inputs: Unread[], parts: TurnParts): Promise<true> {
  const { session, inbox, reader, signals } = parts;
  const noteAnswer = (keys: string[] = []): void => {
    const seq = session.offset + session.history.length - 1;
    for (const paused of pausedCalls(session).filter(({ key }) => keys.includes(key)))
      keepPause(session, { ...paused, answers: [...(paused.answers ?? []), seq] });
  };
  for (const input of inputs.slice(0, inputs.findLastIndex(isRequestOrAnswer) + 1)) {
    if (input.kind === "message") {
      await reader.read([input], signals.stopSignal);
      noteAnswer(input.answers);
      if (input.request) await interruptFor(input.message.author, parts);
    } else if (input.kind === "vote") {
      inbox.take(input.id);
      if (!changesChoice(input, parts)) continue;
      session.append({ ...messageFrom(input.by, Date.now()), request: false, pressed: true, text: input.option });
      noteAnswer([input.key]);
    }
  }
  return true;
}

function changesChoice({ key, option, by }: Unread & { kind: "vote" }, { session }: TurnParts): boolean {
  const paused = pausedCalls(session).find((one) => one.key === key);
  const isSame = (given: GivenAnswer): boolean => given.pressed && given.by.id === by.id && given.text === option;
  return paused !== undefined && !answersTo(paused, session).some(isSame);
}

/** A question to several people is ended only by the task's starter or an admin. */
async function interruptFor(author: Person, { thread, session, subtasks, posts }: TurnParts): Promise<void> {
  const ends = ({ endsOnRequest, ask }: Paused): boolean =>
    Boolean(endsOnRequest) && !(ask && unlessOwner(session.authority, author));
  for (const paused of pausedCalls(session).filter(ends)) keepPause(session, { ...paused, interrupted: true });
  const stopped = await subtasks.stopWaiting();
  if (pausedCalls(session).filter(ends).length + stopped < pausedCalls(session).length)
    posts.say({ text: thread.language.say(WAIT.queued()) });
}

function unanswered(paused: Paused, { session }: TurnParts): string[] {
  const answers = answersTo(paused, session);
  return (paused.ask?.people ?? []).filter((id) => !answers.some(({ by }) => by.id === id));
}

function remind(paused: Paused, parts: TurnParts): void {
  const { remindAt, ...ask } = paused.ask ?? {};
  if (remindAt === undefined || remindAt > Date.now() || !parts.isCaughtUp(parts.platform)) return;
  keepPause(parts.session, { ...paused, ask });
  const notify = unanswered(paused, parts);
  if (!notify.length) return;
  parts.posts.say({
    text: parts.thread.language.say(WAIT.questionReminder({ people: notify.map(tagOf).join(" ") })),
    notify,
  });
}

/** Times that were stored while the clock ran ahead move back with it, so that no pause outlasts its length. */
function followClock({ session }: TurnParts): void {
  const now = Date.now();
  for (const paused of pausedCalls(session)) {
    const { at, since, until, checkAt, ask } = paused;
    if (at <= now + SKEW_MS) continue;
    const back = (time: number | undefined): number | undefined => time && time - Math.max(0, since - now);
    const times = { at: now, since: Math.min(since, now), until: back(until), checkAt: checkAt && now };
    keepPause(session, { ...paused, ...times, ask: ask && { ...ask, remindAt: back(ask.remindAt) } });
  }
}
