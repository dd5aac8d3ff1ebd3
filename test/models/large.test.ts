import { expect, test } from "vitest";
import { raw, setUp } from "./harness.ts";

const eventOf = (delta) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\n`;
const callOf = (json, index = 0) => ({ index, function: { name: "lookup", arguments: json } });
const deep = `{"a":${"[".repeat(20_000)}${"]".repeat(20_000)}}`;

test("megabytes in one event arrive whole, in pieces that split no character", async () => {
  const { play, ask } = await setUp();
  const content = "a😀```".repeat(500_000);
  play(raw(eventOf({ content })));
  const { shown, text, events } = await ask();
  expect([shown === content, text === content]).toEqual([true, true]);
  expect(events.filter((event) => event.text.length > 70_000 || !event.text.isWellFormed())).toHaveLength(0);
});

test.each([
  ["deep", deep],
  ["many", `{"a":[${"1,".repeat(300_000)}1]}`],
])("arguments of too %s values are the call's problem", async (_, json) => {
  const { play, ask } = await setUp();
  play(raw(eventOf({ tool_calls: [callOf(json)] })));
  expect((await ask()).calls).toMatchObject([{ args: {}, problem: expect.stringContaining("nested too deeply") }]);
});

test.each([
  ["model-too-complex", `data: {"choices":[{"delta":{"extra_content":${deep}}}]}\n\n`],
  [
    "model-too-many-calls",
    Array.from({ length: 10_001 }, (_, n) => eventOf({ tool_calls: [callOf("{}", n)] })).join(""),
  ],
])("a stream ends with %s", async (code, stream) => {
  const { play, ask } = await setUp();
  play(raw(stream));
  await expect(ask()).rejects.toMatchObject({ code });
});
