// A stored task as a rehearsal plays it back: the results of its calls, and what people said on the way.
import { isDeepStrictEqual } from "node:util";
import { exitOf } from "../../agent/exits.ts";
import { decisionsOn, type Entry, type ResultEntry, resultOf, startOf, stepsOf } from "../../agent/history.ts";
import type { Call } from "../../agent/model.ts";
import type { Policy } from "../../agent/rules.ts";
import { AGENT_TOOLS } from "../../agent/toolkit.ts";
import { NO_SPEND, plus, type Spend } from "../../store/usage.ts";

const QUESTION = "ask_question";

export interface RecordedCall extends Call {
  /** The tool's id, if it started. */
  tool?: string;
  readOnly: boolean;
  /** Absent if the record does not tell, as for a call that was withdrawn or still waits. */
  fate?: Fate;
  result?: ResultEntry;
}

/** What becomes of a call. `missing`: the agent has no such tool. */
export type Fate = Policy | "missing";

/** A message that people wrote during the task, after `afterCalls` calls. */
interface Remark {
  afterCalls: number;
  answersQuestion: boolean;
  entry: Entry;
}

/**
 * Whether a call is compared. Of the loop's own tools only `ask_question` is: the others find tools, page or answer.
 */
export const isCompared = ({ name }: Call): boolean => name === QUESTION || !AGENT_TOOLS.includes(name);

export const isToolCall = ({ name }: Call): boolean => name !== QUESTION;

export const callsIn = (entries: readonly Entry[]): RecordedCall[] =>
  stepsOf(entries).flatMap((step) =>
    step.reply.calls.map((call) => {
      const { tool, readOnly = false, granted } = startOf(step, call) ?? {};
      const result = resultOf(step, call);
      const fate = granted || decisionsOn(step, call).length ? "ask" : tool ? "allow" : result?.refused;
      return { ...call, tool, readOnly, fate, result };
    }),
  );

/** The calls that scripts ran, each once. Only a tool's id is stored, so its name is derived from the id. */
export function scriptCallsIn(entries: readonly Entry[]): RecordedCall[] {
  const calls = entries.flatMap((entry): RecordedCall[] => {
    if (entry.kind !== "inner" || entry.outcome === "not-run") return [];
    const { callId: id, tool, args, granted } = entry;
    const name = tool.replace(/^(local|builtin)\//, "").replace("/", "__");
    return [{ id, name, args, tool, readOnly: true, fate: granted ? "ask" : "allow" }];
  });
  return [...new Map(calls.map((call) => [JSON.stringify([call.tool, call.args]), call])).values()];
}

/** A tool that is always denied is not offered, so a call of it finds none. */
export const isRefusal = (fate: Fate | undefined): boolean => fate === "deny" || fate === "missing";

/** The last thing that the model said to end a run: an answer, or a question. */
export function answerIn(entries: readonly Entry[]): string {
  const said = stepsOf(entries).map((step) => {
    const exit = exitOf(step);
    if (!exit || exit.type === "question") return exit?.question;
    return (exit.type === "complete" && exit.summary) || (step.reply.aside ? "" : step.reply.text.trim());
  });
  return said.findLast(Boolean) ?? "";
}

export const spendIn = (entries: readonly Entry[]): Spend =>
  entries.reduce((sum, entry) => ("usage" in entry ? plus(sum, entry.usage) : sum), NO_SPEND);

export class Recording {
  /** What the task began with. */
  readonly opening: Entry[];
  readonly calls: RecordedCall[];
  readonly #played: RecordedCall[] = [];
  #remarks: Remark[] = [];

  constructor(entries: Entry[]) {
    const first = entries.findIndex(({ kind }) => kind === "reply");
    this.opening = entries.slice(0, first).filter(({ kind }) => kind === "message" || kind === "notice");
    this.calls = callsIn(entries).filter(isCompared);
    let afterCalls = 0;
    for (const step of stepsOf(entries)) {
      afterCalls += step.reply.calls.filter(isCompared).length;
      const answersQuestion = exitOf(step)?.type === "question";
      for (const entry of step.after) {
        if (entry.kind === "message") this.#remarks.push({ afterCalls, answersQuestion, entry });
      }
    }
  }

  /**
   * Finds the first unplayed recorded call with the same name and arguments. Any question matches, as its wording
   * varies.
   */
  play({ name, args }: Call): RecordedCall | undefined {
    const fits = (one: RecordedCall): boolean =>
      one.name === name && (name === QUESTION || isDeepStrictEqual(one.args, args));
    const found = this.calls.find((one) => !this.#played.includes(one) && fits(one));
    if (found) this.#played.push(found);
    return found;
  }

  /**
   * Returns each message that people had written by this point, once. An answer waits until its question is `asked`.
   */
  takeRemarks(asked = false): Entry[] {
    const due = this.#remarks.filter(({ afterCalls, answersQuestion }) =>
      answersQuestion ? asked && afterCalls <= this.#questionAt : afterCalls <= this.#played.length,
    );
    this.#remarks = this.#remarks.filter((remark) => !due.includes(remark));
    return due.map(({ entry }) => entry);
  }

  /** After how many calls the last replayed question was answered. */
  get #questionAt(): number {
    const index = this.calls.findLastIndex((call) => call.name === QUESTION && this.#played.includes(call));
    return this.#remarks.find((one) => one.answersQuestion && one.afterCalls > index)?.afterCalls ?? 0;
  }

  get isPlayedOut(): boolean {
    return this.#played.length === this.calls.length;
  }

  /** Read-only calls may change places among themselves, but not with one that changes something. */
  get wasInOrder(): boolean {
    const rankOf = (call: RecordedCall): number =>
      this.calls.slice(0, this.calls.indexOf(call)).filter(({ readOnly }) => !readOnly).length * 2 +
      Number(!call.readOnly);
    return this.#played.map(rankOf).every((rank, n, ranks) => rank >= (ranks[n - 1] ?? 0));
  }
}
