import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { withTimeout } from "../src/lib/time.ts";

test("a time limit outlasts a garbage collection, and follows the signal that it was given", async () => {
  setFlagsFromString("--expose-gc");
  const stop = new AbortController();
  const [short, long] = [withTimeout(200, stop.signal), withTimeout(600_000, stop.signal)];
  setImmediate(runInNewContext("gc"));
  await once(short, "abort");
  expect([short.reason.name, long.aborted]).toEqual(["TimeoutError", false]);
  stop.abort("stopped");
  expect(long.reason).toBe("stopped");
});
