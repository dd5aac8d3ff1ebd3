// The ways in which providers of Chat Completions differ.
import { expect, test } from "vitest";
import { Outage, OVERFLOW } from "../../src/agent/model.ts";
import { fails, says, uses } from "../support/model.ts";
import { after, raw, setUp, tool, user } from "./harness.ts";

const stream = (...events) =>
  raw(events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join(""));
const chunk = (content, finish_reason = null) => ({ choices: [{ delta: { content }, finish_reason }] });

test.each([
  [{ usage: { prompt_tokens: 20, completion_tokens: 2, total_tokens: 60 } }, { input: 20, output: 40 }],
  [{ x_groq: { usage: { prompt_tokens: 20, completion_tokens: 2 } } }, { input: 20, output: 2 }],
  [
    { usage: { prompt_tokens: 20, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 16 } } },
    { input: 20, output: 2, cached: 16 },
  ],
  [
    { usage: { prompt_tokens: 20, completion_tokens: 2, prompt_cache_hit_tokens: 4 } },
    { input: 20, output: 2, cached: 4 },
  ],
])("%j is counted as %j", async (last, usage) => {
  const { ask, play } = await setUp();
  play(stream(chunk("Yes.", "stop"), last));
  expect((await ask()).usage).toEqual(usage);
});

test("an answer needs a finish_reason or [DONE], and [DONE] alone is none", async () => {
  const { ask, play, server } = await setUp();
  play(stream("[DONE]"), stream(chunk("Hal")), stream(chunk("Whole."), "[DONE]"));
  expect([(await ask()).shown, server.requests.length]).toEqual(["Whole.", 3]);
});

test("a router's reasoning_details go back with their fragments joined", async () => {
  const { ask, play, server } = await setUp();
  const [plain, encrypted] = [
    { type: "reasoning.text", index: 0 },
    { type: "reasoning.encrypted", index: 0, data: "x" },
  ];
  const fragments = [{ ...plain, text: "Let " }, { ...plain, text: "me." }, { ...plain, signature: "s" }, encrypted];
  play({ deltas: [...fragments.map((one) => ({ reasoning_details: [one] })), ...uses(["lookup"]).deltas] });
  await ask({ messages: after(await ask()) });
  expect(server.requests[1].body.messages[1].reasoning_details).toEqual([
    { ...plain, text: "Let me.", signature: "s" },
    encrypted,
  ]);
});

test("only Claude gets cache marks, until a server refuses them", async () => {
  const { ask, play, server } = await setUp();
  const messages = [{ role: "system", text: "Be brief." }, user("a"), { role: "assistant", text: "b" }, user("c")];
  await ask({ messages });
  play(fails(400, "Unknown field cache_control"), says("ok"));
  await ask({ messages, model: "anthropic/claude-sonnet-4.5" });
  const marked = ({ body }) => body.messages.flatMap(({ content }, n) => (content[0].cache_control ? n : []));
  expect(server.requests.map(marked)).toEqual([[], [0, 3], []]);
});

test("OpenRouter's real reason is shown", async () => {
  const { ask, play } = await setUp();
  const metadata = { raw: JSON.stringify({ error: { message: "The seed is out of range." } }) };
  play({ status: 400, body: { error: { message: "Provider returned error", metadata } } });
  await expect(ask()).rejects.toThrow("The seed is out of range.");
});

test("a call that Groq fails is asked for again, and its words change nothing in the request", async () => {
  const { ask, play, server } = await setUp();
  const error = { code: "tool_use_failed", failed_generation: "stream_options, credit balance", status_code: 400 };
  play({ status: 400, body: { error } }, stream({ error }), uses(["lookup"]));
  expect((await ask()).calls).toHaveLength(1);
  expect(server.requests[2].body).toEqual(server.requests[0].body);
});

test.each(["prompt too long; exceeded max context length", "The total length of all messages is too long."])(
  "%j is an overflow",
  async (message) => {
    const { ask, play } = await setUp();
    play(fails(400, message));
    await expect(ask()).rejects.toMatchObject({ code: OVERFLOW });
  },
);

test.each([
  [fails(400, "Your credit balance is too low."), /credit/],
  [fails(403, "Key limit exceeded"), /credit/],
  [{ status: 429, body: [{ error: { details: [{ retryDelay: "170.5s" }] } }] }, /3 minutes/],
  [
    { status: 429, body: { error: { details: [{ violations: [{ quotaId: "RequestsPerDayPerModel" }] }] } } },
    /tomorrow/,
  ],
])("%j is an outage that no retry would outlast", async (reply, remedy) => {
  const { ask, play, server } = await setUp();
  play(reply);
  const error = await ask().catch((thrown) => thrown);
  expect([error instanceof Outage, error.remedy, server.requests.length]).toEqual([
    true,
    expect.stringMatching(remedy),
    1,
  ]);
});

test("an empty list of required arguments is left out", async () => {
  const { ask, server } = await setUp();
  await ask({ tools: [tool("bare", { type: "object", properties: {}, required: [] })] });
  expect(server.requests[0].body.tools[0].function.parameters).toEqual({ type: "object", properties: {} });
});

test("OpenAI's newer models get the fields that they ask for", async () => {
  const { ask, play, server } = await setUp({}, ({ url }) => ({ endpointUrl: url, maxOutputTokens: 50 }));
  play(
    fails(400, "Use 'max_completion_tokens' instead."),
    fails(400, "Tools need another reasoning_effort."),
    says("ok"),
  );
  await ask();
  expect(server.requests[2].body).toMatchObject({ max_completion_tokens: 50, reasoning_effort: "none" });
  expect(server.requests[2].body).not.toHaveProperty("max_tokens");
});

test("Gemini gets a stand-in for the signature of another model's call", async () => {
  const { ask, play, server } = await setUp();
  play(uses(["lookup"]), fails(400, "Function call is missing a thought_signature."), says("ok"));
  await ask({ messages: after(await ask()), model: "gemini" });
  expect(server.requests[2].body.messages[1].tool_calls[0].extra_content.google.thought_signature).toMatch(/^skip/);
});

test("a busy server that names its vision model is asked again, with the picture", async () => {
  const { ask, play, server } = await setUp();
  play(fails(503, "llama-vision is over capacity."), says("A dot."));
  const messages = [{ ...user("look"), images: [{ type: "image/png", base64: "AAAA" }] }];
  expect((await ask({ messages })).text).toBe("A dot.");
  expect(server.requests[1].body).toEqual(server.requests[0].body);
});

test("fields about tools stay out of a request that has none", async () => {
  const body = { temperature: 0.2, tool_choice: "auto", parallel_tool_calls: false };
  const { ask, server } = await setUp({}, ({ url }) => ({ endpointUrl: url, body }));
  await ask();
  await ask({ tools: [] });
  const sent = server.requests.map((request) => Object.keys(body).filter((name) => name in request.body));
  expect(sent).toEqual([Object.keys(body), ["temperature"]]);
});

test.each([
  { reasoning_details: [{ type: "reasoning.text", text: "Hm." }] },
  { content: [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }] },
])("reasoning in %j ends the wait for the first output", async (delta) => {
  const { ask, play } = await setUp({ firstOutputMs: 600_000, stallMs: 50, retries: 0 });
  play({ deltas: [delta, { content: "Late." }], gapMs: 600_000 });
  await expect(ask()).rejects.toMatchObject({ code: "model-stalled" });
});
