import { expect, test } from "vitest";
import { normalise } from "../../src/models/schema.ts";
import { fails, says, uses } from "../support/model.ts";
import { after, KEY, setUp, tool, user } from "./harness.ts";

const SIGNATURE = { google: { thought_signature: "abc" } };

function thoughtfulCall() {
  const { deltas } = uses(["lookup", { key: "a" }]);
  deltas[0].tool_calls[0].extra_content = SIGNATURE;
  return { deltas: [{ reasoning_content: "let me " }, { reasoning_content: "see" }, ...deltas] };
}

test("one request streams the text and reports the usage", async () => {
  const { server, ask, play } = await setUp();
  play(says("Grüße 👋 to all", { chunk: 5, usage: { input: 70, output: 7 } }));
  const reply = await ask({ messages: [{ role: "system", text: "Be brief." }, user("hello")] });
  expect(reply).toMatchObject({ text: "Grüße 👋 to all", shown: "Grüße 👋 to all", calls: [] });
  expect(reply.events).toHaveLength(3);
  expect(reply.usage).toEqual({ input: 70, output: 7 });
  expect(server.requests).toMatchObject([
    { headers: { authorization: `Bearer ${KEY}` }, body: { model: "test-model" }, tools: ["lookup", "deploy"] },
  ]);
});

test("with no tools and no key, neither is sent", async () => {
  const { server, ask } = await setUp({}, ({ url }) => ({ endpointUrl: url, apiKey: undefined }));
  await ask({ tools: [] });
  expect(Object.keys(server.requests[0].body).sort()).toEqual(["messages", "model", "stream", "stream_options"]);
  expect(server.requests[0].headers.authorization).toBeUndefined();
});

test("pictures go as data URLs, and an estimate does not count their bytes", async () => {
  const { server, ask, play } = await setUp();
  play(says("x".repeat(400), { usage: null }));
  const images = [{ type: "image/png", base64: "A".repeat(400_000) }];
  const { usage } = await ask({ messages: [{ ...user("y".repeat(4000)), images }], tools: [] });
  expect(server.requests[0].body.messages[0].content[1].image_url.url).toBe(
    `data:image/png;base64,${images[0].base64}`,
  );
  expect(usage).toEqual({ input: expect.closeTo(2000, -2), output: 100, estimated: true });
});

test("half a surrogate pair is replaced, and a written-out escape is not", async () => {
  const { server, ask } = await setUp();
  const reply = { text: "", calls: [{ id: "abcdefghi", name: "lookup", args: { key: "\udc00" } }] };
  await ask({ messages: after(reply, [user("a\ud83d \\ud83d")]) });
  const [first, second] = server.requests[0].body.messages;
  expect([first.content, second.tool_calls[0].function.arguments]).toEqual(["a\ufffd \\ud83d", '{"key":"\ufffd"}']);
});

test("reasoning and signatures go back as they came, and equal requests are equal bytes", async () => {
  const { server, ask, play } = await setUp();
  play(thoughtfulCall(), says("ok"));
  const messages = after(await ask());
  await ask({ messages });
  await ask({ messages: JSON.parse(JSON.stringify(messages)) });
  const [, second, third] = server.requests.map((request) => request.body);
  expect(second.messages[1]).toMatchObject({
    reasoning_content: "let me see",
    tool_calls: [{ extra_content: SIGNATURE }],
  });
  expect(JSON.stringify(third)).toBe(JSON.stringify(second));
});

test.each([
  [/reasoning_content/, "messages.1.assistant.reasoning_content: property is unsupported"],
  [/extra_content/, "Unknown parameter: 'messages[1].tool_calls[0].extra_content'"],
  [/stream_options/, "Unrecognized request argument supplied: stream_options"],
  [/"call_/, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."],
  [/"properties":\{\}/, "function_declarations[0].parameters.properties: should be non-empty for OBJECT type"],
])("a request refused for %s is changed, and the change is remembered for that model", async (refused, message) => {
  const { server, ask, play } = await setUp();
  const counts = [];
  for (const model of ["test-model", "test-model", "another"]) {
    play(thoughtfulCall());
    const request = { messages: after(await ask({ model })), tools: [tool("lookup", {})] };
    server.script = ({ body }) => (refused.test(JSON.stringify(body)) ? fails(400, message) : says("ok"));
    server.requests.length = 0;
    expect((await ask({ ...request, model })).text).toBe("ok");
    counts.push(server.requests.length);
  }
  expect([counts, server.refused]).toEqual([[2, 1, 2], []]);
});

