// A model that gets the same result for the same call is warned, and then has to answer from what it has.

import { ThreadlingError } from "../lib/errors.ts";
import { sentences } from "../lib/language.ts";
import { clip, code } from "../lib/text.ts";
import { exitOf, isExitCall } from "./exits.ts";
import { type Entry, isRequest, openStep, type ResultEntry, resultOf, type Step, startOf, stepsOf } from "./history.ts";
import { isObject } from "./json.ts";
import type { Call } from "./model.ts";
import { RUN } from "./run-phrases.ts";
import { isPrivate } from "./sources.ts";

/**
 * How often a call may give the same result: in steps that have only repeats, and in steps that also have new calls.
 */
const MOST_TIMES = { alone: 3, besideOthers: 4 };
const SHOWN_CHARS = 300;

const ANSWER_NOW: Entry = {
  kind: "notice",
  circle: "ended",
  text: "No more calls are possible. Answer now from the results above. If something failed or was not found, say so.",
};

const sorted = (_key: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** Equal calls get equal keys, whatever the order of their arguments. */
const keyOf = ({ name, args }: Call): string => JSON.stringify([name, args], sorted);

/** The entries since the last request, or since a run last ended. */
const sinceLastRequest = (history: readonly Entry[]): Entry[] =>
  history.slice(history.findLastIndex((entry) => isRequest(entry) || entry.kind === "ended") + 1);

const wrote = (step: Step, call: Call, { outcome, unchanged }: ResultEntry): boolean =>
  startOf(step, call)?.readOnly === false && (outcome === "ok" || outcome === "unknown") && !unchanged;

/** How often a call has had its newest result since anything last changed. */
interface Tally {
  times: number;
  step: Step;
  result: ResultEntry;
  /** The previous result is set aside, so the model may have had a reason to read it again. */
  reread: boolean;
}

/** The tallies of each step's calls. A write, a wait or a changed result resets all counts. */
function talliesOf(steps: Step[], setAside: ReadonlySet<Entry>): Tally[][] {
  const counted = new Map<string, Tally>();
  const resultsOf = new Map<string, Set<string>>();
  return steps.map((step) =>
    step.reply.calls.flatMap((call) => {
      const result = resultOf(step, call);
      if (!result) return [];
      const key = keyOf(call);
      const known = resultsOf.get(key) ?? new Set();
      const gave = contentOf(result);
      const waited = result.outcome === "ok" && startOf(step, call)?.pauses && result.unchanged;
      if (waited || (!known.has(gave) && (known.size || wrote(step, call, result)))) counted.clear();
      resultsOf.set(key, known.add(gave));

      const last = counted.get(key);
      const same = last && contentOf(last.result) === gave ? last : undefined;
      if (same?.step === step) return same;
      const reread = same !== undefined && setAside.has(same.result);
      const tally = { times: (same?.times ?? 0) + 1, step, result, reread };
      counted.set(key, tally);
      return tally;
    }),
  );
}

/** Pictures are compared by their sizes. */
const contentOf = ({ outcome, digest, text, images = [] }: ResultEntry): string =>
  [outcome, digest ?? text, ...images.map(({ bytes }) => bytes)].join("\n");

const isRepeat = ({ times, reread }: Tally): boolean => times > (reread ? 2 : 1);
const bringsNothing = (tallies: Tally[] = []): boolean => tallies.length > 0 && tallies.every(isRepeat);
const isAboutCircle = (entry: Entry): boolean => entry.kind === "notice" && entry.circle !== undefined;

/** The notice to append if the newest step repeats a call. The list has at most one entry. */
export function repeatNotice(history: readonly Entry[], setAside: ReadonlySet<Entry>): Entry[] {
  const stretch = sinceLastRequest(history);
  const steps = stepsOf(stretch);
  if (steps.length < 2 || steps.at(-1)?.after.some(isAboutCircle)) return [];
  const [before, newest = []] = talliesOf(steps, setAside).slice(-2);
  const repeats = newest.filter(isRepeat);
  if (!repeats.length) return [];

  const times = Math.max(...repeats.map((tally) => tally.times));
  const isLooping = bringsNothing(newest)
    ? bringsNothing(before) || times >= MOST_TIMES.alone
    : times >= MOST_TIMES.besideOthers;
  if (isLooping && stretch.some(isAboutCircle)) return [ANSWER_NOW];
  const text = "You repeated a call, and got the same result. Do not make it again. Answer now, or try another way.";
  return [{ kind: "notice", circle: "warned", text }];
}

/** Whether the model kept repeating itself, and may call no more tools until the next request. */
export const mustAnswer = (history: readonly Entry[]): boolean =>
  sinceLastRequest(history).some((entry) => entry.kind === "notice" && entry.circle === "ended");

/** Ends a run whose model had to answer, and did not. People then get the last result in its place. */
export function throwIfStuck(history: readonly Entry[]): void {
  const step = openStep(history);
  if (!step || !mustAnswer(history.slice(0, history.indexOf(step.reply))) || step.after.some(isRequest)) return;
  const { calls, text, truncated } = step.reply;
  const endsRun = (call: Call): boolean => isExitCall(call) && (resultOf(step, call)?.outcome ?? "ok") === "ok";
  if (calls.length ? calls.every(endsRun) : text.trim() || truncated) return;

  const last = history.findLast((entry) => entry.kind === "result");
  const shown = last && !isPrivate(last.sources) && RUN.lastResult({ result: code(clip(last.text, SHOWN_CHARS)) });
  const message = sentences(RUN.stuck(), shown);
  throw new ThreadlingError("stuck", message, RUN.whatInstead());
}

/** A task goes on after a question, and after an error that is retried. */
function endsTask(entry: Entry, index: number, history: readonly Entry[]): boolean {
  if (entry.kind !== "ended" || entry.error) return false;
  const next = history[index + 1];
  if (next?.kind === "notice" && next.nudge) return false;
  return exitOf(openStep(history.slice(0, index)))?.type !== "question";
}

/** How this task's last write with the same arguments ended, if it may have taken effect. */
export function earlierWrite(history: readonly Entry[], call: Call): ResultEntry["outcome"] | undefined {
  const key = keyOf(call);
  const outcomes = stepsOf(history.slice(history.findLastIndex(endsTask) + 1)).flatMap((step) =>
    step.reply.calls.flatMap((other) => {
      const result = other.name === call.name ? resultOf(step, other) : undefined;
      return result && wrote(step, other, result) && keyOf(other) === key ? result.outcome : [];
    }),
  );
  return outcomes.at(-1);
}
