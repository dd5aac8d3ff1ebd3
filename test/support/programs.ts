import { test } from "vitest";
import which from "which";

/** A `test` that needs an outside program. Without it the test is skipped with its reason, but fails in CI. */
export function testWith(...names) {
  const program = names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  return (title, run, timeout) =>
    test(title, { timeout }, (context) => {
      if (program) return run(program, context);
      if (process.env.CI) throw new Error(`${names[0]} is not on PATH, and CI skips no test`);
      context.skip(`${names[0]} is not on PATH`);
    });
}
