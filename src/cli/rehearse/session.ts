import type { Entry } from "../../agent/history.ts";
import { marksOf, type ToolRule } from "../../agent/rules.ts";
import type { Scope } from "../../agent/scope.ts";
import type { Session, SessionState } from "../../agent/session.ts";
import { isBuiltin } from "../../agent/toolbox.ts";
import { callsIn } from "./recording.ts";

const isFromOutside = (entry: Entry): boolean =>
  entry.kind === "message" && Boolean(entry.untrusted || entry.quotes || entry.files);

/** The store has only a thread's last state, so the one before a task is worked out from the entries before it. */
export function stateAfter(entries: Entry[], rules: readonly ToolRule[]): SessionState {
  const calls = callsIn(entries);
  const ran = [...calls, ...entries.filter((entry) => entry.kind === "inner")].flatMap(({ tool, args }) =>
    tool ? { id: tool, policy: "allow" as const, args } : [],
  );
  const named = (name: string): typeof calls => calls.filter((call) => call.name === name);
  return {
    steps: 0,
    tainted: entries.some(isFromOutside) || ran.some((tool) => !isBuiltin(tool)),
    private: calls.some(({ result }) => result?.private) || ran.some((tool) => marksOf(rules, tool, tool.args).private),
    opened: [...new Set(named("open_tools").map(({ args }) => String(args.group)))],
    loaded: [...new Set(named("find_tools").flatMap(({ result }) => result?.text.match(/^[\w-]+(?=: )/gm) ?? []))],
  };
}

/** A thread's conversation in memory. It reads the thread's kept texts, and saves nothing. */
export class RehearsalSession implements Session {
  readonly history: Entry[];
  readonly state: SessionState;
  /** All that was appended, also what a summary has replaced since. */
  readonly added: Entry[] = [];
  readonly #scope: Scope;
  readonly #readStored: Session["readText"];
  readonly #texts = new Map<string, string>();

  constructor(scope: Scope, history: Entry[], state: SessionState, readStored: Session["readText"]) {
    this.history = history;
    this.state = state;
    this.#scope = scope;
    this.#readStored = readStored;
  }

  get scope(): Scope {
    return { ...this.#scope, tainted: this.state.tainted ?? false };
  }

  append(...entries: Entry[]): void {
    this.history.push(...entries);
    this.added.push(...entries);
    this.state.tainted ||= entries.some(isFromOutside);
  }

  async save(): Promise<void> {}

  forget(entries: number): void {
    this.history.splice(0, entries);
  }

  keepText(id: string, text: string): void {
    this.#texts.set(id, text);
  }

  async readText(id: string, from?: number, to?: number): ReturnType<Session["readText"]> {
    const text = this.#texts.get(id);
    return text === undefined ? this.#readStored(id, from, to) : { text: text.slice(from, to), length: text.length };
  }
}
