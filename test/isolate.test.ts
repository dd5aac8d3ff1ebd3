import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runIsolated } from "../src/lib/isolate.ts";
import { MB } from "../src/lib/limits.ts";
import { tempDir } from "./cli/data/harness.ts";

// The jobs here are no part of the build, so they run from where they are.
vi.mock("../src/lib/package.ts", async (original) => {
  const { builtPath } = await original();
  return { builtPath: (module) => (module.endsWith(".mjs") ? module : builtPath(module)) };
});

function run(body, options, input) {
  const file = join(tempDir(), "job.mjs");
  writeFileSync(file, `export default async (input, ask) => { ${body} }`);
  const bounds = { ms: 50_000, memoryBytes: 200 * MB, outputBytes: MB, signal: new AbortController().signal };
  return runIsolated(file, input, { ...bounds, ...options });
}

test("a job gets its input and answers, and no environment", async () => {
  const answer = async (n) => (n ? n * 2 : Promise.reject(new Error("Not zero.")));
  const body = "return [input, process.env.PATH, ...(await Promise.all([ask(21), ask(0).catch((e) => e.message)]))]";
  expect(await run(body, { answer }, new Date(5))).toEqual([new Date(5), undefined, 42, "Not zero."]);
});

test.for([
  ["const held = []; for (;;) held.push(Buffer.alloc(2 ** 23, 1));", {}, "over 200 MB of memory"],
  ["for (;;);", { ms: 500 }, "over 0.5 seconds"],
  ["return 'x'.repeat(2 ** 21);", {}, "gives over 1 MB"],
  ["await ask('x'.repeat(2 ** 21));", {}, "gives over 1 MB"],
  ["process.exit(3);", {}, "crashed"],
  ["throw new Error('Its own words.');", {}, "Its own words."],
])("a job fails alone: %s", async ([body, options, why]) => {
  await expect(run(body, options)).rejects.toThrow(why);
});

test("an abort ends a busy job, whose process is gone by then", async () => {
  const stop = new AbortController();
  let pid = 0;
  function answer(own) {
    pid = own;
    stop.abort(new Error("Stopped."));
  }
  await expect(run("ask(process.pid); for (;;);", { signal: stop.signal, answer })).rejects.toThrow("Stopped.");
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});
