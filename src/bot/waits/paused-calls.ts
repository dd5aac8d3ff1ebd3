// A turn's side of paused calls: act on results, answers, requests and the time, and keep their cards up to date.
import { isRequest, openStep } from "../../agent/history.ts";
import { answersTo, dueWaking, keepPause, type Paused, pausedCalls, type Resumed } from "../../agent/paused.ts";
import { type Cause, prepareCancel, wakeCall } from "../../agent/paused-calls.ts";
import { problemOf } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Unread } from "../../store/inbox.ts";
import type { MessageInput } from "../../store/shapes/input.ts";
import { tagOf } from "../reply/tags.ts";
import type { TurnParts } from "../turn/parts.ts";
import { agentOfTurn, recordCall } from "../turn/run-task.ts";
import { messageFrom } from "../turn/session.ts";
import { unlessOwner } from "./kind.ts";

/** Replicas' clocks may differ by this much, with neither having jumped. */
const SKEW_MS = MINUTE;

const QUEUED = "I am still waiting, and will read your message after that. To end the task now, say `stop`.";

/** Stages what is due for a task whose calls are paused. Resolves with whether another move may follow. */
export async function movePaused(inputs: Unread[], parts: TurnParts): Promise<boolean> {
  const { session, inbox, waits, signals } = parts;
  followClock(parts);
  const requested = await readMessages(inputs, parts);
  const taken = inputs.filter(concernsPause);
  const resultOf = ({ key }: Paused): Resumed | undefined =>
    inputs.flatMap((input) => (input.kind === "resume" && input.key === key ? input.result : []))[0];

  function causeFor(paused: Paused): Cause | undefined {
    const cause =
      resultOf(paused) ?? (paused.ask?.people && !unanswered(paused, parts).length ? "answered" : undefined);
    if (cause) return cause;
    const due = dueWaking(paused);
    if (due !== "until" && requested(paused)) return "request";
    return due ?? (paused.checkAt !== undefined && taken.some(({ kind }) => kind === "check") ? "check" : undefined);
  }
  const due = pausedCalls(session).flatMap((paused) => {
    const cause = causeFor(paused);
    if (!cause) remind(paused, parts);
    return cause ? { paused, cause } : [];
  });
  const moved = due.length + taken.length > 0 || inputs.some(isForPaused);
  if (due.length && !(await waits.starterIsAdmitted())) await waits.refuse();
  else {
    try {
      for (const { paused, cause } of due) await wake(paused, cause, parts);
    } catch (error) {
      // The next move handles the stop. After a shutdown, the next turn finds the same causes.
      if (!signals.stepSignal.aborted) throw error;
      await waits.showPaused();
      return true;
    }
    await waits.showPaused();
  }
  for (const { id } of taken) inbox.take(id);
  return moved;
}

async function wake(paused: Paused, cause: Cause, parts: TurnParts): Promise<void> {
  const { stepSignal: signal, callSignal } = parts.signals;
  signal.throwIfAborted();
  // No draft is shown, since the card stands for the call.
  for await (const event of wakeCall(agentOfTurn(parts), parts.session, { signal, callSignal }, paused, cause)) {
    if (event.type === "form") event.respondWith(parts.waits.elicit(event.tool, event.request, event.callEnded));
    if (event.type !== "tool_end" || !event.ran) continue;
    recordCall(event.ran, event.outcome, parts);
    for (const file of event.ran.files) parts.posts.upload(file, { stoppable: true });
  }
}

/** Call it before the paused calls are abandoned. Their tools are told after the next commit, which does not wait. */
export function cancelPausedCalls(parts: TurnParts): void {
  const cancel = prepareCancel(agentOfTurn(parts), parts.session);
  const { log } = parts.thread;
  parts.work.afterCommit(async () => {
    for (const error of await cancel()) log.warn(problemOf(error), "A tool could not cancel its paused call");
  });
}

/** Such an input is dropped if no call is paused. */
export const concernsPause = ({ kind }: Unread): boolean => kind === "resume" || kind === "check";

/** Other context stays in the inbox, as it does during any wait. */
const isForPaused = (input: Unread): input is Unread & MessageInput =>
  input.kind === "message" && (input.request || input.answers !== undefined);

/** Moves requests and answers into the history. Resolves with a test for whether a request ends a pause. */
async function readMessages(inputs: Unread[], parts: TurnParts): Promise<(paused: Paused) => boolean> {
  const { session, inbox, reader, posts, signals } = parts;
  const last = inputs.findLast(isForPaused)?.id ?? 0;
  const messages = inputs.flatMap((input) => (input.kind === "message" && input.id <= last ? input : []));
  for (const input of messages) {
    if (input.pressed) {
      const { author, at, text } = input.message;
      session.append({ ...messageFrom(author, at), request: false, pressed: true, text });
      inbox.take(input.id);
    } else await reader.read([input], signals.stopSignal);
    const seq = session.offset + session.history.length - 1;
    for (const paused of pausedCalls(session).filter(({ key }) => input.answers?.includes(key)))
      keepPause(session, { ...paused, answers: [...(paused.answers ?? []), seq] });
  }

  const requests = messages.filter(({ request }) => request);
  // A question to several people is not ended by one of them.
  const byOwner = requests.some(({ message }) => !unlessOwner(session.authority, message.author));
  const isUnread = openStep(session.history)?.after.some(isRequest) ?? false;
  const ends = ({ endsOnRequest = false, ask }: Paused): boolean => endsOnRequest && (ask ? byOwner : isUnread);
  if (requests.length && !pausedCalls(session).every(ends)) posts.say({ text: QUEUED });
  return ends;
}

function unanswered(paused: Paused, { session }: TurnParts): string[] {
  const answers = answersTo(paused, session);
  return (paused.ask?.people ?? []).filter((id) => !answers.some(({ by }) => by.id === id));
}

function remind(paused: Paused, parts: TurnParts): void {
  const { remindAt, ...ask } = paused.ask ?? {};
  if (remindAt === undefined || remindAt > Date.now()) return;
  keepPause(parts.session, { ...paused, ask });
  const notify = unanswered(paused, parts);
  if (!notify.length) return;
  parts.posts.say({
    text: `${notify.map(tagOf).join(" ")} A reminder: the question above is waiting for your answer.`,
    notify,
  });
}

/** Times that were stored while the clock ran ahead move back with it, so that no pause outlasts its length. */
function followClock({ session }: TurnParts): void {
  for (const paused of pausedCalls(session)) {
    const ahead = paused.at - Date.now();
    if (ahead <= SKEW_MS) continue;
    const back = (time: number | undefined): number | undefined => time && time - ahead;
    const { at, since, until, checkAt, ask } = paused;
    const times = { at: at - ahead, since: since - ahead, until: back(until), checkAt: back(checkAt) };
    keepPause(session, { ...paused, ...times, ask: ask && { ...ask, remindAt: back(ask.remindAt) } });
  }
}
