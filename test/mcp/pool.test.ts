import { expect, onTestFinished, test } from "vitest";
import { MINUTE } from "../../src/lib/limits.ts";
import { Pool } from "../../src/mcp/pool.ts";
import { memoryLog } from "../support/log.ts";
import { scripted, skippableTime } from "./rig.ts";

test("a process that holds state is not evicted between a task's calls, but later is", async () => {
  const skip = skippableTime();
  const pool = new Pool(1);
  onTestFinished(() => pool.stop());
  const options = { endpoint: async () => scripted("s", "{}"), secrets: [], log: memoryLog(), reserveMs: 10 * MINUTE };
  const { signal } = new AbortController();
  const served = [];
  const call = (key) => pool.use(key, options, signal, async ({ id }) => served.push(id));
  const [first, waiting] = [call("first"), call("waiting")];
  await first;
  await call("first");
  expect(served).toEqual([served[0], served[0]]);
  await skip(10 * MINUTE);
  await waiting;
  expect(new Set(served).size).toBe(2);
});
