// What the agent said and did, as Markdown: its text, and a line for each tool call.
import { isExitCall } from "../../agent/exits.ts";
import { type Entry, openStep, pendingCalls, type ResultEntry, startOf } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import { clip, code, literal } from "../../lib/text.ts";
import { closeFences } from "./split.ts";

export interface Block {
  type: "prose" | "call";
  markdown: string;
  /** People must see it, even if it is a sub-task's. */
  urgent?: true;
}

const SHORT = 100;
const CUT_SHORT = "_The model reached its output limit. Ask it to go on._";

const duration = (ms = 0): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

function line(mark: string, call: Call, outcome: string): Block {
  const args = Object.keys(call.args).length ? ` ${code(clip(JSON.stringify(call.args), SHORT))}` : "";
  return { type: "call", markdown: `- ${mark} ${code(clip(call.name, SHORT) || "?")}${args} · ${outcome}` };
}

function resultLine(call: Call, { outcome, ms, text }: ResultEntry): Block {
  switch (outcome) {
    case "ok":
      return line("✓", call, duration(ms));
    case "failed":
      return line("✗", call, `failed: ${code(clip(text, SHORT).trim() || "no reason given")}`);
    case "unknown":
      return { ...line("⚠", call, "**interrupted, outcome unknown:** it may have taken effect"), urgent: true };
    default:
      return line("○", call, outcome === "not-run" ? "not run" : outcome);
  }
}

export const prose = (markdown: string): Block => ({ type: "prose", markdown });

export const delayLine = (why: string): Block => ({ type: "call", markdown: `- ⋯ ${literal(clip(why, 2 * SHORT))}` });

/** Calls in a row form one list. All else is a paragraph. */
export function render(blocks: Block[]): string {
  const shown = blocks.filter(({ markdown }) => markdown.trim());
  const gapBefore = (n: number): string => (shown[n]?.type === "call" && shown[n - 1]?.type === "call" ? "\n" : "\n\n");
  return shown.map(({ markdown }, n) => (n ? gapBefore(n) : "") + markdown).join("");
}

/** What the model said and a line for each settled call, from an index of the history on. */
export function reportOf(history: readonly Entry[], from: number): Block[] {
  const blocks: Block[] = [];
  let calls: Call[] = [];
  for (const [index, entry] of history.entries()) {
    if (entry.kind === "reply") calls = entry.calls;
    if (index < from) continue;
    if (entry.kind === "reply" && !entry.aside) {
      blocks.push(prose(closeFences(entry.text)));
      if (entry.truncated && !calls.length) blocks.push(prose(CUT_SHORT));
    }
    if (entry.kind === "warning") blocks.push(prose(`⚠ ${entry.text}`));
    if (entry.kind !== "result") continue;
    const call = calls.find(({ id }) => id === entry.callId);
    if (call && !isExitCall(call)) blocks.push(resultLine(call, entry));
  }
  return blocks;
}

/** A line for each call that is running, with its progress by call id. */
export function runningCalls(history: readonly Entry[], progress: ReadonlyMap<string, string>): Block[] {
  const step = openStep(history);
  if (!step) return [];
  return pendingCalls(step)
    .filter((call) => startOf(step, call))
    .map((call) => line("⋯", call, progress.has(call.id) ? code(clip(progress.get(call.id) ?? "", SHORT)) : "running"));
}
