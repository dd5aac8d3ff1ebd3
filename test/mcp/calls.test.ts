import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { MINUTE } from "../../src/lib/limits.ts";
import { toResult } from "../../src/mcp/results.ts";
import { until } from "../support/until.ts";
import { scopeOf, scripted, skippableTime, start, toolServer } from "./rig.ts";

const LONG = 600_000;
const schema = { type: "object", properties: { size: { type: "string", enum: ["small", "large"] } } };

test("text, failures and pictures come back, and no listener stays on the signal", async () => {
  const { run } = await start([toolServer().server]);
  const { signal } = new AbortController();
  expect(await run("ops__lookup", { key: "k" }, { signal })).toEqual({ outcome: "ok", text: "value of k" });
  expect(await run("ops__fail", {}, { signal })).toEqual({ outcome: "failed", text: "it failed" });
  const chart = await run("ops__chart", {}, { signal });
  expect(chart.files).toMatchObject([{ name: "image-1.png", type: "image/png" }]);
  expect(chart.text).toBe("[File image-1.png: image/png, 69 bytes]");
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test.each([-32602, -32000, -32001])("a write that the server answers with error %i has failed", async (code) => {
  const { run } = await start([scripted("s", `{ "tools/call": () => { throw { code: ${code}, message: "no" }; } }`)]);
  expect(await run("s__act")).toMatchObject({ outcome: "failed", text: expect.stringContaining("no") });
});

test("a stop cancels at once: a write's outcome is unknown, and a read has failed", async () => {
  const { server, journal } = toolServer();
  const { run } = await start([server]);
  const stop = new AbortController();
  const calls = ["ops__change", "ops__wait"].map((name) => run(name, { ms: LONG }, { signal: stop.signal }));
  await until("both to start", () => journal("change").length && journal("wait").length);
  stop.abort();
  expect(await Promise.all(calls)).toMatchObject([{ outcome: "unknown" }, { outcome: "failed" }]);
  await until("both to be cancelled", () => journal("cancelled").length === 2);
  expect(await run("ops__change", {}, { signal: stop.signal })).toMatchObject({ outcome: "failed" });
  expect(journal("change")).toHaveLength(1);
});

test("a silent call times out", async () => {
  const { server, journal } = toolServer();
  const { run } = await start([server]);
  const skip = skippableTime();
  const call = run("ops__change", { ms: LONG });
  await until("it to start", () => journal("change").length);
  await skip(5 * MINUTE);
  expect(await call).toMatchObject({ outcome: "unknown", text: expect.stringContaining("silent for 5 minutes") });
});

test("progress is shown and extends the timeout, up to a total", async () => {
  const { run } = await start([toolServer().server]);
  const skip = skippableTime();
  const lines = [];
  const call = run("ops__wait", { ms: LONG }, { progress: (line) => lines.push(line) });
  for (let step = 0; step < 15; step++) {
    await until("progress", () => lines.length > step);
    lines.length = step + 1;
    await skip(4 * MINUTE);
  }
  expect(lines[0]).toMatch(/^\d+%$/);
  expect((await call).text).toContain("ran for 60 minutes");
});

test("the timeout stands still while a form is open", async () => {
  const { run } = await start([toolServer().server]);
  const skip = skippableTime();
  const elicit = () => skip(14 * MINUTE).then(() => ({ action: "accept", content: { size: "large" } }));
  expect((await run("ops__ask", { schema }, { elicit })).text).toBe('{"action":"accept","content":{"size":"large"}}');
});

test("a form that may be another thread's reaches nobody; within one thread it is asked", async () => {
  const { server, journal } = toolServer();
  const { run } = await start([server]);
  const asked = [];
  const as = (thread, more) => ({
    scope: scopeOf({ thread }),
    elicit: async () => asked.push(thread) && { action: "decline" },
    ...more,
  });
  const stop = new AbortController();
  const waiting = run("ops__wait", { ms: LONG }, as("1", { signal: stop.signal }));
  await until("it to start", () => journal("wait").length);
  expect((await run("ops__ask", { schema }, as("2"))).text).toMatch(/"cancel".*\n.*could not be told/);
  expect((await run("ops__ask", { schema }, as("1"))).text).toBe('{"action":"decline"}');

  // The server may still be at work on a call that was stopped.
  const skip = skippableTime();
  stop.abort();
  await waiting;
  expect((await run("ops__ask", { schema }, as("2"))).text).toContain('"cancel"');
  await skip(MINUTE);
  await run("ops__ask", { schema }, as("2"));
  expect(asked).toEqual(["1", "2"]);
});

test("a page that the server needs first is shown, unless it is no web page, and the call is not sent again", async () => {
  const script = `{ "tools/call": ({ arguments: { url } }) => {
    if (state[url]) return text("sent again");
    state[url] = true;
    throw { code: -32042, message: "visit", data: { elicitations: [{ mode: "url", url, message: "Pay" }] } };
  } }`;
  const { run } = await start([scripted("s", script)]);
  const asked = [];
  const elicit = async (question) => asked.push(question) && { action: "accept" };
  expect((await run("s__act", { url: "https://pay.test/x" }, { elicit })).text).toContain("call the tool again");
  expect((await run("s__act", { url: "javascript:go()" }, { elicit })).text).toContain("was not done");
  expect(asked).toEqual([{ message: "Pay", url: "https://pay.test/x" }]);
});

test("a result of 30 MB arrives whole; a larger one is refused, and the server comes back", async () => {
  const { run } = await start([toolServer().server]);
  expect((await run("ops__dump", { kb: 30 * 1024 })).text).toHaveLength(30 * 2 ** 20 - 1);
  expect(await run("ops__dump", { kb: 40 * 1024 })).toMatchObject({
    outcome: "failed",
    text: expect.stringMatching(/more than 32 MB/),
  });
  expect((await run("ops__lookup", { key: "k" })).outcome).toBe("ok");
});

test.each([
  [{ content: [] }, "(no output)"],
  [{ content: [], structuredContent: { a: 1 } }, '{"a":1}'],
  [{ structuredContent: [1, 2] }, "[1,2]"],
  [
    { content: [{ type: "text", text: '{ "a": 1, "b": 2 }' }], structuredContent: { b: 2, a: 1 } },
    '{ "a": 1, "b": 2 }',
  ],
  [{ content: [{ type: "text", text: "hello" }], structuredContent: { content: "hello" } }, "hello"],
  [{ content: [{ type: "text", text: "Found 1" }], structuredContent: { ids: [7] } }, 'Found 1\n{"ids":[7]}'],
  [{ content: [{ type: "resource_link", uri: "a://b", name: "B" }] }, "[Resource a://b: B]"],
  [{ content: [{ type: "audio", mimeType: "audio/x-wav", data: "AAAA" }] }, "[File audio-1.wav: audio/x-wav, 3 bytes]"],
  [
    { content: [{ type: "resource", resource: { uri: "a://b", mimeType: "text/csv", blob: btoa("a-secret-value") } }] },
    "[Resource a://b]\n[secret]",
  ],
  [
    { content: [{ type: "resource", resource: { uri: "a://b/../c d.pdf?x", blob: "AAAA" } }] },
    "[Resource a://b/../c d.pdf?x]\n[File c_d.pdf: application/octet-stream, 3 bytes]",
  ],
  [{ content: [{ type: "novel", x: 1 }, null] }, '{"type":"novel","x":1}\nnull'],
])("%j reads as %j", async (result, text) => {
  expect((await toResult(result, ["a-secret-value"])).text).toBe(text);
});

test("a file that holds a token is withheld, and the others are passed on", async () => {
  const image = (content) => ({ type: "image", mimeType: "image/png", data: btoa(content) });
  const { text, files } = await toResult({ content: [image("Bearer an-access-token"), image("x")] }, [
    "an-access-token",
  ]);
  expect(text).toContain("image-1.png was withheld");
  expect(files.map(({ name }) => name)).toEqual(["image-2.png"]);
});

test("a large value that is sent twice is read once, and characters survive being split between chunks", async () => {
  const script = `{ "tools/call": () => {
    const value = { a: "€".repeat(2 ** 20), b: 1 };
    return { ...text(JSON.stringify(value, null, 1)), structuredContent: value };
  } }`;
  const { text } = await (await start([scripted("s", script)])).run("s__act");
  expect(text === JSON.stringify({ a: "€".repeat(2 ** 20), b: 1 }, null, 1)).toBe(true);
});
