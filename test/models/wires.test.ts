import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Outage, OVERFLOW } from "../../src/agent/model.ts";
import { createModel } from "../../src/models/index.ts";
import { memoryLog } from "../support/log.ts";
import { fails } from "../support/model.ts";
import { anthropicEvents, responsesEvents, startWire } from "../support/wires.ts";
import { after, drain, KEY, requestOf, user } from "./harness.ts";

const THOUGHTFUL = [
  { thought: "Let me see.", signature: "sealed" },
  { text: "Looking." },
  { call: ["lookup", { key: "a" }] },
];
const OPENING = [{ role: "system", text: "Be brief." }, user("hello")];
const DONE = [{ text: "Done." }];

async function setUp(settings, ...replies) {
  const { url: endpointUrl, requests, close } = await startWire(...replies);
  onTestFinished(close);
  const model = createModel({ id: "m", endpointUrl, apiKey: KEY, ...settings }, memoryLog(), { backoffMs: 1 });
  const ask = (messages = OPENING, fields = {}) =>
    drain(model.stream(requestOf({ messages, ...fields }), new AbortController().signal));
  return { requests, ask, sent: (index) => JSON.stringify(requests.at(index).body) };
}

describe.each([
  { api: "anthropic", eventsOf: anthropicEvents, path: "/v1/messages", limit: "max_tokens", filter: "refusal" },
  {
    api: "responses",
    eventsOf: responsesEvents,
    path: "/v1/responses",
    limit: "max_output_tokens",
    filter: "content_filter",
  },
])("$api", ({ api, eventsOf, path, limit, filter }) => {
  test("a request carries the model's settings and pictures, and its reply text and calls", async () => {
    const settings = { api, headers: { "X-Team": "blue" }, body: { temperature: 0.2 }, maxOutputTokens: 777 };
    const { ask, requests, sent } = await setUp(settings, eventsOf(THOUGHTFUL));
    const reply = await ask([{ ...user("look"), images: [{ type: "image/png", base64: "iVBORw0KGgo=" }] }]);
    expect(reply).toMatchObject({ shown: "Looking.", calls: [{ name: "lookup", args: { key: "a" } }] });
    expect(reply.usage).toEqual({ input: 10, output: 5 });
    expect(requests).toMatchObject([
      { url: path, headers: { "x-team": "blue" }, body: { temperature: 0.2, [limit]: 777 } },
    ]);
    expect(JSON.stringify(requests[0].headers)).toContain(KEY);
    expect(sent(0)).toMatch(/image\/png.*iVBORw0KGgo=/);
  });

  test("sealed reasoning goes back ahead of its call, and only to the model that wrote it", async () => {
    const { ask, sent } = await setUp({ api }, eventsOf(THOUGHTFUL), eventsOf(DONE));
    const messages = JSON.parse(JSON.stringify(after(await ask(), OPENING)));
    await ask(messages);
    await ask(messages, { model: "another" });
    expect(sent(1)).toMatch(/"sealed".*"Looking\.".*"lookup".*"done"/);
    expect(sent(2)).toMatch(/"Looking\.".*"lookup".*"done"/);
    expect(sent(2)).not.toMatch(/sealed|Let me see/);
  });

  test("reasoning that is refused after a compaction stays out, and newer reasoning goes back", async () => {
    const refused = fails(400, "The signature is bound to a different conversation.");
    const newer = [{ thought: "Again.", signature: "resealed" }, { call: ["deploy", {}] }];
    const { ask, sent } = await setUp({ api }, eventsOf(THOUGHTFUL), refused, eventsOf(newer), eventsOf(DONE));
    const messages = after(await ask(), OPENING);
    await ask(after(await ask(messages), messages));
    expect([1, 2, 3].map((index) => sent(index).match(/\w*sealed/g))).toEqual([["sealed"], null, ["resealed"]]);
  });

  test("a stream that breaks off or reports an overload is tried again", async () => {
    const begun = eventsOf([{ text: "Half" }]).slice(0, 3);
    const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
    const { ask, requests } = await setUp({ api }, begun, [...begun, overloaded], fails(529, "busy"), eventsOf(DONE));
    expect([(await ask()).shown, requests.length]).toEqual(["Done.", 4]);
  });

  test("the output limit, a filter, an overflow and a lack of credit are told apart", async () => {
    const noCredit = [{ type: "error", error: { code: "insufficient_quota", message: "Pay up." } }];
    const endings = [limit, filter].map((stop) => eventsOf(DONE, { stop }));
    const { ask } = await setUp({ api }, ...endings, fails(400, "prompt is too long"), noCredit);
    expect(await ask()).toMatchObject({ text: "Done.", truncated: true });
    await expect(ask()).rejects.toMatchObject({ code: "model-filtered" });
    await expect(ask()).rejects.toMatchObject({ code: OVERFLOW });
    await expect(ask()).rejects.toBeInstanceOf(Outage);
  });

  test("with no key, neither the environment's nor a made-up one is sent", async () => {
    for (const name of ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"]) vi.stubEnv(name, "ambient");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { ask, requests } = await setUp({ api, apiKey: undefined }, eventsOf(DONE));
    await ask();
    expect(JSON.stringify(requests)).not.toContain("ambient");
    expect(Object.keys(requests[0].headers).join()).not.toMatch(/authorization|x-api-key/);
  });
});

test("Anthropic's cache is marked after the prompt and at the end, and its tokens are priced apart", async () => {
  const usage = { cache_read_input_tokens: 900, cache_creation_input_tokens: 90 };
  const price = { input: 3, cachedInput: 0.3, output: 15 };
  const { ask, requests, sent } = await setUp({ api: "anthropic", price }, anthropicEvents(THOUGHTFUL, { usage }));
  const reply = await ask();
  expect(reply.usage).toEqual({
    input: 1000,
    cached: 900,
    cacheWrite: 90,
    output: 5,
    cost: expect.closeTo(712.5e-6, 9),
  });
  await ask(after(reply, OPENING));
  const { system, messages } = requests[1].body;
  for (const block of [system.at(-1), messages.at(-1).content.at(-1)]) {
    expect(block.cache_control).toEqual({ type: "ephemeral" });
  }
  expect(sent(1).match(/cache_control/g)).toHaveLength(2);
});

test("Claude goes on without thinking after another model's calls, for that request only", async () => {
  const settings = { api: "anthropic", body: { thinking: { type: "enabled", budget_tokens: 1024 } } };
  const refused = fails(400, "Expected `thinking` or `redacted_thinking`, but found `tool_use`.");
  const { ask, requests } = await setUp(settings, refused, anthropicEvents(DONE));
  await ask(after({ text: "", calls: [{ id: "functions.lookup:0", name: "lookup", args: {} }] }, OPENING));
  await ask();
  expect(requests.map(({ body }) => "thinking" in body)).toEqual([true, false, true]);
  expect(requests[1].body.messages[1].content[0].id).toMatch(/^[\w-]+$/);
});

test("Responses stores nothing, keeps one cache key and the phase, and has no strict tools", async () => {
  const usage = { input_tokens_details: { cached_tokens: 8 } };
  const { ask, requests } = await setUp({ api: "responses" }, responsesEvents(THOUGHTFUL, { usage }));
  const reply = await ask();
  await ask(after(reply, OPENING));
  expect(reply.usage).toEqual({ input: 10, cached: 8, output: 5 });
  expect(requests[1].body).toMatchObject({
    store: false,
    include: ["reasoning.encrypted_content"],
    prompt_cache_key: expect.stringContaining(requests[0].body.prompt_cache_key),
    tools: [{ strict: false }, { strict: false }],
    input: expect.arrayContaining([expect.objectContaining({ role: "assistant", phase: "commentary" })]),
  });
});

test("an open model's plain reasoning is neither shown nor sent back, and its events need no index", async () => {
  const [created, ...rest] = responsesEvents([{ call: ["lookup", { key: "a" }] }]);
  const item = { type: "reasoning", id: "rs_1", encrypted_content: "" };
  const thinking = [
    { type: "response.output_item.added", item },
    { type: "response.reasoning_text.delta", item_id: item.id, delta: "Let me see." },
    { type: "response.output_item.done", item },
  ];
  const events = [created, ...thinking, ...rest].map(({ output_index: _, ...event }) => event);
  const { ask, requests } = await setUp({ api: "responses" }, events);
  const reply = await ask();
  await ask(after(reply, OPENING));
  expect(reply).toMatchObject({ shown: "", calls: [{ args: { key: "a" } }] });
  expect(requests[1].body.input.filter(({ type }) => type === "reasoning")).toEqual([]);
});

test("a model that declines in its own words has answered", async () => {
  const { ask } = await setUp({ api: "responses" }, responsesEvents([{ refusal: "I would rather not." }]));
  expect((await ask()).shown).toBe("I would rather not.");
});

test.each([{ api: "anthropic" }, { headers: { "api-key": KEY } }])(
  "with %j, no redirect is followed",
  async (settings) => {
    const elsewhere = await startWire(anthropicEvents(DONE));
    onTestFinished(elsewhere.close);
    const { ask } = await setUp(settings, { status: 307, headers: { location: `${elsewhere.url}/messages` } });
    await expect(ask()).rejects.toMatchObject({ code: "model-endpoint" });
    expect(elsewhere.requests).toEqual([]);
  },
);