test("the stand-in parameter of a tool without any never reaches the tool", async () => {
  const { ask, play } = await setUp();
  play(fails(400, "object schema missing properties"), uses(["lookup", { _unused: "x" }]));
  expect((await ask({ tools: [tool("lookup", {})] })).calls[0].args).toEqual({});
});

test("a server that demands reasoning_content gets it on messages that have none", async () => {
  const { server, ask, play } = await setUp();
  play(uses(["lookup", {}]), fails(400, "Missing `reasoning_content` field in the assistant message"), says("ok"));
  await ask({ messages: after(await ask()) });
  expect(server.requests[2].body.messages[1].reasoning_content).toBe("");
});

test("a refused request is never sent again unchanged, and a change that did not help is forgotten", async () => {
  const { server, ask, play } = await setUp();
  play(fails(400, "stream_options, reasoning_content, extra_content: all wrong"));
  await expect(ask()).rejects.toMatchObject({ code: "model-refused" });
  play(says("ok"));
  await ask();
  expect(server.requests.map(({ body }) => "stream_options" in body)).toEqual([true, false, true]);
});

test.each([
  [{ type: "array" }, { type: "array", items: {} }],
  [{ type: ["object", "null"] }, { type: ["object", "null"], properties: {}, additionalProperties: true }],
  [true, {}],
  [false, undefined],
  [{ anyOf: [true, { type: "array", items: true }] }, { anyOf: [{}, { type: "array", items: {} }] }],
  [
    { type: "string", pattern: "a+" },
    { type: "string", description: "Pattern: a+" },
  ],
  [{ type: "any", required: true }, {}],
  [{ $ref: "#/$defs/gone" }, {}],
  [{ $ref: "#" }, {}],
  [{ $ref: "#/$defs/word" }, { $ref: "#/$defs/word" }],
  [{ default: { pattern: "x", type: "array" } }, { default: { pattern: "x", type: "array" } }],
])("the property schema %j becomes %j", (property, expected) => {
  const schema = { type: "object", properties: { pattern: property }, $defs: { word: { type: "string" } } };
  const before = structuredClone(schema);
  expect(normalise(schema).properties.pattern).toEqual(expected);
  expect(schema).toEqual(before);
  expect(normalise(schema)).toBe(normalise(schema));
});

test("the top of a schema is always a plain object", () => {
  const [a, b] = [{ properties: { a: { type: "string" } } }, { properties: { b: { type: "number" } } }];
  expect(normalise({ $schema: "x" })).toEqual({ type: "object", properties: {} });
  expect(normalise({ anyOf: [a, b] })).toEqual({ type: "object", properties: { ...a.properties, ...b.properties } });
  expect(normalise({ $ref: "#/$defs/a", $defs: { a } })).toEqual({ type: "object", ...a, $defs: { a } });
});

test.each([
  ["", "/v1/chat/completions"],
  ["/v1/", "/v1/chat/completions"],
  ["/openai", "/openai/v1/chat/completions"],
  ["/v1beta/openai/", "/v1beta/openai/chat/completions"],
  ["/api/paas/v4", "/api/paas/v4/chat/completions"],
  ["/api/chat/completions", "/api/chat/completions"],
  ["/openai/deployments/d?api-version=2025-01-01", "/openai/deployments/d/chat/completions?api-version=2025-01-01"],
])("the endpoint '%s' is asked at %s", async (path, expected) => {
  const { server, ask } = await setUp({}, ({ url }) => ({ endpointUrl: new URL(url).origin + path }));
  await ask();
  expect(server.requests[0].url).toBe(expected);
});
