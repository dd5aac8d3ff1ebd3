// The health of each entry of `servers`. A failed call only triggers a probe, whose outcome decides. So one tool's
// error or one person's expired sign-in does not mark the server as broken, and no finding quotes a call.
import { SignInNeeded, type Toolkit } from "../agent/tool.ts";
import { type Check, fault, faultFrom, ok, warning } from "../lib/check.ts";
import { LIMITS, MINUTE, SECOND } from "../lib/limits.ts";
import type { McpClient } from "./client.ts";
import { Interrupted, Refused } from "./transport/session.ts";

/** The interval between probes. After a failure, it doubles from `least` to `most`. */
const WORKING_MS = 5 * MINUTE;
const FAILING_MS = { least: 10 * SECOND, most: 2 * MINUTE };
const RUN_DOCTOR = "`threadling doctor` tries it, and gives the remedy.";

export interface Probed {
  /** Undefined while the server is starting. */
  readonly finding: Check | undefined;
  /** Probes the server if a probe is due, or if `now` is set. Never rejects. */
  probe(now: boolean): Promise<void>;
}

/** Runs one probe at a time. `attempt` resolves with whether the server works. */
class Prober {
  readonly #attempt: () => Promise<boolean>;
  #dueAt = performance.now() + WORKING_MS;
  #running?: Promise<void>;
  #failures = 0;

  constructor(attempt: () => Promise<boolean>) {
    this.#attempt = attempt;
  }

  /** Brings the next probe forward, by default to the backoff after a failure. */
  dueWithin(ms = Math.min(FAILING_MS.least * 2 ** this.#failures, FAILING_MS.most)): void {
    this.#dueAt = Math.min(this.#dueAt, performance.now() + ms);
  }

  async run(now: boolean): Promise<void> {
    if (now || performance.now() >= this.#dueAt) this.#running ??= this.#runOnce();
    await this.#running;
  }

  async #runOnce(): Promise<void> {
    this.#dueAt = performance.now() + WORKING_MS;
    const works = await this.#attempt();
    this.#failures = works ? 0 : this.#failures + 1;
    if (!works) this.dueWithin();
    this.#running = undefined;
  }
}

const toolCount = (n: number): string => `${n} tool${n === 1 ? "" : "s"}`;

/** A built-in server is judged by the tools that it offers. */
export function builtinHealth(name: string, openKit: () => Promise<Toolkit>): Probed {
  let finding: Check | undefined;
  function judge({ tools, problems, starting }: Toolkit): Check | undefined {
    if (starting) return undefined;
    if (problems?.length) return (tools.length ? warning : fault)(name, problems.join(" "), RUN_DOCTOR);
    return ok(name, tools.length ? toolCount(tools.length) : "Offers no tools here");
  }
  const prober = new Prober(async () => {
    finding = await openKit().then(judge, (error: unknown) => faultFrom(name, error, RUN_DOCTOR));
    return finding?.status === "ok";
  });
  prober.dueWithin();
  return {
    get finding() {
      return finding;
    },
    probe: (now) => prober.run(now),
  };
}

interface ServerFacts {
  name: string;
  isProgram: boolean;
  /** Its tools come from an OpenAPI document. */
  isApi: boolean;
  /** Calls use pooled clients, not the client that is probed. */
  isPooled: boolean;
  withRemedy(error: unknown): Error;
}

/** A JSON-RPC error shows that the server is up. Its codes are negative, unlike HTTP statuses. */
const isAnswer = (error: unknown): boolean =>
  error instanceof SignInNeeded || (error instanceof Refused && (error.code ?? 0) < 0);

export class ServerHealth implements Probed {
  readonly #client: McpClient;
  readonly #facts: ServerFacts;
  readonly #prober = new Prober(() => this.#attempt());
  /** Why the last probe got no answer on a connection that was open. */
  #unanswered?: unknown;
  /** A failure that probes cannot detect, such as a refused key. The next successful call clears it. */
  #callFailure?: string;
  #hasCallFailed = false;

  constructor(client: McpClient, facts: ServerFacts) {
    this.#client = client;
    this.#facts = facts;
  }

  get finding(): Check | undefined {
    const { name, withRemedy } = this.#facts;
    const { catalog, starting, error } = this.#client;
    const failure = this.#failure ?? this.#callFailure;
    if (failure) return faultFrom(name, withRemedy(failure));
    if (starting) return undefined;
    if (error || !catalog) return ok(name, "Lists its tools after a sign-in");
    if (!catalog.cut) return ok(name, toolCount(catalog.tools.length));
    const detail = `It has more than ${LIMITS.toolsPerServer} tools, and the others are left out.`;
    return warning(name, detail, "Have the server offer fewer.");
  }

  probe(now: boolean): Promise<void> {
    if (this.#failure) this.#prober.dueWithin();
    return this.#prober.run(now);
  }

  /** Records the call's outcome, and passes on its result or error. */
  async watch<T>(call: Promise<T>, signal: AbortSignal): Promise<T> {
    try {
      const result = await call;
      [this.#unanswered, this.#callFailure] = [undefined, undefined];
      if (this.#failure) this.#prober.dueWithin(0);
      return result;
    } catch (error) {
      if (isAnswer(error)) throw error;
      this.#hasCallFailed = true;
      this.#prober.dueWithin(0);
      if (!signal.aborted) this.#callFailure = this.#describeCall(error) ?? this.#callFailure;
      throw error;
    }
  }

  get #failure(): unknown {
    const { error } = this.#client;
    return error instanceof SignInNeeded ? undefined : (error ?? this.#unanswered);
  }

  /** Describes a failure that a probe would miss: many servers list tools without a key, and an API is never probed. */
  #describeCall(error: unknown): string | undefined {
    if (error instanceof Refused && error.code === 401) return "It refuses the bot's credentials (HTTP 401).";
    if (!this.#facts.isApi) return undefined;
    if (error instanceof Interrupted) return "Its last call got a server error, or no answer.";
    return error instanceof Refused && error.code === undefined ? "It cannot be reached." : undefined;
  }

  async #attempt(): Promise<boolean> {
    const { isProgram, isPooled, isApi } = this.#facts;
    const isSuspect = this.#hasCallFailed || Boolean(this.#failure);
    this.#hasCallFailed = false;
    // A program may answer nothing while it works on a call, and a pooled program would be started just for the probe.
    if (this.#client.starting || (isProgram && (this.#client.busy || (isPooled && !isSuspect)))) return !isSuspect;
    this.#unanswered = await this.#client.probe().then(
      () => undefined,
      (error: unknown) => {
        if (isAnswer(error) || error === this.#client.error) return undefined;
        // The error includes the program's stderr, which may quote an earlier call.
        return isProgram ? "It has stopped answering." : error;
      },
    );
    // Probes detect this failure too, so they will also detect the recovery.
    if (this.#failure && !isApi) this.#callFailure = undefined;
    return !this.#failure;
  }
}
