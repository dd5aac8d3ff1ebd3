// A rehearsal's findings, for a terminal.
import { diffArrays } from "diff";
import { shownCost } from "../../lib/money.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { type Spend, totalOf } from "../../store/usage.ts";
import type { Comparison, ShownCall } from "./compare.ts";
import type { Fate } from "./recording.ts";
import type { Stop } from "./replay.ts";

const SHORT = { request: 200, call: 300, answer: 2000 };
const INDENT = " ".repeat(11);

const NOW: Record<Fate, string> = {
  allow: "would now run unasked",
  ask: "would now ask",
  deny: "would now be denied",
  missing: "would find no such tool",
};

const STOPS: Record<Stop, string> = {
  unrecorded: "at a call that has no result on record",
  "record-ends": "where the record ends: the stored task was stopped, failed or still waited",
  "step-limit": "at the step limit",
};

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Whether a call that ran would now need approval or be refused. A call that now runs unasked breaks no task. */
const isHeldUp = ({ before, after }: Comparison["policies"][number]): boolean =>
  (before === "allow" || before === "ask") && after !== "allow";

export const differs = ({ same, policies }: Comparison): boolean => !same || policies.some(isHeldUp);

export const verdictOf = (one: Comparison): string =>
  one.error ? "failed" : !one.same ? "different calls" : differs(one) ? "same calls, other rules" : "same";

const callText = ({ name, args }: ShownCall): string => `${name} ${JSON.stringify(args)}`;
const spendText = (spend: Spend): string => `${shownCost(spend)} (${counted(spend.tokens, "token")})`;

/** Every further line is indented, so that no text can pass for a heading. */
const row = (label: string, lines: string[]): string[] =>
  lines.length ? [`  ${label.padEnd(INDENT.length - 2)}${lines.join("\n").replace(/\r?\n/g, `\n${INDENT}`)}`] : [];

export function taskText(one: Comparison, progress: string): string {
  const { before, after, policies, stopped, error } = one;
  const calls = diffArrays(before.calls.map(callText), after.calls.map(callText)).flatMap(({ added, removed, value }) =>
    value.map((call) => `${added ? "+" : removed ? "-" : " "} ${clip(call, SHORT.call)}`),
  );
  return [
    `${progress} ${verdictOf(one)}  ${one.thread}  ${one.time.slice(0, 16).replace("T", " ")} UTC`,
    ...row("Request", [clip(oneLine(one.request), SHORT.request)]),
    ...row("Calls", calls.length ? calls : ["(none)"]),
    ...row(
      "Rules",
      policies.map((call) => `${NOW[call.after]}: ${clip(callText(call), SHORT.call)}`),
    ),
    ...row("Ended", [error ?? (stopped && STOPS[stopped]) ?? []].flat()),
    ...row("Before", [clip(before.answer, SHORT.answer) || "(no answer)"]),
    ...row("After", [clip(after.answer, SHORT.answer) || "(no answer)"]),
    ...row("Cost", [`${spendText(before)} before, ${spendText(after)} after`]),
    "",
  ].join("\n");
}

export function summaryText(all: Comparison[]): string {
  const verdicts = all.map(verdictOf);
  const tally = [...new Set(verdicts)].map(
    (verdict) => `${verdicts.filter((one) => one === verdict).length} ${verdict}`,
  );
  const calls = (Object.keys(NOW) as Fate[]).flatMap((fate) => {
    const { length } = all.flatMap(({ policies }) => policies).filter(({ after }) => after === fate);
    return length ? `${counted(length, "call")} ${NOW[fate]}.` : [];
  });
  const costs = (some: Comparison[]): string =>
    `${spendText(totalOf(some.map(({ before }) => before)))} before, ${spendText(totalOf(some.map(({ after }) => after)))} after`;
  // A task that ended early looks cheaper than it would be.
  const whole = all.filter(({ stopped, error }) => !stopped && !error);
  return [
    `${counted(all.length, "task")}: ${tally.join("; ")}.`,
    ...calls,
    `Cost: ${costs(all)}.`,
    ...(whole.length && whole.length < all.length
      ? [`Of the ${whole.length} that ran to the end: ${costs(whole)}.`]
      : []),
  ].join("\n");
}
