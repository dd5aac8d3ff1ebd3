// Runs the real loop on one recording, with tools that answer from it.
import { type Entry, openStep, pendingCalls } from "../../agent/history.ts";
import { type AgentConfig, runAgent, type Wait } from "../../agent/loop.ts";
import { MemorySession } from "../../agent/memory-session.ts";
import type { Call } from "../../agent/model.ts";
import { judge } from "../../agent/permission.ts";
import type { ToolRule } from "../../agent/rules.ts";
import type { Session } from "../../agent/session.ts";
import type { Tool, Toolbox, ToolResult } from "../../agent/tool.ts";
import { openToolkit } from "../../agent/toolkit.ts";
import { type Fate, isCompared, isRefusal, type RecordedCall, type Recording } from "./recording.ts";

/** Why a replay stopped before an answer. Each reason but `record-ends` counts as a difference. */
export type Stop = "unrecorded" | "record-ends" | "step-limit";

interface Options {
  /** The stored task was stopped, failed or still waits, so it has no answer to compare with. */
  cutShort: boolean;
  /** How many model requests the stored task took. */
  steps: number;
  signal: AbortSignal;
}

export class Replay {
  /** The calls of the last reply that the recording lacks. */
  readonly unrecorded: Call[] = [];
  readonly #agent: AgentConfig;
  readonly #session: Session;
  readonly #recording: Recording;
  readonly #options: Options;
  readonly #played = new Map<string, RecordedCall>();
  readonly #fates = new Map<Call, Fate>();
  readonly #stopped = new AbortController();
  #steps = 0;

  constructor(agent: AgentConfig, session: Session, recording: Recording, options: Options) {
    const toolboxes = agent.toolboxes.map((toolbox) => this.#fromRecord(toolbox));
    // A fallback's replies would pass for those of the model that is being tried.
    this.#agent = { ...agent, toolboxes, fallback: undefined };
    [this.#session, this.#recording, this.#options] = [session, recording, options];
  }

  /** Resolves with nothing if the model has ended the task. */
  async run(): Promise<Stop | undefined> {
    const stopped = this.#stopped.signal;
    try {
      for (let wait = await this.#untilWait(); wait; wait = await this.#untilWait()) this.#settle(wait);
      return undefined;
    } catch (error) {
      if (stopped.aborted) return stopped.reason;
      throw error;
    }
  }

  /** The verdict from when the replay made the call or, if it made none, what the rules say now. */
  async fateOf(call: Call): Promise<Fate> {
    const known = this.#fates.get(call);
    if (known) return known;
    const tool = await this.toolFor(call);
    if (!tool) return (await this.toolFor(call, [])) ? "deny" : "missing";
    return this.#judge(this.#session, tool, call);
  }

  /** Judges a script's call by the rules alone, since what the script had read by then is not stored. */
  async fateInScript(call: RecordedCall): Promise<Fate> {
    const tool = (await this.toolkit([])).tools.find(({ id }) => id === call.tool);
    if (!tool) return "missing";
    return this.#judge(
      new MemorySession(this.#session.scope),
      { ...tool, policy: "allow", policyFor: undefined },
      call,
    );
  }

  async #judge(session: Session, tool: Tool, { args }: Call): Promise<Fate> {
    const { verdict } = await judge(this.#agent.rules, session, { tool, args, approvedBy: [] });
    return verdict === "run" ? "allow" : verdict === "ask" ? verdict : "deny";
  }

  async toolFor(call: Call, rules?: ToolRule[]): Promise<Tool | undefined> {
    return (await this.toolkit(rules)).tools.find(({ name }) => name === call.name);
  }

  toolkit(rules = this.#agent.rules): ReturnType<typeof openToolkit> {
    return openToolkit({ ...this.#agent, rules }, this.#session);
  }

  async #untilWait(): Promise<Wait | undefined> {
    const signal = AbortSignal.any([this.#options.signal, this.#stopped.signal]);
    for await (const event of runAgent(this.#agent, this.#session, { signal })) {
      if (event.type === "checkpoint") this.#appendRemarks();
      if (event.type === "reply") this.#match(this.#session.history.at(-1));
      if (event.type === "waiting") return event.wait;
    }
    return undefined;
  }

  #stop(why: Stop): never {
    this.#stopped.abort(why);
    throw new Error(why);
  }

  #match(reply: Entry | undefined): void {
    this.#steps++;
    const calls = reply?.kind === "reply" ? reply.calls.filter(isCompared) : [];
    for (const call of calls) {
      const recorded = this.#recording.play(call);
      if (recorded) this.#played.set(call.id, recorded);
      else this.unrecorded.push(call);
    }
    if (this.unrecorded.length) this.#stop("unrecorded");
    if (calls.some(({ id }) => !this.#played.get(id)?.result)) this.#stop("record-ends");
  }

  #appendRemarks(): void {
    const [session, recording] = [this.#session, this.#recording];
    session.append(...recording.takeRemarks());
    const step = openStep(session.history);
    // The loop also has a checkpoint just before it posts a question.
    const isOver = this.#steps > 0 && recording.isPlayedOut && !(step && pendingCalls(step).length);
    if (this.#options.cutShort && isOver) this.#stop("record-ends");
  }

  /** Does what people did: answer the question, or press Continue. */
  #settle(wait: Wait): void {
    const answer = this.#recording.takeRemarks(wait.type === "question");
    if (wait.type === "question" && !answer.length) this.#stop("record-ends");
    if (wait.type !== "question" && this.#steps >= this.#options.steps) this.#stop("step-limit");
    this.#session.append(...answer);
    this.#session.state.steps = 0;
  }

  #fromRecord(toolbox: Toolbox): Toolbox {
    const { tools = [], prompt } = toolbox;
    const run: Tool["run"] = (_args, { callId }) => this.#resultOf(this.#played.get(callId));
    const inert = (tool: Tool): Tool => ({ ...tool, preview: undefined, instance: undefined, run });
    if (Array.isArray(tools)) return { prompt, tools: tools.map(inert) };
    return {
      prompt,
      async tools(scope) {
        const kit = await tools(scope);
        return { ...kit, tools: kit.tools.map(inert) };
      },
    };
  }

  async #resultOf(call: RecordedCall | undefined): Promise<ToolResult> {
    // A call that the settings kept from running then has no real result.
    if (!call?.result || isRefusal(call.fate)) return this.#stop("unrecorded");
    this.#fates.set(call, await this.fateOf(call));
    const { outcome, text, kept, images = [], sources } = call.result;
    const files = images.map(async ({ id, type }) => {
      return { name: id, type, data: Buffer.from((await this.#session.readText(id))?.text ?? "", "base64") };
    });
    return {
      outcome: outcome === "ok" || outcome === "unknown" ? outcome : "failed",
      // The whole text, which the loop cuts and keeps again.
      text: (kept && (await this.#session.readText(kept))?.text) || text,
      sources,
      files: await Promise.all(files),
    };
  }
}
