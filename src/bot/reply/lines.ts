// A line for each tool call: what was done, in plain words or with its exact arguments.
import type { Outcome } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import type { Titled } from "../../agent/titles.ts";
import type { ToolLines } from "../../config/settings.ts";
import { joined, type Language, type Phrase, phraseById, type Text } from "../../lib/language.ts";
import { clip, code, literal, oneLine } from "../../lib/text.ts";
import type { Plan } from "../../port/platform.ts";
import { LINE } from "./phrases.ts";

export interface Style {
  toolLines: ToolLines;
  language: Language;
}

export interface ShownCall extends Titled {
  call: Call;
  outcome: Outcome | "running";
  /** Why it failed, or how far it has come. */
  detail?: string;
  ms?: number;
}

export interface Line {
  markdown: string;
  /** The same line as a step of a plan. A line without `step` is shown as text. */
  step?: Plan["steps"][number];
  /** The line is posted even for a sub-task, whose other lines are hidden. */
  urgent?: true;
}

/** Formats text that a tool's server or the model wrote. */
interface Markup {
  title(text: string): string;
  value(text: string): string;
}

const SHORT = 100;
const SUBJECT_CHARS = 60;
/** From this many similar calls on, they share a line, which names at most this many subjects. */
const FOLD = 3;
const MARKS = { running: "⋯", ok: "✓", failed: "✗", unknown: "⚠", denied: "○", "not-run": "○", stopped: "○" };

/** A title is a server's text, so it must not become a link or a tag. */
const inertTitle = (title: string): string => (/[<@]|:\/\/|\w\.\w/.test(title) ? code(title) : literal(title));

const MARKDOWN: Markup = { title: inertTitle, value: code };
const PLAIN: Markup = { title: oneLine, value: oneLine };

/** Clips text to one line, without bidirectional controls, which could reverse the rest of the line. */
const short = (text: string, chars: number): string =>
  oneLine(clip(text.trim(), chars).replace(/\p{Bidi_Control}/gu, ""));

function subjectOf({ call, mainArgument }: ShownCall): string[] {
  const values = [mainArgument && call.args[mainArgument]].flat().slice(0, FOLD + 1);
  return values.flatMap((value) => (/string|number/.test(typeof value) && short(String(value), SUBJECT_CHARS)) || []);
}

export const titleOf = ({ title = "", phrase = "" }: Titled, markup = MARKDOWN): Text =>
  phraseById(phrase) ?? markup.title(title);

/** Describes one call, or several similar calls, in plain words. */
function describe(calls: ShownCall[], first: ShownCall, markup: Markup): Phrase {
  const { call, phrase, mainArgument, outcome, detail } = first;
  const subjects = [...new Set(calls.flatMap(subjectOf))];
  const subject = [...subjects.slice(0, FOLD).map(markup.value), ...(subjects.length > FOLD ? ["…"] : [])].join(", ");
  // A call has no title if the agent has no such tool, or if an older release stored it.
  const title = titleOf(first, markup) || markup.value(short(call.name, SHORT) || "?");
  const done = outcome === "ok" && phrase && (subject || !mainArgument) && phraseById(`${phrase}Done`, { subject });
  const state = outcome === "running" ? detail && markup.value(short(detail, SHORT)) : stateOf(outcome, detail, markup);
  const times = calls.length > 1 && LINE.times({ count: calls.length });
  return joined([done || (subject ? LINE.subject({ title, subject }) : title), times, state], " · ");
}

function stateOf(outcome: Outcome, detail = "", markup: Markup): Phrase | undefined {
  if (outcome === "ok") return undefined;
  const reason = outcome === "failed" && short(detail, SHORT);
  return reason ? LINE.failedWith({ reason: markup.value(reason) }) : LINE[outcome]();
}

function briefLine(calls: ShownCall[], first: ShownCall, language: Language): Line {
  const { outcome } = first;
  const markdown = `- ${MARKS[outcome]} ${language.say(describe(calls, first, MARKDOWN))}`;
  if (outcome === "unknown") return { markdown, urgent: true };
  const status = outcome === "ok" ? "done" : outcome === "running" ? "running" : "failed";
  return { markdown, step: { title: language.say(describe(calls, first, PLAIN)), status } };
}

function fullLine({ call, outcome, detail, ms = 0 }: ShownCall, language: Language): Line {
  const args = Object.keys(call.args).length ? ` ${code(clip(JSON.stringify(call.args), 10 * SHORT))}` : "";
  const duration = ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
  const running = (): Text => (detail ? code(short(detail, SHORT)) : LINE.running());
  const state = outcome === "running" ? running() : (stateOf(outcome, detail, MARKDOWN) ?? duration);
  const markdown = `- ${MARKS[outcome]} ${code(clip(call.name, SHORT) || "?")}${args} · ${language.say(state)}`;
  return { markdown, ...(outcome === "unknown" && { urgent: true }) };
}

/** The lines of calls that have no prose between them. An unknown outcome has its own line, whatever the style. */
export function linesOf(calls: ShownCall[], { toolLines, language }: Style): Line[] {
  if (toolLines === "full") return calls.map((call) => fullLine(call, language));
  const shown = calls.filter(({ outcome, quiet }) => outcome === "unknown" || (toolLines === "brief" && !quiet));
  const alike = new Map<string, ShownCall[]>();
  const groups = shown.map((one, n) => {
    const key = JSON.stringify([one.call.name, one.outcome, one.outcome === "unknown" ? n : one.detail]);
    const group = alike.get(key) ?? [];
    alike.set(key, group);
    group.push(one);
    return { one, group };
  });
  // A shared line takes the position of its last call, so that a successful retry still follows its failure.
  return groups.flatMap(({ one, group }) => {
    if (group.length < FOLD) return briefLine([one], one, language);
    return one === group.at(-1) ? briefLine(group, one, language) : [];
  });
}
