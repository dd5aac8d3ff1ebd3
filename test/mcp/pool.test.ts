import { expect, onTestFinished, test } from "vitest";
import { Pool } from "../../src/mcp/servers/pool.ts";
import { MINUTE } from "../../src/util/limits.ts";
import { memoryLog } from "../support/log.ts";
import { scripted, skippableTime } from "./rig.ts";

test("a process that holds state keeps its place between a task's calls, and then makes room", async () => {
  const skip = skippableTime();
  const pool = new Pool(1);
  onTestFinished(() => pool.end());
  const options = { endpoint: async () => scripted("s", "{}"), secrets: [], log: memoryLog(), keepMs: 10 * MINUTE };
  const { signal } = new AbortController();
  const served = [];
  const call = (key) => pool.use(key, options, signal, (link) => link.use(signal, async ({ id }) => served.push(id)));
  const [first, waiting] = [call("first"), call("waiting")];
  await first;
  await call("first");
  expect(served).toEqual([served[0], served[0]]);
  await skip(10 * MINUTE);
  await waiting;
  expect(new Set(served).size).toBe(2);
});
