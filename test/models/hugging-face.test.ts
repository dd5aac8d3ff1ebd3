import { expect, onTestFinished, test } from "vitest";
import { json, listen } from "../support/loopback.ts";
import { setUp } from "./harness.ts";

const TOKEN = "hf_0123456789abcdef";

/** Sends the Hub's and the router's traffic to loopback, and notes where it was meant to go. */
async function hosted(provider, apiKey = TOKEN, headers = undefined) {
  const hub = await listen((request, response) => {
    if (request.url.includes("missing")) return json(response, 404, { error: "Repository not found" });
    const mapping = { provider: "groq", providerId: "groq-name", status: "live", task: "conversational" };
    json(response, 200, { inferenceProviderMapping: [mapping] });
  });
  onTestFinished(hub.close);
  const urls = [];
  const rewriting = (url, init) => {
    urls.push(url);
    return fetch(new URL(new URL(url).pathname, init.method === "POST" ? rig.server.url : hub.origin), init);
  };
  const rig = await setUp({ fetch: rewriting }, () => ({ provider, apiKey, headers }));
  return { ...rig, urls };
}

test("auto posts straight to the router, with the model's suffix", async () => {
  const { server, ask, urls } = await hosted("auto");
  await ask({ model: "org/model:cheapest" });
  expect(urls).toEqual(["https://router.huggingface.co/v1/chat/completions"]);
  expect(server.requests[0].body.model).toBe("org/model:cheapest");
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
});

test("a named provider is looked up once, and reached through the router", async () => {
  const { server, ask, urls } = await hosted("groq");
  await ask({ model: "org/routed" });
  await ask({ model: "org/routed" });
  expect(urls.map((url) => new URL(url).host)).toEqual([
    "huggingface.co",
    "router.huggingface.co",
    "router.huggingface.co",
  ]);
  expect(server.requests[0].body.model).toBe("groq-name");
});

test("the organisation that pays is named to the router", async () => {
  const { server, ask } = await hosted("auto", TOKEN, { "X-HF-Bill-To": "acme" });
  await ask({ model: "org/model" });
  expect(server.requests[0].headers["x-hf-bill-to"]).toBe("acme");
});

test("a provider's own key goes to that provider", async () => {
  const { ask, urls } = await hosted("groq", "gsk_0123456789");
  await ask({ model: "org/direct" });
  expect(new URL(urls[1]).host).toBe("api.groq.com");
});

test.each([
  ["an unknown model", "groq", TOKEN, "org/missing", "model-not-found"],
  ["a provider without the model", "together", TOKEN, "org/elsewhere", "model-settings"],
  ["auto with another kind of key", "auto", "sk-0123456789", "org/model", "model-settings"],
])("%s is an error with a remedy", async (_, provider, key, model, code) => {
  const { server, ask } = await hosted(provider, key);
  await expect(ask({ model })).rejects.toMatchObject({ code, remedy: expect.stringContaining("MODEL_ID") });
  expect(server.requests).toEqual([]);
});
