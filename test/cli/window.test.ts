import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { askWindow } from "../../src/models/window.ts";
import { json, listen } from "../support/loopback.ts";
import { startModel, uses } from "../support/model.ts";
import { emptyFolder, threadling } from "./harness.ts";

/** A model that passes the checks, behind a server that has these pages. Resolves with its endpoint. */
async function serverWith(pages) {
  const model = await startModel();
  model.script = () => uses(["ping", { word: "hello" }]);
  const { origin, close } = await listen(async ({ method, url }, response, body) => {
    const page = pages[url.split("?")[0]];
    if (method === "GET") return json(response, page ? 200 : 404, page ?? { error: "Not found" });
    const reply = await fetch(`${model.url}/chat/completions`, { method, body });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(await reply.text());
  });
  onTestFinished(() => Promise.all([close(), model.close()]));
  return `${origin}/v1`;
}

const props = (n_ctx) => ({ "/props": { default_generation_settings: { n_ctx } } });
const list = (fields) => ({
  data: [
    { id: "other", max_model_len: 1, loaded_context_length: 1 },
    { id: "m", ...fields },
  ],
});
const router = {
  "/v1/models": list({
    providers: [
      { provider: "groq", status: "live", supports_tools: true, context_length: 131_072 },
      { provider: "novita", status: "live", supports_tools: true, context_length: 65_536 },
      { provider: "nscale", status: "live", supports_tools: false, context_length: 4096 },
      { provider: "together", status: "live" },
    ],
  }),
};

test.each([
  ["llama.cpp", "m", props(8192), 8192],
  ["llama.cpp with no model loaded", "m", props(0), undefined],
  ["Ollama", "m", { "/api/ps": { models: [{ model: "m:latest", context_length: 4096 }] } }, 4096],
  ["LM Studio", "m", { "/api/v0/models": list({ max_context_length: 131_072, loaded_context_length: 4096 }) }, 4096],
  ["LM Studio with no model loaded", "m", { "/api/v0/models": list({ max_context_length: 131_072 }) }, undefined],
  ["vLLM", "m", { "/v1/models": list({ max_model_len: 16_384 }) }, 16_384],
  [
    "OpenRouter",
    "m:nitro",
    { "/v1/models": list({ context_length: 200_000, top_provider: { context_length: null } }) },
    200_000,
  ],
  ["Hugging Face's router", "m:fastest", router, 65_536],
  ["Hugging Face's router with a provider", "m:groq", router, 131_072],
  ["a server that gives nonsense", "m", { "/v1/models": list({ max_model_len: "many" }) }, undefined],
])("the window at %s", async (_name, id, pages, window) => {
  expect(await askWindow({ id, endpointUrl: await serverWith(pages) })).toBe(window);
});

test("the window is found when the server closes the connection that asks for it", async () => {
  let asked = 0;
  const { origin, close } = await listen(({ url, socket }, response) => {
    if (!url.startsWith("/props")) return json(response, 404, {});
    return asked++ ? json(response, 200, props(8192)["/props"]) : socket.destroy();
  });
  onTestFinished(close);
  expect(await askWindow({ id: "m", endpointUrl: `${origin}/v1` })).toBe(8192);
});

test("init writes the server's window, and doctor reports each setting that is larger", async () => {
  const [cwd, endpointUrl] = [emptyFolder(), await serverWith(props(8192))];
  await threadling(["init", "--endpoint-url", endpointUrl, "--model", "m", "--tools", "none"], { cwd });
  const agent = JSON.parse(readFileSync(join(cwd, "agent.json"), "utf8"));
  expect(agent.contextTokens).toBe(8192);
  expect((await threadling(["doctor"], { cwd })).stdout).toMatch(/✓ Context window.*8192/);

  const larger = { contextTokens: undefined, channels: { C0123456789: { contextTokens: 9000 } } };
  writeFileSync(join(cwd, "agent.json"), JSON.stringify({ ...agent, ...larger }));
  const { code, stdout } = await threadling(["doctor"], { cwd });
  expect(code).toBe(1);
  expect(stdout).toMatch(/✗ Context window.*8192.*128000.*"contextTokens": 8192 in agent.json/s);
  expect(stdout).toMatch(/9000.*"contextTokens": 8192 under channels.C0123456789/s);
});
