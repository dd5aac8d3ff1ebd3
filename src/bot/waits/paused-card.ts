// The cards of paused calls. A call that asks people has its own card, and all other calls share one card.

import { openStep, resultOf } from "../../agent/history.ts";
import { answersTo, type Paused, pausedCalls, resumeKeyOf } from "../../agent/paused.ts";
import type { Session } from "../../agent/session.ts";
import { joined, mapText, type Phrase, sentences, type Text } from "../../lib/language.ts";
import { COMMON } from "../../lib/phrases.ts";
import { clip, literal } from "../../lib/text.ts";
import { earliest, shownTime } from "../../lib/time.ts";
import { STOP } from "../../port/platform.ts";
import type { PausedAnswer, PausedWait } from "../../store/shapes/wait.ts";
import { closeFences } from "../reply/split.ts";
import { tagOf } from "../reply/tags.ts";
import type { Card, Choice, WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";
import { labelOptions } from "./question.ts";

/** The shared card is edited, so all its labels must fit one message on every platform. */
const LABEL_CHARS = { one: 300, all: 1000 };
const MOST_LINES = 12;
type Lines = NonNullable<PausedWait["lines"]>;

const STOP_CHOICE: Choice = { choice: STOP, label: COMMON.stop() };

/** `earlier` has the lines of the open shared card, so that calls which have ended stay listed. */
export function pausedCards(session: Session, earlier: PausedWait["lines"] = []): Card<PausedWait>[] {
  const all = pausedCalls(session);
  const plain = all.filter(({ ask }) => !ask);
  const asking = all.filter(({ ask }) => ask).map((paused) => askCard(paused, session));
  return plain.length ? [...asking, sharedCard(plain, earlier, session)] : asking;
}

const timeFor = ({ scope }: Session, at: number): Phrase => mapText(shownTime(at, scope.person.timezone), literal);

function sharedCard(open: Paused[], earlier: Lines, session: Session): Card<PausedWait> {
  const byKey = new Map(earlier.map(({ key, shown }) => [key, shown]));
  const count = new Set([...byKey.keys(), ...open.map(({ key }) => key)]).size;
  const chars = Math.min(LABEL_CHARS.one, Math.floor(LABEL_CHARS.all / Math.min(count, MOST_LINES)));
  for (const { key, label } of open) byKey.set(key, clip(literal(label), chars));
  const lines = [...byKey].map(([key, shown]) => ({ key, shown }));

  const until = earliest(...open.map((paused) => paused.until));
  const limit = until !== undefined && (count > 1 ? WAIT.nextEnds : WAIT.until)({ time: timeFor(session, until) });
  const subject = listLines("waitingFor", lines, session);
  const checks = open.some(({ checkAt }) => checkAt !== undefined);
  return {
    wait: { kind: "paused", lines },
    text: joined([subject, limit], "\n\n"),
    choices: [...(checks ? [{ choice: "check", label: WAIT.checkNow() }] : []), STOP_CHOICE],
  };
}

/** What the shared card says once all its calls have ended. */
export const endedText = (lines: Lines, session: Session): Phrase => listLines("waitedFor", lines, session);

function failedKeys(session: Session): string[] {
  const step = openStep(session.history);
  const failed = step?.reply.calls.filter((call) => resultOf(step, call)?.outcome !== "ok") ?? [];
  return failed.map(({ id }) => resumeKeyOf(session, id));
}

function listLines(lead: "waitingFor" | "waitedFor", lines: Lines, session: Session): Phrase {
  if (lines.length === 1) return WAIT[lead]({ what: lines[0]?.shown ?? "" });
  const hasEnded = (key: string): boolean => !pausedCalls(session).some((one) => one.key === key);
  const failed = failedKeys(session);
  const markOf = (key: string): string => (!hasEnded(key) ? "⋯" : failed.includes(key) ? "✗" : "✓");
  const listed: Text[] = lines.slice(0, MOST_LINES).map(({ key, shown }) => `- ${markOf(key)} ${shown}`);
  const more = lines.slice(MOST_LINES).map(({ key }) => hasEnded(key));
  if (more.length)
    listed.push(joined(["-", WAIT.moreWaits({ count: more.length, ended: more.filter(Boolean).length })]));
  return joined([WAIT[`${lead}List`](), ...listed], "\n");
}

function askCard(paused: Paused, session: Session): Card<PausedWait> {
  const { key, label, until, ask: { people, options = [] } = {} } = paused;
  const answered = new Set(answersTo(paused, session).map(({ by }) => by.id)).size;
  const { labels, list } = labelOptions(options);
  const how = options.length ? "pressOrReply" : "reply";
  const count = people
    ? WAIT.answeredOf({ count: answered, all: people.length })
    : WAIT.answeredCount({ count: answered });
  const text = [
    people?.map(tagOf).join(" "),
    closeFences(label),
    list,
    sentences(until === undefined ? WAIT[how]() : WAIT[`${how}By`]({ time: timeFor(session, until) }), count),
  ];
  return {
    wait: { kind: "paused", ask: { key, people, options } },
    text: joined(text, "\n\n"),
    notify: people,
    // No Stop button: someone who only meant to decline would end the question for everyone.
    choices: labels.map((label, n) => ({ choice: String(n), label })),
  };
}

/** A press does not settle this wait. It becomes an input, on which `paused-calls.ts` acts. */
export const paused: WaitKind<PausedWait, PausedAnswer> = {
  waitsFor: WAIT.resultAwaited(),
  objection: ({ ask }, _choice, { id }) => (!ask?.people || ask.people.includes(id) ? undefined : WAIT.notAsked()),
  async press({ ask }, choice, by) {
    if (!ask) return { input: { kind: "check", by }, note: WAIT.checking() };
    const option = ask.options[Number(choice)];
    if (!option) return {};
    return { input: { kind: "vote", key: ask.key, option, by }, note: WAIT.yourAnswer({ option: literal(option) }) };
  },
  resolve: () => ({ footer: WAIT.finished() }),
};
