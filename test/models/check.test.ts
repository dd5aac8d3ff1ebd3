import { expect, test } from "vitest";
import { checkModels } from "../../src/cli/doctor/models.ts";
import { checkModel, checkWindow } from "../../src/models/check.ts";
import { load } from "../config/harness.ts";
import { fails, says, uses } from "../support/model.ts";
import { setUp } from "./harness.ts";

test.each([
  ["calls the tool", uses(["ping", { word: "hello" }]), ["ok", "ok"]],
  ["only talks", says("ping hello"), ["ok", "fault"]],
  ["writes broken arguments", uses(["ping", "{word"]), ["ok", "fault"]],
  ["refuses tools", fails(400, "this model does not support tools"), ["ok", "fault"]],
  ["refuses the key", fails(401, "no"), ["fault"]],
  ["is busy", fails(503, "loading", { headers: { "retry-after": "30" } }), ["fault"]],
])("one request shows that a model %s", async (_, reply, statuses) => {
  const { server, settings, log, play } = await setUp();
  play(reply);
  const checks = await checkModel(settings, log);
  expect(checks.map((check) => check.status)).toEqual(statuses);
  expect(checks.filter((check) => check.status === "fault" && !check.remedy)).toEqual([]);
  expect(server.requests).toHaveLength(1);
});

test("an answer that keeps coming may take longer than timeoutSeconds", async () => {
  const { settings, log, play } = await setUp();
  play({ deltas: [...says("x".repeat(18), { chunk: 1 }).deltas, ...uses(["ping"]).deltas], gapMs: 200 });
  expect(await checkModel({ ...settings, timeoutSeconds: 3 }, log)).toMatchObject([{ status: "ok" }, { status: "ok" }]);
});

const firstWord = ({ text }) => uses(["ping", { word: /"(\w+)"/.exec(text)[1] }]);

test.each([
  ["reads it all", firstWord, "ok"],
  ["cuts it to 4,096 tokens", () => ({ ...uses(["ping"]), usage: { input: 4096 } }), "fault"],
  ["counts nothing, and knows its start", (request) => ({ ...firstWord(request), usage: null }), "ok"],
  ["counts nothing, and misses its start", () => says("Which word?", { usage: null }), "warning"],
  ["refuses it", () => fails(400, "prompt is too long"), "warning"],
])("a long prompt shows that a server %s", async (_, script, status) => {
  const { server, settings, log } = await setUp();
  server.script = script;
  expect(await checkWindow(settings, 32_000, log)).toMatchObject([{ status }]);
});

const sees = () => says("Yellow and green.");

test.each([
  ["sees it, with vision off", sees, {}, "warning", 'Set "vision": true in'],
  ["sees it, with vision on", sees, { vision: true }, "ok", "reads pictures"],
  ["sees it, with vision on in one channel", sees, { channels: { C01234567: { vision: true } } }, "ok", "is on"],
  ["guesses", () => says("Red, yellow, green and blue."), { vision: true }, "warning", 'Set "vision": false'],
  ["refuses it", () => fails(500, "image input is not supported"), {}, "ok", "does not read pictures"],
  [
    "refuses it, though named with vision",
    () => fails(400, "no"),
    { models: { main: { vision: true } } },
    "warning",
    "false under models.main",
  ],
  ["is busy", () => fails(503, "loading"), {}, "warning", "could not be tried"],
])("doctor shows a picture to a model that %s", async (_, script, more, status, words) => {
  const { server } = await setUp();
  server.script = (request) => (request.text.includes("image_url") ? script() : firstWord(request));
  const checks = await checkModels(load({ endpointUrl: server.url, model: "main", ...more }));
  const check = checks.find(({ name }) => name === "Pictures");
  expect([check.status, `${check.detail} ${check.remedy}`]).toEqual([status, expect.stringContaining(words)]);
});

test("doctor tries every model that the settings name, each once", async () => {
  const { server } = await setUp();
  server.script = (request) => (request.body.model === "spare" ? says("No.") : firstWord(request));
  const settings = load({
    endpointUrl: server.url,
    model: "main",
    models: { main: { fallback: "spare" }, spare: {} },
    channels: { C01234567: { model: "of-channel" }, C07654321: { model: "main" } },
    agents: { support: { model: "of-agent" } },
  });
  const checks = (await checkModels(settings)).filter(({ name }) => name.startsWith("Tool calling"));
  expect(checks.map(({ name, status }) => `${name} ${status}`)).toEqual([
    "Tool calling ok",
    "Tool calling (spare) fault",
    "Tool calling (of-channel) ok",
    "Tool calling (of-agent) ok",
  ]);
});
