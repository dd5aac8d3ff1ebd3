import { type Context, createContext, Script } from "node:vm";

const MAX_MS = 500;
let context: Context | undefined;

/** Cuts off matching that runs away, as a pattern with many stars can. Nothing else interrupts a regular expression. */
export function briefly<T>(work: () => T, remedy: string): T {
  context ??= createContext();
  context.work = work;
  try {
    return new Script("work()").runInContext(context, { timeout: MAX_MS });
  } catch (error) {
    const isLate = (error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw isLate ? new Error(`The search takes too long. ${remedy}`) : error;
  } finally {
    context.work = undefined;
  }
}
