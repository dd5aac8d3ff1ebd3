// The core of the library's `Agent`. It keeps its session in memory, allows one run at a time, and lets `resume` answer
// a wait.
import { setMaxListeners } from "node:events";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { FromSchema, JSONSchema } from "json-schema-to-ts";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { localTime } from "../lib/time.ts";
import { interrupt } from "./abandon.ts";
import { type Outcome, openStep } from "./history.ts";
import type { AgentConfig, Ending, LoopEvent } from "./loop.ts";
import { type FirstAction, runInMemory, signInError, whileNotAborted } from "./memory-loop.ts";
import type { History, MemorySession, Wait } from "./memory-session.ts";
import { type JsonObject, sumOf, type Usage } from "./model.ts";
import { checkOutput, outputNotice, outputParser } from "./output.ts";
import { pausedCalls } from "./paused.ts";
import type { Parser } from "./schema.ts";
import type { Session } from "./session.ts";
import { awaitTools } from "./toolkit.ts";
import { prepareCancel } from "./wake.ts";

/** A run ends with one `done` or `waiting`. Later releases may add other types. */
export type AgentEvent<Output = unknown> =
  | { type: "text"; text: string }
  /** Discard the current reply's text: the request is retried, the text was reasoning, or it did not fit `output`. */
  | { type: "retract" }
  | { type: "tool_start"; id: string; name: string; args: JsonObject }
  /** A call that never started, such as a denied one, has this event alone. */
  | { type: "tool_end"; id: string; name: string; outcome: Outcome; text: string }
  /** The run goes on, but without a server's tools or a picture, or with a fallback model. */
  | { type: "warning"; text: string }
  /** `usage` is the whole task's, across its waits. `output` is there if the task was given a schema for it. */
  | { type: "done"; text: string; usage: Usage; output: Output }
  | { type: "waiting"; wait: Wait };

export type Answer = { text: string } | { approve: boolean } | { key: string; text: string } | Record<string, never>;

/** The compiler infers a type from a JSON Schema only if the schema is written inline or `as const`. */
type OutputOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends JSONSchema & object
    ? FromSchema<Schema>
    : unknown;

type Run<Schema> = AsyncGenerator<AgentEvent<OutputOf<Schema>>, void>;

interface RunOptions<Schema = object | undefined> {
  /** A zod schema or a JSON Schema that the answer must fit. It holds until the task is done, across its waits. */
  output?: Schema;
  /** Cancels the run, which then throws an error with the code `cancelled`. */
  signal?: AbortSignal;
}

const ANSWERS: Record<Wait["type"], string> = {
  question: 'a question. It takes { text: "…" }',
  approval: "an approval. It takes { approve: true } or { approve: false }",
  limit: "leave to go past the step limit. It takes {}",
  paused: 'paused calls. It takes { key: "…", text: "…" } with the result of one, or {} to sleep until their time',
};

const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

/** Refuses a misplaced signal, which would silently never cancel the run. */
function checkRunOptions(options: RunOptions): void {
  const { signal, output: _, ...others } = options;
  const isMisplaced = options instanceof AbortSignal || Object.keys(others).length > 0;
  if (!isMisplaced && (!signal || signal instanceof AbortSignal)) return;
  const remedy = "Write `{ signal: controller.signal }`.";
  throw new ThreadlingError("options", "A run's options are `signal`, an AbortSignal, and `output`.", remedy);
}

export class BaseAgent {
  readonly #config: AgentConfig;
  readonly #session: MemorySession;
  /** Set while a run is under way. */
  #cancel?: (reason?: unknown) => void;
  #closed = false;
  /** Checks the task's output. For a loaded history, it is rebuilt from the saved JSON Schema. */
  #parser?: Parser;
  /** Set by `resume`, and consumed by the run that follows. */
  #firstAction?: FirstAction;

  constructor(config: AgentConfig, session: MemorySession) {
    this.#config = config;
    this.#session = session;
  }

  /** The conversation as plain JSON. `new Agent({ ...options, history })` goes on from it, from an open wait too. */
  get history(): History {
    return this.#session.toJSON();
  }

