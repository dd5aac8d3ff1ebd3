// Calls a plug-in's run hooks so that a faulty one harms only the call or request that it wraps.

import { z } from "zod";
import { Deadline } from "../../agent/deadline.ts";
import type { Scope } from "../../agent/scope.ts";
import { explain, problemOf, ThreadlingError } from "../../lib/errors.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { clip, mask } from "../../lib/text.ts";
import { unlessAborted } from "../../lib/time.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Run, RunEnd } from "../../port/run.ts";
import { TASK } from "../turn/task-phrases.ts";

/** The task whose calls and requests are wrapped. */
export interface WrappedTask {
  scope(): Scope;
  secrets: readonly string[];
  log: Log;
}

export class PluginError extends ThreadlingError {
  constructor(plugin: string, cause: string) {
    super("plugin", TASK.pluginFailed({ plugin, cause }), "");
  }
}

interface Wrapping<Input, Output, Value> {
  plugin: string;
  task: WrappedTask;
  signal: AbortSignal;
  /** Calls the plug-in's wrapper. */
  wrapper(next: (input?: Input) => Promise<Output>, signal: AbortSignal): unknown;
  /** Does the work of `next`. The signal also aborts once the wrapper is over. */
  proceed(input: Input | undefined, signal: AbortSignal): Promise<Output>;
  /** Checks what the wrapper returned. */
  schema: z.ZodType<Value>;
}

export const CAUSE_CHARS = 500;

/**
 * Runs one wrapper, and settles only when all work that its `next` began has. Rejects with the error of the last
 * `next`, with the signal's reason, or with a `PluginError`.
 */
export async function runWrapper<Input, Output, Value>(wrapping: Wrapping<Input, Output, Value>): Promise<Value> {
  const over = new AbortController();
  const signal = AbortSignal.any([wrapping.signal, over.signal]);
  const fail = (cause: string): void => over.abort(new PluginError(wrapping.plugin, cause));
  const deadline = new Deadline(() => fail(`it took over ${LIMITS.wrapperMs / SECOND} seconds.`), LIMITS.wrapperMs);
  const attempts: Promise<Output>[] = [];
  let calls = 0;

  function next(input?: Input): Promise<Output> {
    if (++calls > LIMITS.wrapperTries) {
      fail(`it called next more than ${LIMITS.wrapperTries} times.`);
      // Never settles, since a rejection would keep an endless retry loop spinning.
      return new Promise(() => {});
    }
    const attempt = signal.aborted ? Promise.reject(signal.reason) : wrapping.proceed(input, signal);
    if (!signal.aborted) attempts.push(attempt);
    const resume = deadline.pause();
    attempt.then(resume, resume);
    return attempt;
  }

  async function callWrapper(): Promise<Value> {
    const { data, error } = wrapping.schema.safeParse(await wrapping.wrapper(next, signal));
    if (error) throw new PluginError(wrapping.plugin, `it returned a wrong value. ${describeIssue(error)}`);
    return data;
  }

  const [ending] = await Promise.allSettled([unlessAborted(signal, callWrapper())]);
  deadline.pause();
  over.abort(new Error("The call or request is over."));
  const last = (await Promise.allSettled(attempts)).at(-1);
  // The loop must see a missing sign-in, an outage or an overflow, even if the wrapper catches every error.
  if (last?.status === "rejected" && last.reason !== over.signal.reason) throw last.reason;
  if (ending.status === "fulfilled") return ending.value;
  wrapping.signal.throwIfAborted();
  throw reportFailure(wrapping.plugin, wrapping.task, ending.reason, attempts.length > 0);
}

function reportFailure(plugin: string, { log, secrets }: WrappedTask, error: unknown, calledNext: boolean): Error {
  const problem = clip(mask(explain(error), secrets), CAUSE_CHARS);
  log.warn({ plugin, ...problemOf(error), problem }, "A plug-in's wrapper failed");
  if (error instanceof PluginError) return error;
  // An error's message may quote the result that the wrapper was meant to filter, as that of JSON.parse does.
  return new PluginError(plugin, calledNext ? "it threw an error, which is in the bot's log." : problem);
}

/** Names the first wrong field, and quotes no value. */
export const describeIssue = ({ issues: [issue] }: z.ZodError): string =>
  `${issue?.message}${issue?.path.length ? `, at ${z.core.toDotPath(issue.path)}` : ""}.`;

/** Calls each plug-in's `onRun`, and returns the function that tells them all of the run's end. */
export function announceRun(plugins: readonly Plugin[], run: Run, log: Log): (end: RunEnd) => void {
  function guard<T>(plugin: Plugin, work: () => T): T | undefined {
    const warn = (error: unknown): void =>
      log.warn({ plugin: plugin.name, ...problemOf(error) }, "A plug-in's onRun failed");
    try {
      const result = work();
      // An async function's rejection would otherwise be unhandled, and end the process.
      Promise.resolve(result).catch(warn);
      return result;
    } catch (error) {
      warn(error);
      return undefined;
    }
  }
  const listeners = plugins.map((plugin) => guard(plugin, () => plugin.onRun?.(structuredClone(run))));
  return (end) => {
    for (const [index, plugin] of plugins.entries()) {
      const listener = listeners[index];
      if (typeof listener === "function") guard(plugin, () => listener({ ...end }));
    }
  };
}
