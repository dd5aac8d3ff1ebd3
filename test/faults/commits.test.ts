// The bot waits for the disk only before an effect.
import { afterAll, beforeAll, expect, test } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { turnOf } from "./crash/conversations.ts";
import { Stage } from "./crash/stage.ts";

// Brief lines would fold five like calls into one, and the stage looks for a line for each.
const stage = new Stage({ toolLines: "full" });
beforeAll(() => stage.open());
afterAll(() => stage.close());

/** One request, for which the model calls these tools, one in each step. */
const play = (...tools) => stage.play({ turns: [turnOf({ steps: tools.map((name) => [name]) }, 0)] });

/** The commits and tool calls up to the first post. */
async function trace(...tools) {
  const { lives, broken } = await play(...tools);
  expect(broken).toEqual([]);
  const [{ boundaries }] = lives;
  return boundaries
    .slice(0, boundaries.indexOf("before post"))
    .flatMap((boundary) => boundary.match(/(?<=^after )(commit|tool call)$/)?.[0] ?? []);
}

test("five reads make three commits before the answer: the inbox, the claim and the answer", async () => {
  const five = (value) => Array(5).fill(value);
  expect(await trace(...five("read"))).toEqual(["commit", "commit", ...five("tool call"), "commit"]);
});

test("a write has a commit before it, and one after it", async () => {
  const afterClaim = (await trace("read", "write", "read")).slice(2);
  expect(afterClaim).toEqual(["tool call", "commit", "tool call", "commit", "tool call", "commit"]);
});

test("what is staged is committed while a slow read runs", async () => {
  expect((await trace("slow_read")).slice(2, 4)).toEqual(["tool call", "commit"]);
});

test("a read that kills the process each time fails in the end, and the task goes on", async () => {
  const { lives, shown } = await play("fatal_read");
  expect(shown).toMatch(/went down each time.*answer-0-0/s);
  // The first try was never recorded, and the last life only answers.
  expect(lives).toHaveLength(LIMITS.attempts + 2);
});