  /** The wait that ended the last run. Undefined once it is answered. */
  get wait(): Wait | undefined {
    return structuredClone(this.#session.wait);
  }

  /** Starts a task. A call that still waits for approval is withdrawn. Nothing happens until the events are read. */
  run<const Schema extends object | undefined = undefined>(text: string, options?: RunOptions<Schema>): Run<Schema> {
    return this.#drive(options, (parser) => {
      if (!isText(text)) throw new ThreadlingError("options", "`run` got no text.", "Give it the request as a string.");
      if (!this.#session.wait) this.#session.usage = { input: 0, output: 0 };
      if (openStep(this.#session.history)) this.#interrupt("a new message came first.");
      this.#appendRequest(text);
      this.#session.output = undefined;
      this.#expectOutput(parser);
    }) as Run<Schema>;
  }

  /** Answers the open wait, and goes on with the task. */
  resume<const Schema extends object | undefined = undefined>(
    answer: Answer = {},
    options?: RunOptions<Schema>,
  ): Run<Schema> {
    return this.#drive(options, (parser) => {
      const { wait, waiting, scope, state } = this.#session;
      if (!wait) throw new ThreadlingError("no-wait", "The agent is not waiting for anything.", "Call `run`.");
      const { text, approve, key } = Object(answer);
      const paused = pausedCalls(waiting).find((one) => one.key === key);
      const given = answer && typeof answer === "object" ? Object.keys(answer).length : undefined;
      if (wait.type === "question" && given === 1 && isText(text)) {
        this.#appendRequest(text);
      } else if (wait.type === "approval" && given === 1 && typeof approve === "boolean") {
        waiting.append({ kind: "decision", callId: wait.id, by: scope.person, approved: approve });
      } else if (wait.type === "limit" && given === 0) {
        state.steps = 0;
      } else if (wait.type === "paused" && (given === 0 || (given === 2 && paused && typeof text === "string"))) {
        this.#firstAction = paused ? { paused, text } : "sleep";
      } else {
        const remedy = `The agent waits for ${ANSWERS[wait.type]}.`;
        throw new ThreadlingError("wrong-answer", "That answer does not fit the wait.", remedy);
      }
      if (parser) this.#expectOutput(parser);
    }) as Run<Schema>;
  }

