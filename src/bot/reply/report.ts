// What the agent said and did, as a post: its text, and the lines of its tool calls.
import { isExitCall } from "../../agent/exits.ts";
import { type Entry, openStep, pendingCalls, type Step, startOf } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import { joined, type Language, type Phrase } from "../../lib/language.ts";
import { clip, literal, oneLine } from "../../lib/text.ts";
import type { Plan, Post } from "../../port/platform.ts";
import { type Line, linesOf, type ShownCall, type Style } from "./lines.ts";
import { LINE, REPLY } from "./phrases.ts";
import { closeFences } from "./split.ts";

export interface Block extends Line {
  type: "prose" | "call";
}

const DELAY_CHARS = 200;

export const prose = (markdown: string): Block => ({ type: "prose", markdown });

export function delayLine(why: string): Block {
  const title = oneLine(clip(why, DELAY_CHARS));
  return { type: "call", markdown: `- ⋯ ${literal(title)}`, step: { title, status: "running" } };
}

/** Consecutive calls form one list. Every other block is a paragraph. */
export function render(blocks: Block[]): string {
  const shown = blocks.filter(({ markdown }) => markdown.trim());
  const gapBefore = (n: number): string => (shown[n]?.type === "call" && shown[n - 1]?.type === "call" ? "\n" : "\n\n");
  return shown.map(({ markdown }, n) => (n ? gapBefore(n) : "") + markdown).join("");
}

/** A plan may be shown collapsed, so its title says what is running or was done last, and how many steps failed. */
function titleOf(steps: Plan["steps"]): Phrase {
  const current = steps.findLast(({ status }) => status === "running") ?? steps.at(-1);
  const others = steps.filter((step) => step !== current);
  const failed = others.filter(({ status }) => status === "failed").length;
  return joined(
    [
      current?.title,
      others.length > 0 && LINE.otherSteps({ count: others.length }),
      failed > 0 && LINE.unfinished({ count: failed }),
    ],
    " · ",
  );
}

export function postOf(blocks: Block[], language: Language): Pick<Post, "text" | "plan"> {
  const text = render(blocks);
  const planned = blocks.slice(0, blocks.findLastIndex(({ type }) => type === "call") + 1);
  const steps = planned.flatMap(({ step }) => step ?? []);
  if (!steps.length) return { text };
  const lead = render(planned.filter(({ step }) => !step));
  return { text, plan: { title: language.say(titleOf(steps)), steps, lead, end: render(planned).length } };
}

const titlesIn = ({ titles = {} }: Step["reply"], { name }: Call) => (Object.hasOwn(titles, name) ? titles[name] : {});

/** What the model said and the lines of its settled calls, from an index of the history on. */
export function reportOf(history: readonly Entry[], from: number, style: Style): Block[] {
  const blocks: Block[] = [];
  const calls: ShownCall[] = [];
  function say(markdown: string): void {
    if (markdown.trim()) blocks.push(...callBlocks(calls.splice(0), style), prose(markdown));
  }
  let reply: Step["reply"] | undefined;
  for (const [index, entry] of history.entries()) {
    if (entry.kind === "reply") reply = entry;
    if (index < from) continue;
    if (entry.kind === "reply" && !entry.aside) {
      say(closeFences(entry.text));
      if (entry.truncated && !entry.calls.length) say(`_${style.language.say(REPLY.cutShort())}_`);
    }
    if (entry.kind === "warning") say(`⚠ ${entry.shown ?? entry.text}`);
    if (entry.kind !== "result" || !reply) continue;
    const { callId, outcome, text, ms } = entry;
    const call = reply.calls.find(({ id }) => id === callId);
    if (!call || isExitCall(call)) continue;
    calls.push({ ...titlesIn(reply, call), call, outcome, ms, detail: outcome === "failed" ? text : undefined });
  }
  return [...blocks, ...callBlocks(calls, style)];
}

/** The lines of the calls that are running, with their progress by call id. */
export function runningCalls(history: readonly Entry[], progress: ReadonlyMap<string, string>, style: Style): Block[] {
  const step = openStep(history);
  if (!step) return [];
  const running = pendingCalls(step)
    .filter((call) => startOf(step, call))
    .map(
      (call): ShownCall => ({ ...titlesIn(step.reply, call), call, outcome: "running", detail: progress.get(call.id) }),
    );
  return callBlocks(running, style);
}

const callBlocks = (calls: ShownCall[], style: Style): Block[] =>
  linesOf(calls, style).map((line) => ({ type: "call", ...line }));
