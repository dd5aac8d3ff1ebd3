import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { conversationsFrom } from "./crash/conversations.ts";
import { Dice } from "./crash/dice.ts";
import { Stage } from "./crash/stage.ts";

const SEED = Number(process.env.CRASH_SEED ?? 1);
/** About how many boundaries a restart passes before the task is under way again. */
const RECOVERY = 16;
const EFFECTS = ["commit", "acknowledgement", "post", "edit", "removal", "upload", "model request", "tool call"];

const conversations = conversationsFrom(SEED);
const stage = new Stage();
beforeAll(() => stage.open());
afterAll(() => stage.close());

async function boundariesOf(conversation) {
  const { lives, broken, shown } = await stage.play(conversation);
  expect(broken, `Without a crash, the thread shows:\n${shown}\n`).toEqual([]);
  return lives[0].boundaries;
}

/** Plays the conversation once for each of its boundaries, and crashes the bot there. `plan` may skip or add some. */
async function* crashes(conversation, { sabotage, plan = (n, _boundary) => [n] } = {}) {
  for (const [n, boundary] of (await boundariesOf(conversation)).entries()) {
    const at = plan(n, boundary);
    if (!at) continue;
    const { lives, broken, shown } = await stage.play(conversation, at, sabotage);
    expect([lives[0].dead, lives[0].boundaries.at(-1)]).toEqual([true, boundary]);
    const where = lives.slice(0, -1).map((life, nth) => `${life.boundaries.at(-1)} (boundary ${at[nth]})`);
    yield { broken, story: `Crashed ${where.join(", then ")}. The thread shows:\n${shown}\n` };
  }
}

describe(`with CRASH_SEED=${SEED}`, () => {
  test("the conversations cross every kind of boundary", async () => {
    const crossed = [];
    for (const conversation of conversations) crossed.push(...(await boundariesOf(conversation)));
    expect(crossed).toEqual(expect.arrayContaining(EFFECTS.flatMap((name) => [`before ${name}`, `after ${name}`])));
  });

  test.for(conversations)("a crash at any boundary loses and doubles nothing: $name", async (conversation) => {
    for await (const { broken, story } of crashes(conversation)) expect(broken, story).toEqual([]);
  });

  test.for(conversations)("nor does a second crash while it recovers: $name", async (conversation) => {
    const dice = new Dice(SEED, conversation.name);
    const plan = (n) => dice.chance(0.2) && [n, dice.below(RECOVERY)];
    for await (const { broken, story } of crashes(conversation, { plan })) expect(broken, story).toEqual([]);
  });
});

describe("the crash test fails", () => {
  async function firstBreach(pattern, fatal, sabotage) {
    const plan = (n, boundary) => boundary === fatal && [n];
    for (const conversation of conversations) {
      // No reply is lost here, so that only a crash can cause the breach.
      for await (const { broken } of crashes({ ...conversation, lostReply: undefined }, { sabotage, plan })) {
        const breach = broken.find((promise) => pattern.test(promise));
        if (breach) return breach;
      }
    }
  }

  test("without the outbox's look at the thread", async () => {
    const platform = { find: async () => [] };
    expect(await firstBreach(/^answer-.* was posted twice/, "after post", { platform })).toBeDefined();
  });

  test("without the record of a tool's start", async () => {
    // The row stays, so that those after it keep their numbers, but it no longer says that the call began.
    const blank = (value) => (typeof value === "string" ? value.replace('"kind":"started"', '"kind":"unsent"') : value);
    const query = (compiled) => ({ ...compiled, parameters: compiled.parameters.map(blank) });
    expect(await firstBreach(/^the write .* ran twice/, "after tool call", { query })).toBeDefined();
  });
});
