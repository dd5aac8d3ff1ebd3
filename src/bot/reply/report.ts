import type { Entry, ResultEntry } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import { isExitCall } from "../../agent/steps.ts";
import { openStep, startOf, pendingCalls } from "../../agent/history.ts";
import { clip, code } from "../../util/text.ts";
import { closeFences } from "./split.ts";

const SHORT = 100;

const duration = (ms = 0): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

function line(mark: string, call: Call, outcome: string): string {
  const args = Object.keys(call.args).length ? ` ${code(clip(JSON.stringify(call.args), SHORT))}` : "";
  return `- ${mark} ${code(clip(call.name, SHORT) || "?")}${args} · ${outcome}`;
}

function resultLine(call: Call, { outcome, ms, text }: ResultEntry): string {
  switch (outcome) {
    case "ok":
      return line("✓", call, duration(ms));
    case "failed":
      return line("✗", call, `failed: ${code(clip(text, SHORT).trim() || "no reason given")}`);
    case "unknown":
      return line("⚠", call, "**interrupted, outcome unknown:** it may have taken effect");
    default:
      return line("○", call, outcome === "denied" ? "denied" : "not run");
  }
}

/** Text and tool lines, as paragraphs and lists. */
export const joinBlocks = (blocks: string[]): string =>
  blocks
    .filter((block) => block.trim())
    .map((block, n, all) => (n === 0 ? "" : isLine(block) && isLine(all[n - 1]) ? "\n" : "\n\n") + block)
    .join("");

const isLine = (block = ""): boolean => /^- [✓✗⚠○⋯] /.test(block);

/** What the model said and a line for each settled call, from an index of the history on. */
export function reportOf(history: readonly Entry[], from: number): string[] {
  const blocks: string[] = [];
  let calls: Call[] = [];
  for (const [index, entry] of history.entries()) {
    if (entry.kind === "reply") calls = entry.calls;
    if (index < from) continue;
    if (entry.kind === "reply" && !entry.aside) {
      blocks.push(closeFences(entry.text));
      if (entry.truncated && !calls.length) blocks.push("_The model reached its output limit. Ask it to go on._");
    }
    if (entry.kind !== "result") continue;
    const call = calls.find(({ id }) => id === entry.callId);
    if (call && !isExitCall(call)) blocks.push(resultLine(call, entry));
  }
  return blocks;
}

/** A line for each call that is running, with its progress by call id. */
export function runningLines(history: readonly Entry[], progress: ReadonlyMap<string, string>): string[] {
  const step = openStep(history);
  if (!step) return [];
  return pendingCalls(step)
    .filter((call) => startOf(step, call))
    .map((call) => line("⋯", call, progress.has(call.id) ? code(clip(progress.get(call.id) ?? "", SHORT)) : "running"));
}
