import type { Entry } from "../../agent/history.ts";
import { MemorySession } from "../../agent/memory-session.ts";
import type { Gate } from "../../agent/permission.ts";
import { marksOf, type ToolRule } from "../../agent/rules.ts";
import type { Scope } from "../../agent/scope.ts";
import type { Session, SessionState } from "../../agent/session.ts";
import { hold, holdEntry } from "../../agent/sources.ts";
import { isBuiltin } from "../../agent/tool.ts";
import { callsIn } from "./recording.ts";

/** The store has only a thread's last state, so the one before a task is worked out from the entries before it. */
export function stateAfter(entries: Entry[], rules: readonly ToolRule[]): SessionState {
  const calls = callsIn(entries);
  const ran = [...calls, ...entries.filter((entry) => entry.kind === "inner")].flatMap(({ tool, args }) =>
    tool ? { id: tool, policy: "allow" as const, args } : [],
  );
  const opened = calls.filter(({ name }) => name === "open_tools").map(({ args }) => String(args.group));
  const state: SessionState = { steps: 0, opened: [...new Set(opened)] };
  // Today's rules may mark more than those under which the calls ran.
  if (ran.some((tool) => !isBuiltin(tool))) hold(state, [{ outside: true }]);
  if (ran.some((tool) => marksOf(rules, tool, tool.args).private)) hold(state, [{ private: true }]);
  for (const entry of entries) holdEntry(state, entry);
  return state;
}

/** A thread's conversation in memory. It reads the thread's kept texts, and saves nothing. */
export class RehearsalSession extends MemorySession {
  /** All that was appended, also what a summary has replaced since. */
  readonly added: Entry[] = [];
  /** No tool runs, so nobody has to be asked. What people decided is in the recorded results. */
  readonly gate: Gate = () => "run";
  mayStaySilent?: Session["mayStaySilent"];
  readonly #readStored: Session["readText"];

  constructor(scope: Scope, history: Entry[], state: SessionState, readStored: Session["readText"]) {
    super(scope);
    for (const entry of history) this.history.push(entry);
    Object.assign(this.state, state);
    this.#readStored = readStored;
  }

  override append(...entries: Entry[]): void {
    super.append(...entries);
    this.added.push(...entries);
  }

  override async readText(id: string, from?: number, to?: number): ReturnType<Session["readText"]> {
    return (await super.readText(id, from, to)) ?? this.#readStored(id, from, to);
  }
}
