import { expect, test } from "vitest";
import { readMore } from "../../src/agent/excerpts.ts";

const WINDOW = 2 ** 20;

test.each([0, 100, WINDOW - 160, WINDOW - 3, WINDOW, WINDOW + 149, 2 * WINDOW - 6, 2 * WINDOW + 994])(
  "a search finds a word at %i once, with the text around it",
  async (at) => {
    const whole = `${"x".repeat(at)}needle`.padEnd(2 * WINDOW + 1000, "y");
    const { run } = readMore(async (_id, from, to) => ({ text: whole.slice(from, to), length: whole.length }), 128_000);
    const search = async (offset) => (await run({ id: "a", search: "NEEDLE", offset })).text;
    const from = Math.max(0, at - 150);
    const hit = `[offset ${from}] ${whole.slice(from, at + 156)}\n`;
    expect([await search(0), await search(at), await search(at + 1)]).toEqual([hit, hit, "No match."]);
  },
);
