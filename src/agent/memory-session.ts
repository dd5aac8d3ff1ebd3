// The library's session: in memory, and saved as JSON. What a release wrote must open in every later one.

import { z } from "zod";
import { ThreadlingError } from "../lib/errors.ts";
import { ENGLISH } from "../lib/language.ts";
import { type Conversation, viewConversation } from "./conversation.ts";
import { idOfResult, readResult } from "./excerpts.ts";
import { type Entry, openStep, pendingCalls, stepsOf } from "./history.ts";
import { HistoryUpgrade, type OldEntry, upgradeState } from "./history-upgrade.ts";
import type { JsonObject, Usage } from "./model.ts";
import type { WantedOutput } from "./output.ts";
import type { Scope } from "./scope.ts";
import type { Session, SessionState } from "./session.ts";
import { holdEntry, isTainted } from "./sources.ts";
import { assertMayStart, openSubtask, type Subtask } from "./subtask.ts";

/** What an `Agent` waits for. `tool` is the name that rules use, such as `local/deploy`. */
export type Wait =
  | { type: "question"; question: string; options: string[] }
  | { type: "approval"; id: string; tool: string; args: JsonObject }
  | { type: "limit" }
  /** Calls that have paused. `key` is each one's `resumeKey`. */
  | { type: "paused"; calls: { key: string; label: string; until?: number }[] };

/** Everything in a session other than its entries. */
interface Header {
  kind: "session";
  format: number;
  state: SessionState;
  /** The usage of the current task. */
  usage: Usage;
  wait?: Wait;
  output?: WantedOutput;
  /** How many entries summaries have replaced. */
  offset?: number;
  texts: Record<string, string>;
  /** The sub-tasks that have not ended. */
  subtasks?: { callId: string; history: History }[];
}

export interface MemorySubtask {
  callId: string;
  session: MemorySession;
}

/** A conversation as plain JSON: a header, and then its entries, oldest first. */
export type History = (Header | Entry)[];

const FORMAT = 2;

const text = z.string();
const args = z.record(text, z.unknown());
const usage = z.object({ input: z.number(), output: z.number() });
const shape = <K extends string>(kind: K, fields: z.ZodRawShape = {}) => z.object({ kind: z.literal(kind), ...fields });
const message = shape("message", { author: z.object({ name: text }), request: z.boolean(), text });
const wait = z.discriminatedUnion("type", [
  z.object({ type: z.literal("question"), question: text, options: z.array(text) }),
  z.object({ type: z.literal("approval"), id: text, tool: text, args }),
  z.object({ type: z.literal("limit") }),
  z.object({ type: z.literal("paused"), calls: z.array(z.object({ key: text, label: text })) }),
]);

/** Checks only the fields that the loop relies on. Other fields pass unchanged. */
const historySchema = z.array(
  z.discriminatedUnion("kind", [
    shape("session", {
      state: z.object({ steps: z.number() }),
      usage,
      wait: wait.optional(),
      output: z.object({ schema: args, returned: z.number() }).optional(),
      offset: z.number().optional(),
      texts: args,
      subtasks: z.array(z.object({ callId: text, history: z.array(args) })).optional(),
    }),
    message,
    shape("reply", { text, calls: z.array(z.object({ id: text, name: text, args })), usage }),
    shape("result", { callId: text, outcome: text, text }),
    shape("summary", { text, requests: z.array(message) }),
    shape("notice", { text }),
    shape("warning", { text }),
    shape("decision", { callId: text, by: z.object({ name: text }), approved: z.boolean() }),
    shape("started", { callId: text, readOnly: z.boolean() }),
    shape("unsent", { callId: text }),
    shape("inner", { callId: text }),
    shape("ended"),
  ]),
);

const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));

function check(history: History): void {
  const refuse = (why: string, remedy = "Pass what `agent.history` gave, parsed if it was saved as text."): never => {
    throw new ThreadlingError("options", `The history cannot be read: ${why}.`, remedy);
  };
  if (history[0]?.kind === "session" && history[0].format > FORMAT) {
    refuse("a newer Threadling wrote it", "Upgrade Threadling.");
  }
  const [issue] = historySchema.safeParse(history).error?.issues ?? [];
  if (issue) refuse(`${issue.message}, at ${["history", ...issue.path].join(".")}`);
  const entries = history.filter((entry) => entry.kind !== "session");
  const closed = stepsOf(entries).slice(0, openStep(entries) ? -1 : undefined);
  if (closed.some((step) => pendingCalls(step).length)) refuse("a tool call in it has lost its result");
}

