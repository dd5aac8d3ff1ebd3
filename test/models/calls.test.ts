import fc from "fast-check";
import { expect, test } from "vitest";
import { CallCollector } from "../../src/models/calls.ts";
import { says, uses } from "../support/model.ts";
import { after, requestOf, setUp } from "./harness.ts";

const part = (index, id, name, args) => ({ index, id, function: { name, arguments: args } });
const calling = (parts, finish = "tool_calls") => ({ deltas: parts.map((each) => ({ tool_calls: [each] })), finish });
const [A, B, none] = ['{"key":"a"}', '{"key":"b"}', undefined];
const one = [["lookup", { key: "a" }]];
const two = [...one, ["lookup", { key: "b" }]];
const bare = [["lookup", {}]];

test.each([
  ["whole in the first delta", [part(0, "call_first", "lookup", A)], one],
  ["begun in the first delta", [part(0, "call_first", "lookup", "{"), part(0, none, none, A.slice(1))], one],
  ["with no index and no id", [part(none, none, "lookup", A), part(none, none, "lookup", B)], two],
  ["with ids and no index", [part(none, "x", "lookup", ""), part(none, "y", "lookup", B), part(none, "x", "", A)], two],
  ["all at index 0", [part(0, "x", "lookup", A), part(0, "y", "lookup", ""), part(0, none, none, B)], two],
  ["with one id for all", [part(0, "call_shared", "lookup", A), part(1, "call_shared", "lookup", B)], two],
  ["interleaved", [part(0, "x", "lookup", ""), part(1, "y", "lookup", B), part(0, none, none, A)], two],
  ["with joined arguments", [part(0, "call_first", "lookup", `${A} ${B}`)], two],
  ["with an empty id", [part(0, "", "lookup", A)], one],
  ["with a new id on each fragment", [part(0, "x", "lookup", "{"), part(0, "y", none, A.slice(1))], one],
  ["with the name in every delta", [part(0, "x", "lookup", "{"), part(0, "x", "lookup", A.slice(1))], one],
  ["with a split name", [part(0, "x", "look", ""), part(0, none, "up", A)], one],
  ["with the arguments sent again", [part(0, "x", "lookup", A), part(0, "x", "lookup", A)], one],
  ["with {} before the arguments", [part(0, "x", "lookup", "{}"), part(0, none, none, A)], one],
  ["with an object for arguments", [part(0, "x", "lookup", { key: "a" })], one],
  ["with a blank delta after them", [part(0, "x", "lookup", A), part(1, null, null, null)], one],
  ["with empty arguments", [part(0, "x", "lookup", "")], bare],
  ["with null arguments", [part(0, "x", "lookup", null)], bare],
  ["told apart only by name", [part(0, none, "lookup", ""), part(0, none, "deploy", "")], [...bare, ["deploy", {}]]],
])("calls that arrive %s are read and can be sent back", async (_, parts, expected) => {
  const { server, ask, play } = await setUp();
  play(calling(parts, "stop"), says("ok"));
  const reply = await ask();
  expect(reply.calls.map(({ name, args, problem }) => [name, problem ?? args])).toEqual(expected);
  await ask({ messages: after(reply) });
  expect(server.refused).toEqual([]);
});

test.each(['{"key": rate of', "[1]", '"text"', `${A}{"key"`, `${A}}`, "{}{"])(
  "the arguments %s mark the call, and go back as {}",
  async (args) => {
    const { server, ask, play } = await setUp();
    play(uses(["lookup", args]), says("ok"));
    const reply = await ask();
    expect(reply.calls).toMatchObject([{ problem: expect.stringContaining("JSON") }]);
    await ask({ messages: after(reply) });
    expect(server.requests[1].body.messages[1].tool_calls[0].function.arguments).toBe("{}");
  },
);

test.each(["", '{"key":"'])(
  "a call cut by the output limit at '%s' is marked, and the one before is not",
  async (args) => {
    const { ask, play } = await setUp();
    play(calling([part(0, "x", "lookup", A), part(1, "y", "deploy", args)], "length"));
    const { calls, truncated } = await ask();
    expect(truncated).toBe(true);
    expect(calls.map((call) => call.problem)).toEqual([undefined, expect.stringContaining("output limit")]);
  },
);

test("a provider's id is kept unless the conversation has it already", async () => {
  const { ask, play } = await setUp();
  play(calling([part(0, "functions.lookup:0", "lookup", A)]));
  const first = await ask();
  const second = await ask({ messages: after(first) });
  expect(first.calls[0].id).toBe("functions.lookup:0");
  expect(second.calls[0].id).toMatch(/^[A-Za-z0-9]{9}$/);
});

test("a made-up tool name does not spoil later requests", async () => {
  const { server, ask, play } = await setUp();
  play(uses(["functions.lookup<|channel|>", {}], ["x".repeat(99), {}], ["", {}]), says("ok"));
  await ask({ messages: after(await ask()) });
  expect(server.refused).toEqual([]);
});

test("any calls survive any fragmenting and labelling", () => {
  const args = fc.dictionary(fc.stringMatching(/^[a-z]+$/), fc.string({ unit: fc.constantFrom(...'{}"\\ aé') }));
  const calls = fc.array(fc.tuple(fc.constantFrom("lookup", "deploy"), args), { minLength: 1, maxLength: 4 });
  const style = fc.record({
    size: fc.integer({ min: 1, max: 30 }),
    index: fc.constantFrom("own", "zero", "none"),
    id: fc.constantFrom("first", "every", "none"),
    repeatsName: fc.boolean(),
  });
  const property = fc.asyncProperty(calls, style, async (drawn, { size, index, id, repeatsName }) => {
    const sent = drawn.map(([name, values], n) => ({ name, args: { ...values, N: n } }));
    const collector = new CallCollector(requestOf());
    for (const [n, call] of sent.entries()) {
      for (const [k, text] of JSON.stringify(call.args)
        .match(new RegExp(`.{1,${size}}`, "g"))
        .entries()) {
        const label = id === "every" || (id === "first" && !k) ? `call_number_${n}` : none;
        collector.add(part({ own: n, zero: 0 }[index], label, repeatsName || !k ? call.name : none, text));
      }
    }
    const read = await collector.finish(false);
    expect(read.map(({ name, args }) => ({ name, args }))).toEqual(sent);
    expect(new Set(read.map((call) => call.id)).size).toBe(sent.length);
  });
  return fc.assert(property, { seed: 1, numRuns: 500 });
});
