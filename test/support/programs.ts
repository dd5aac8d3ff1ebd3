import { test } from "vitest";
import which from "which";

/** Returns the path of the first of these programs. Without one the test is skipped with its reason, but fails in CI. */
export function needProgram(context, ...names) {
  const program = names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (!program && process.env.CI) throw new Error(`${names[0]} is not on PATH, and CI skips no test`);
  return program ?? context.skip(`${names[0]} is not on PATH`);
}

/** A `test` that needs an outside program. */
export function testWith(...names) {
  return (title, run, timeout) => test(title, { timeout }, (context) => run(needProgram(context, ...names), context));
}
