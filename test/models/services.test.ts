// What the hosted services are known to do, as stand-ins.
import { expect, onTestFinished, test, vi } from "vitest";
import { networkVariables } from "../../src/lib/network.ts";
import { failureOf, Refused, refusalIn } from "../../src/models/failure.ts";
import { createModel } from "../../src/models/index.ts";
import { listModels } from "../../src/models/list.ts";
import { providerOf } from "../../src/models/presets.ts";
import { memoryLog } from "../support/log.ts";
import { json, listen } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { anthropicEvents, startWire } from "../support/wires.ts";
import { after, drain, requestOf, setUp, tool, user } from "./harness.ts";

async function onWire(settings, reply) {
  const server = await startWire(reply);
  onTestFinished(server.close);
  const model = createModel({ id: "m", endpointUrl: server.url, ...settings }, memoryLog());
  return { server, ask: (fields) => drain(model.stream(requestOf(fields), new AbortController().signal)) };
}

test("the model sees parameter names that Anthropic takes, and the caller the original ones", async () => {
  const { server, ask, play } = await setUp();
  const names = ["$top", "top", "filter[name]", "ids[]", "ids", "名前", "住所", "x".repeat(65), ""];
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  const tools = [tool("find", { type: "object", properties, required: names })];
  const offered = () => server.requests.at(-1).body.tools[0].function.parameters;
  server.script = () => uses(["find", Object.fromEntries(offered().required.map((name, n) => [name, `${n}`]))]);
  const reply = await ask({ tools });
  const shown = Object.keys(offered().properties);
  expect(shown).toEqual(names.map(() => expect.stringMatching(/^[a-zA-Z0-9_.-]{1,64}$/)));
  expect(reply.calls[0].args).toEqual(Object.fromEntries(names.map((name, n) => [name, `${n}`])));
  play(says("Done."));
  await ask({ tools, messages: after(reply) });
  expect(Object.keys(JSON.parse(server.requests.at(-1).body.messages[1].tool_calls[0].function.arguments))).toEqual(
    shown,
  );
});

test.each([
  ["Please try again in 2.5s.", 2500],
  ["Please try again in 1m2s.", 62_000],
  ["Please try again in 820ms.", 820],
  ["Please retry after 6 seconds.", 6000],
  ["Please retry after 500 milliseconds.", 500],
  ["Try again in 1 minute and 30 Seconds.", 90_000],
  ["Please try again in a moment.", undefined],
])("a rate limit in a stream gives its wait in words: %s", (message, retryAfterMs) => {
  const refusal = refusalIn({ type: "invalid_request_error", code: "rate_limit_exceeded", message });
  expect(failureOf(refusal, requestOf(), {})).toMatchObject({ retry: true, retryAfterMs });
});

test("a request that exceeds the limit for a minute is an overflow", () => {
  const refusal = new Refused(429, "Request too large for gpt-6-luna on tokens per min (TPM): Limit 30000");
  expect(failureOf(refusal, requestOf(), {})).toMatchObject({ error: { code: "context-overflow" }, retry: undefined });
});

test("a model that takes no tools on Chat Completions is pointed to Responses", async () => {
  const { ask, play } = await setUp();
  play(fails(400, "Function tools with reasoning_effort are not supported"));
  await expect(ask()).rejects.toMatchObject({ remedy: expect.stringContaining('"api": "responses"') });
});

test.each([
  [undefined, 3.75],
  [6, 6],
])("a million tokens written to the cache, at cacheWrite %s, cost %s", async (cacheWrite, cost) => {
  const { ask } = await onWire(
    { api: "anthropic", price: { input: 3, cacheWrite, output: 0 } },
    anthropicEvents([], { usage: { input_tokens: 0, cache_creation_input_tokens: 1e6 } }),
  );
  expect((await ask()).usage).toMatchObject({ input: 1e6, cacheWrite: 1e6, cost });
});

test.each([
  ["model_context_window_exceeded", "context-overflow"],
  ["refusal", "model-filtered"],
])("Anthropic's %s is %s, and is billed", async (stop, code) => {
  const { ask } = await onWire({ api: "anthropic" }, anthropicEvents([], { stop }));
  await expect(ask()).rejects.toMatchObject({ code, usage: { input: 10, output: 5 } });
});

test("from GPT-5.6 the system prompt ends at a cache breakpoint, unless the server refuses it", async () => {
  const { server, ask } = await onWire({ api: "responses" }, fails(400, "Unknown parameter: prompt_cache_breakpoint"));
  const messages = [{ role: "system", text: "Be brief." }, user("hello")];
  for (const model of ["gpt-6-luna", "gpt-5.4"]) await expect(ask({ model, messages })).rejects.toThrow();
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes("prompt_cache_breakpoint"))).toEqual([
    true,
    false,
    false,
  ]);
});

test("a server's chat models are listed newest first, and anything but a list gives none", async () => {
  const data = ["old", "text-embedding-3", "bad\u001b[2J", "new"].map((id, created) => ({ id, created }));
  const http = await listen(({ url, headers }, response) => {
    const known = headers["x-api-key"] === "key" || headers.authorization === "Bearer key";
    json(response, known ? 200 : 401, known && url.startsWith("/v1/models") ? { data } : {});
  });
  onTestFinished(http.close);
  for (const api of ["chat", "anthropic"])
    expect(await listModels({ endpointUrl: http.origin, apiKey: "key", api })).toEqual(["new", "old"]);
  expect(await listModels({ endpointUrl: http.origin })).toEqual([]);
});

test.each([
  [{ provider: "auto" }, "huggingface"],
  [{ endpointUrl: "https://api.x.ai/v1" }, "x_ai"],
  [{ endpointUrl: "https://mine.openai.azure.com/openai/v1" }, "azure.ai.openai"],
  [{ endpointUrl: "http://localhost:8080" }, "openai"],
])("traces call %j %s", (settings, provider) => expect(providerOf(settings).provider).toBe(provider));

test("a Node child is told to use the proxy, but not for loopback", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("https_proxy", "proxy.example.com:3128");
  vi.stubEnv("no_proxy", ".example.com");
  expect(networkVariables()).toMatchObject({
    NODE_USE_ENV_PROXY: "1",
    HTTPS_PROXY: "http://proxy.example.com:3128",
    NO_PROXY: expect.stringMatching(/^\.example\.com,localhost,127\.0\.0\.1/),
  });
});
