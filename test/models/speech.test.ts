import { expect, onTestFinished, test } from "vitest";
import { checkModels } from "../../src/cli/doctor/models.ts";
import { embeddingsOf } from "../../src/models/embeddings.ts";
import { transcribe } from "../../src/models/speech.ts";
import { load } from "../config/harness.ts";
import { json, listen } from "../support/loopback.ts";
import { uses } from "../support/model.ts";
import { startSpeech } from "../support/speech.ts";
import { setUp } from "./harness.ts";

const RECORDING = { data: Buffer.from("\0hello"), type: "audio/ogg", extension: "ogg", seconds: 30 };
const { signal } = new AbortController();

async function served(more = {}, recording = RECORDING) {
  const speech = await startSpeech();
  onTestFinished(speech.close);
  const model = { id: "ears-1", name: "ears", endpointUrl: speech.url, ...more };
  return { speech, ask: () => transcribe(model, recording, signal, { backoffMs: 1 }) };
}

test("a request has the model's key, headers and fields", async () => {
  const body = { language: "de", temperature: 0, "include[]": ["a", "b"] };
  const { speech, ask } = await served({ apiKey: "key", headers: { "x-team": "7" }, body });
  expect((await ask()).text).toBe("hello");
  const [{ url, headers, form }] = speech.heard;
  expect([url, headers.authorization, headers["x-team"]]).toEqual(["/v1/audio/transcriptions", "Bearer key", "7"]);
  form.delete("file");
  expect(decodeURIComponent(String(new URLSearchParams(form)))).toBe(
    "language=de&temperature=0&include[]=a&include[]=b&model=ears-1&response_format=json",
  );
});

test.each([
  ["the server's seconds", { pricePerMinute: 6 }, { usage: { type: "duration", seconds: 10 } }, 1],
  ["the stated length", { pricePerMinute: 6 }, {}, 3],
  ["a transcript too long for the stated length", { pricePerMinute: 6 }, { text: "x".repeat(2500) }, 10],
  ["the server's tokens", { price: { input: 2, output: 10 } }, { usage: { input_tokens: 1e6, output_tokens: 1e5 } }, 3],
  ["nothing, without a price", {}, { usage: null }, undefined],
])("the cost goes by %s", async (_, prices, reply, cost) => {
  const { speech, ask } = await served(prices);
  speech.answer = () => [200, { text: "hello", ...reply }];
  const { usage } = await ask();
  expect(usage.cost).toBe(cost);
  expect(usage.input).toBeGreaterThan(0);
});

test.each([
  [[503, 429, 200], "hello"],
  [[500, 500, 500], "answered HTTP 500"],
  [[400], "answered HTTP 400"],
  [[307], "answered HTTP 307"],
])("the statuses %j give %s", async (statuses, outcome) => {
  const { speech, ask } = await served();
  speech.answer = () => [statuses[speech.heard.length - 1], { text: "hello" }];
  expect(await ask().then(({ text }) => text, String)).toContain(outcome);
  expect(speech.heard).toHaveLength(statuses.length);
});

test("a server that stays silent, or gives no text, is named", async () => {
  const { speech, ask } = await served({ timeoutSeconds: 0.5 });
  speech.answer = () => new Promise(() => {});
  await expect(ask()).rejects.toThrow("ears-1 did not answer (it took too long)");
  const other = await served();
  other.speech.answer = () => [200, { choices: [] }];
  await expect(other.ask()).rejects.toThrow("gave no transcript");
});

test("Hugging Face gets the recording as it is, with its type", async () => {
  const posts = [];
  const hub = await listen(({ method, headers }, response, raw) => {
    const mapping = {
      provider: "hf-inference",
      providerId: "org/ears",
      status: "live",
      task: "automatic-speech-recognition",
    };
    if (method === "GET") return json(response, 200, { inferenceProviderMapping: [mapping] });
    posts.push([headers.authorization, headers["content-type"], String(raw)]);
    json(response, 200, { text: " hello" });
  });
  onTestFinished(hub.close);
  const urls = [];
  function toLoopback(url, init) {
    urls.push(url);
    return fetch(hub.origin + new URL(url).pathname, init);
  }
  const model = { id: "org/ears", provider: "auto", apiKey: "hf_token" };
  expect((await transcribe(model, RECORDING, signal, { fetch: toLoopback })).text).toBe("hello");
  expect(urls.at(-1)).toBe("https://router.huggingface.co/hf-inference/models/org/ears");
  expect(posts).toEqual([["Bearer hf_token", "audio/ogg", "\0hello"]]);
});

test.each([
  [{ transcription: "eras" }, 'Did you mean "ears"?'],
  [
    { models: { ears: { provider: "groq", apiKey: "key" } } },
    "models.ears.provider is groq, which transcribes nothing",
  ],
  [{ limits: { dailyCost: 5 } }, "models.ears.pricePerMinute is missing"],
])("the settings %j are refused", (more, message) => {
  const models = { ears: { endpointUrl: "http://127.0.0.1:1/v1" } };
  expect(() => load({ transcription: "ears", models, ...more })).toThrow(message);
});

test("doctor tries both services' formats, and asks that model no chat", async () => {
  const [{ server }, { speech }] = [await setUp(), await served()];
  server.script = () => uses(["ping", { word: "hello" }]);
  const models = { ears: { endpointUrl: speech.url }, main: { endpointUrl: server.url } };
  const check = async () => (await checkModels(load({ transcription: "ears", models }))).at(-1);
  expect(await check()).toMatchObject({ name: "Transcription", status: "ok" });
  speech.answer = ({ name }) => (name.endsWith(".m4a") ? [400, { error: "cannot decode" }] : [200, { text: "" }]);
  expect(await check()).toMatchObject({ status: "fault", detail: expect.stringMatching(/Slack's AAC.*cannot decode/) });
  expect(speech.heard).toHaveLength(4);
});

test("a refusal that quotes the model's key is masked before it is cut short", async () => {
  const apiKey = `sk-${"k".repeat(200)}`;
  const { speech, ask } = await served({ apiKey });
  speech.answer = () => [401, { error: `Wrong key: ${apiKey}` }];
  await expect(ask()).rejects.toThrow("Wrong key: [secret]");

  const server = await listen((_request, response) => response.writeHead(401).end(`Wrong key: ${apiKey}`));
  onTestFinished(server.close);
  const embeddings = embeddingsOf({ models: { e: { id: "e", endpointUrl: server.origin, apiKey } }, embeddings: "e" });
  await expect(embeddings.embed(["text"], signal)).rejects.toThrow("Wrong key: [secret]");
});