  /** Cancels a run that is under way. The history can still be read. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#cancel?.();
  }

  #interrupt(why: string): void {
    this.#firstAction = undefined;
    for (const { session } of [{ session: this.#session }, ...this.#session.subtasks])
      void prepareCancel(this.#config, session)();
    interrupt(this.#session, why, { said: "(interrupted)" });
  }

  /** Sets the task's output schema, and tells the model if the schema is new. */
  #expectOutput(parser: Parser | undefined): void {
    const session = this.#session;
    this.#parser = parser;
    if (!parser || JSON.stringify(parser.jsonSchema) === JSON.stringify(session.output?.schema)) return;
    session.output = { schema: parser.jsonSchema, returned: 0 };
    session.append(outputNotice(session.output));
  }

  #appendRequest(text: string): void {
    const { id, name, timezone } = this.#session.scope.person;
    const sent = localTime(Date.now(), timezone);
    const { wait } = this.#session;
    // An app passes a pressed button on as the option's text. The model wrote that text, so it is not the user's own
    // words.
    const pressed = wait?.type === "question" && wait.options.includes(text.trim());
    this.#session.append({
      kind: "message",
      author: { id, name },
      sent,
      request: true,
      text,
      ...(pressed && { pressed }),
    });
    this.#session.state.steps = 0;
  }

  /** Runs the loop, and handles cancellation. `begin` checks the caller's input and appends it to the history. */
  async *#drive(options: RunOptions | undefined, begin: (output?: Parser) => void): AsyncGenerator<AgentEvent, void> {
    const signal = options?.signal;
    if (this.#closed) throw new ThreadlingError("closed", "This agent is closed.", "Make a new one from its history.");
    if (this.#cancel) {
      const remedy = "Read its events to the end, or leave their loop. For tasks side by side, make an agent for each.";
      throw new ThreadlingError("busy", "This agent is already running.", remedy);
    }
    checkRunOptions(options ?? {});
    if (signal?.aborted) throw cancelled(signal.reason);
    begin(options?.output === undefined ? undefined : outputParser(options.output));
    this.#session.wait = undefined;

    const running = new AbortController();
    // Each call of a step adds a listener, and there may be many.
    setMaxListeners(0, running.signal);
    let yieldedEvent: AgentEvent | undefined;
    const end = (reason?: unknown): void => {
      running.abort(reason);
      this.#cancel = undefined;
    };
    // Closes the history at once, since the caller may never ask for another event.
    const cancel = (reason?: unknown): void => {
      if (running.signal.aborted) return;
      // A call runs only after the caller has consumed its `tool_start`, so this call never ran.
      if (yieldedEvent?.type === "tool_start") this.#session.append({ kind: "unsent", callId: yieldedEvent.id });
      this.#interrupt("the run was cut short.");
      end(reason);
    };
    this.#cancel = cancel;
    signal?.addEventListener("abort", () => cancel(signal.reason), { signal: running.signal });

    try {
      for await (const event of this.#events(whileNotAborted(this.#session, running.signal), running.signal)) {
        running.signal.throwIfAborted();
        const isLast = event.type === "done" || event.type === "waiting";
        // The run is over before its last event, so that the caller may answer a wait from inside its loop.
        if (isLast) end();
        yieldedEvent = { ...event };
        yield event;
        yieldedEvent = undefined;
        if (isLast) return;
        running.signal.throwIfAborted();
      }
    } catch (error) {
      if (running.signal.aborted) throw cancelled(running.signal.reason);
      if (error instanceof ThreadlingError) throw error;
      throw new ThreadlingError("internal", explain(error), "Try again. Its `cause` has the stack.", { cause: error });
    } finally {
      // After a failure, or when the caller leaves its loop early.
      cancel();
    }
  }

  /** Translates the loop's events into the public `AgentEvent`s. */
  async *#events(session: Session, signal: AbortSignal): AsyncGenerator<AgentEvent> {
    const { problems } = await awaitTools(this.#config, session, signal);
    for (const problem of problems) yield { type: "warning", text: String(problem) };
    while (!(yield* this.#attempt(session, signal))) yield { type: "retract" };
  }

  /** Returns false if the answer does not fit the task's `output`, and the model must try again. */
  async *#attempt(session: Session, signal: AbortSignal): AsyncGenerator<AgentEvent, boolean> {
    const wanted = this.#session.output;
    let streamed = "";
    const firstAction = this.#firstAction;
    this.#firstAction = undefined;
    for await (const event of runInMemory(this.#config, this.#session, signal, firstAction)) {
      if (event.type === "text") streamed += event.text;
      if (event.type === "retract" || event.type === "tool_end") streamed = "";
      // An answer that came through `task_complete` has not been streamed.
      if (event.type === "done" && event.text && event.text !== streamed.trim()) {
        yield { type: "text", text: streamed ? `\n\n${event.text}` : event.text };
      }
      let checked: Awaited<ReturnType<typeof checkOutput>> | undefined;
      if (event.type === "done" && wanted) {
        this.#parser ??= outputParser(wanted.schema);
        checked = await checkOutput(event.text, this.#parser, wanted);
      }
      signal.throwIfAborted();
      if (checked && "notice" in checked) {
        session.append(checked.notice);
        return false;
      }
      if (event.type === "done" || event.type === "waiting") yield { ...this.#end(event), ...checked };
      else yield* this.#translate(event);
    }
    return true;
  }

  *#translate(event: Exclude<LoopEvent, Ending>): Generator<AgentEvent> {
    if (event.type === "reply" || event.type === "compacted") {
      this.#session.usage = sumOf(this.#session.usage, event.usage);
    } else if (event.type === "tool_end") {
      const { ran: _, ...end } = event;
      yield end;
    } else if (
      event.type === "text" ||
      event.type === "retract" ||
      event.type === "tool_start" ||
      event.type === "warning"
    ) {
      yield structuredClone(event);
    }
  }

  #end(ending: Ending): AgentEvent {
    const session = this.#session;
    if (ending.type === "done") {
      session.output = undefined;
      return { type: "done", text: ending.text, usage: { ...session.usage } } as AgentEvent;
    }
    const { wait } = ending;
    if (wait.type === "sign-in") throw signInError(wait.server);
    session.wait =
      wait.type === "approval"
        ? { type: "approval", id: wait.call.id, tool: wait.tool.id, args: wait.call.args }
        : wait.type === "paused"
          ? {
              type: "paused",
              calls: pausedCalls(session.waiting).map(({ key, label, until }) => ({ key, label, until })),
            }
          : wait;
    return { type: "waiting", wait: structuredClone(session.wait) };
  }
}

/** Named like Node's own abort error, so that the usual test for an abort works too. */
const cancelled = (cause: unknown): ThreadlingError =>
  Object.assign(new ThreadlingError("cancelled", "The run was cancelled.", "Call `run` to go on.", { cause }), {
    name: "AbortError",
  });
