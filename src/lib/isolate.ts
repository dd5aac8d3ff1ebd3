// Runs work that may hang, crash or exhaust memory in a child process. isolate-child.ts is the child's side.

import { fork } from "node:child_process";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { getQuotas, type Quotas } from "./disk.ts";
import { explain } from "./errors.ts";
import { BOUND } from "./isolate-phrases.ts";
import type { Text } from "./language.ts";
import { MB, SECOND } from "./limits.ts";
import { builtPath } from "./package.ts";

/** The default export of an isolated module. Its values travel as `structuredClone` copies them. */
export type Job = (input: never, ask: (question: unknown) => Promise<never>, requirePermit: RequirePermit) => unknown;

/** Blocks the job until the parent has agreed to a small JSON request, and throws the reason if it does not. */
export type RequirePermit = (request: unknown) => void;

interface Bounds {
  ms: number;
  /** The limit for the whole process, of which Node itself takes about 60 MB. */
  memoryBytes: number;
  /** The limit for the result, and for each question. */
  outputBytes: number;
  signal: AbortSignal;
}

export interface IsolateOptions<Answer> extends Bounds {
  /** Serves the job's `ask`. A rejection reaches the job as an error with the same message. */
  answer?: Answer;
  /** Serves the job's `requirePermit`, which throws if this rejects. */
  permit?(request: never): Promise<void>;
  /** Command-line flags for Node, such as `--disallow-code-generation-from-strings`. */
  flags?: string[];
}

/** The process exceeded a limit or crashed. The message is a clause, such as "it takes over 30 seconds". */
export class OutOfBounds extends Error {
  readonly clause: Text;

  constructor(clause: Text) {
    super(String(clause));
    this.clause = clause;
  }
}

type Outcome = { value: unknown } | { error: string };
export type Order = { module: string; input: unknown; memoryBytes: number; outputBytes: number; quotas: Quotas };
export type Reply = { id: number } & Outcome;
export type Report = { id: number; question: unknown } | Outcome | { tooLarge: true };

/**
 * Calls the default export of `module` in a new process with no environment, and settles once that process is gone.
 * Rejects with the job's own message, the signal's reason or `OutOfBounds`.
 *
 *     runIsolated<typeof job>("plugins/code/chart/job.ts", input, bounds)
 */
export async function runIsolated<Run extends Job>(
  module: `${string}job.ts`,
  input: Parameters<Run>[0],
  { ms, memoryBytes, outputBytes, signal, answer, permit, flags = [] }: IsolateOptions<Parameters<Run>[1]>,
): Promise<Awaited<ReturnType<Run>>> {
  signal.throwIfAborted();
  const child = fork(builtPath("lib/isolate-child.ts"), {
    env: {},
    execArgv: flags,
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc", permit ? "pipe" : "ignore"],
  });
  // A failure to send is ignored: the process has just died, and its exit gives the reason.
  const send = (message: Order | Reply): void => void child.send(message, () => {});
  let end: { value: unknown } | { failure: unknown } | undefined;
  function finish(how: typeof end): void {
    end ??= how;
    child.kill("SIGKILL");
  }
  const exceed = (clause: Text): void => finish({ failure: new OutOfBounds(clause) });
  const abort = (): void => finish({ failure: signal.reason });

  child.on("message", async (report: Report) => {
    if (end) return;
    if ("value" in report) return finish(report);
    if ("error" in report) return finish({ failure: new Error(report.error) });
    if ("tooLarge" in report) return exceed(BOUND.output({ megabytes: outputBytes / MB }));
    try {
      send({ id: report.id, value: await answer?.(report.question) });
    } catch (error) {
      send({ id: report.id, error: explain(error) });
    }
  });
  // A blocked job cannot take a message, so these requests have a pipe of their own, with one line of JSON each way.
  const pipe = child.stdio?.[4] as Duplex | null | undefined;
  if (pipe && permit) {
    pipe.on("error", () => {});
    createInterface({ input: pipe })
      .on("error", () => {})
      .on("line", async (line) => {
        const refusal = await Promise.resolve(line)
          .then((json) => permit(JSON.parse(json) as never))
          .then(() => null, explain);
        pipe.write(`${JSON.stringify(refusal)}\n`);
      });
  }
  const timer = setTimeout(exceed, ms, BOUND.time({ seconds: ms / SECOND }));
  signal.addEventListener("abort", abort);
  try {
    const killedBy = await new Promise((resolve, reject) => {
      child.on("error", reject).on("close", (_code, by) => resolve(by));
      if (child.pid) send({ module: builtPath(module), input, memoryBytes, outputBytes, quotas: getQuotas() });
    });
    if (!end) exceed(killedBy === "SIGKILL" ? BOUND.memory({ megabytes: memoryBytes / MB }) : BOUND.crash());
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
    child.kill("SIGKILL");
  }
  if (end && "value" in end) return end.value as Awaited<ReturnType<Run>>;
  throw end?.failure;
}
