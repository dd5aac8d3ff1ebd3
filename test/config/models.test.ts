import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PRESETS } from "../../src/models/presets.ts";
import { load, problemsOf } from "./harness.ts";

const HF_TOKEN = "hf_0123456789abcdef";
const [TOP, OTHER] = ["http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"];
const env = { API_KEY: "the-top-key", OWN_KEY: "its-own-key", HF_TOKEN };

test.each([
  [{}, { endpointUrl: TOP, apiKey: "the-top-key" }],
  [{ endpointUrl: `${TOP}/` }, { endpointUrl: TOP, apiKey: "the-top-key" }],
  [{ apiKey: "${env:OWN_KEY}" }, { endpointUrl: TOP, apiKey: "its-own-key" }],
  [{ endpointUrl: OTHER }, { endpointUrl: OTHER }],
  [
    { endpointUrl: OTHER, apiKey: "${env:OWN_KEY}" },
    { endpointUrl: OTHER, apiKey: "its-own-key" },
  ],
  [{ provider: "groq" }, { provider: "groq", apiKey: HF_TOKEN }],
])("the named model %j is asked at %j", (entry, server) => {
  const { models, secrets } = load({ endpointUrl: TOP, models: { one: entry } }, env);
  expect(models.one).toEqual({ id: "one", name: "one", ...server });
  expect(secrets).toContain(server.apiKey ?? HF_TOKEN);
});

test("MODEL_ID takes a name or an id, and a list of models alone means the first", () => {
  const models = { first: { id: "a", endpointUrl: OTHER }, second: { id: "b", endpointUrl: OTHER } };
  const ids = [{}, { MODEL_ID: "second" }, { MODEL_ID: "constructor" }].map((one) => load({ models }, one).model.id);
  expect(ids).toEqual(["a", "b", "constructor"]);
});

test.each([
  [{ a: { fallback: "b" }, b: { fallback: "a" } }, /cycle \(a → b → a\)/],
  [{ a: { fallback: "a" } }, /cycle \(a → a\)/],
  [{ a: { fallback: "b" }, b: { fallback: "c" }, c: { fallback: "b" } }, /cycle \(b → c → b\)/],
  [{ main: { fallback: "spar" }, spare: {} }, /Did you mean "spare"/],
  [{ a: { api: "anthropic", provider: "groq" } }, /endpointUrl is missing/],
  [{ a: { provider: "anthropic" } }, /https:\/\/api\.anthropic\.com\/v1/],
  [{ a: { endpointUrl: OTHER, apiKey: "${env:HF_TOKEN}" } }, /goes to Hugging Face only/],
  [{ a: { endpointUrl: OTHER, apiKey: "${env:UNSET}" } }, /UNSET/],
  [{ a: { body: { messages: [] } } }, /written by the agent/],
])("the models %j are refused", (models, problem) => {
  expect(problemsOf(() => load({ endpointUrl: TOP, models }, env))).toEqual([expect.stringMatching(problem)]);
});

test.each([
  [{ HTTPS_PROXY: "socks5://127.0.0.1:1" }, /HTTPS_PROXY is not the address of an HTTP proxy/],
  [{ NODE_EXTRA_CA_CERTS: "agent.json" }, /NODE_EXTRA_CA_CERTS names no file of certificates/],
])("%j is refused", (variables, problem) => {
  expect(problemsOf(() => load({}, variables))).toEqual([expect.stringMatching(problem)]);
});

test("every recipe in docs/reference/models.md loads, and each provider of init has one", () => {
  const page = readFileSync(new URL("../../docs/reference/models.md", import.meta.url), "utf8");
  const keys = Object.fromEntries([...page.matchAll(/env:(\w+)/g)].map(([, name]) => [name, `key-of-${name}`]));
  const recipes = [...page.matchAll(/```jsonc\n(.*?)```/gs)].map(([, text]) => load(text, { ...keys, HF_TOKEN }));
  const inTable = [...page.matchAll(/^\| .*? \| `(http\S+)` \|/gm)].map(([, endpointUrl]) =>
    load({ endpointUrl, model: "some-model", apiKey: "some-key" }),
  );
  const endpoints = [...recipes, ...inTable].flatMap(({ model, models }) => [model, ...Object.values(models)]);
  for (const { endpointUrl, api } of PRESETS) {
    expect(endpoints.map((one) => [one.endpointUrl, one.api])).toContainEqual([endpointUrl, api]);
  }
});