function upgradeFormat1(entries: Entry[]): Entry[] {
  const history = new HistoryUpgrade({ truncated: entries.some(({ kind }) => kind === "summary") });
  return entries.map((entry) => history.upgrade(entry as OldEntry) as Entry);
}

export class MemorySession implements Session {
  readonly language = ENGLISH;
  readonly history: Entry[];
  readonly state: SessionState;
  usage: Usage;
  wait?: Wait;
  output?: WantedOutput;
  offset: number;
  subtasks: MemorySubtask[];
  #parent?: MemorySession;
  readonly #scope: Omit<Scope, "tainted">;
  readonly #texts: Map<string, string>;

  constructor(scope: Omit<Scope, "tainted">, saved: History = []) {
    check(saved ?? {});
    const own = copy(saved);
    const header = own.find((entry) => entry.kind === "session");
    const entries = own.filter((entry) => entry.kind !== "session");
    this.history = header?.format === FORMAT ? entries : upgradeFormat1(entries);
    const state = header?.state ?? { steps: 0 };
    this.state = header && header.format !== FORMAT ? (upgradeState(state) as SessionState) : state;
    this.usage = header?.usage ?? { input: 0, output: 0 };
    this.wait = header?.wait;
    this.output = header?.output;
    this.offset = header?.offset ?? 0;
    this.#scope = scope;
    this.#texts = new Map(Object.entries(header?.texts ?? {}));
    this.subtasks = (header?.subtasks ?? []).map(({ callId, history }) => this.#openSubtask(callId, history));
  }

  /** The session whose wait the caller sees: that of the first sub-task, or else this session. */
  get waiting(): MemorySession {
    return this.subtasks[0]?.session ?? this;
  }

  startSubtask({ callId }: { callId: string }, given: Subtask): void {
    if (this.subtasks.some((open) => open.callId === callId)) return;
    assertMayStart(this, given, this.subtasks.length, []);
    const { state, entry } = openSubtask(this, given.prompt);
    const header: Header = { kind: "session", format: FORMAT, state, usage: { input: 0, output: 0 }, texts: {} };
    this.subtasks = [...this.subtasks, this.#openSubtask(callId, [header, entry])];
  }

  #openSubtask(callId: string, history: History): MemorySubtask {
    const { thread } = this.#scope;
    const session = new MemorySession({ ...this.#scope, thread: `${thread}+${callId}`, parent: thread }, history);
    session.#parent = this;
    return { callId, session };
  }

  async loadParentConversation(): Promise<Conversation> {
    return this.#parent ? viewConversation(this.#parent) : [];
  }

  get scope(): Scope {
    return { ...this.#scope, tainted: isTainted(this.state.sources) };
  }

  append(...entries: Entry[]): void {
    this.history.push(...entries);
    for (const entry of entries) {
      holdEntry(this.state, entry, this.#scope.thread);
      if (entry.kind === "result") this.subtasks = this.subtasks.filter(({ callId }) => callId !== entry.callId);
    }
  }

  async save(): Promise<void> {}

  async saveSoon(): Promise<void> {}

  forget(entries: number): void {
    for (const entry of this.history.splice(0, entries)) {
      if (entry.kind === "result" && !entry.kept) this.#texts.set(idOfResult(entry, this.offset), entry.text);
      this.offset++;
    }
    // The model may have copied an id into its summary, where no field records it.
    const rest = JSON.stringify(this.history);
    for (const id of this.#texts.keys()) if (!rest.includes(id)) this.#texts.delete(id);
  }

  keepText(id: string, ...pieces: string[]): void {
    this.#texts.set(id, pieces.join(""));
  }

  async readText(id: string, from?: number, to?: number): ReturnType<Session["readText"]> {
    const whole = this.#texts.get(id);
    return whole === undefined ? readResult(this, id, from, to) : { text: whole.slice(from, to), length: whole.length };
  }

  toJSON(): History {
    const { state, usage, wait, output, offset, history } = this;
    const subtasks = this.subtasks.map(({ callId, session }) => ({ callId, history: session.toJSON() }));
    const header: Header = {
      kind: "session",
      format: FORMAT,
      state,
      usage,
      wait,
      output,
      offset: offset || undefined,
      texts: Object.fromEntries(this.#texts),
      subtasks: subtasks.length ? subtasks : undefined,
    };
    return history.length ? copy([header, ...history]) : [];
  }
}
