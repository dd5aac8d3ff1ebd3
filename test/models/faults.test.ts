import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { OVERFLOW } from "../../src/agent/model.ts";
import { explain, ThreadlingError } from "../../src/lib/errors.ts";
import { MB } from "../../src/lib/limits.ts";
import { freePort } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { until } from "../support/until.ts";
import { KEY, raw, requestOf, setUp, user } from "./harness.ts";

const NEVER = 600_000;
const event = (delta, finish, more) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason: finish }], ...more })}`;
const half = `${event({ content: "Half" })}\n\n`;
const opened = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
const failure = (promise) => promise.then(expect.unreachable, (error) => error);

test.each([
  ["a 429", fails(429, "Too many tokens: reduce the length of the messages")],
  ["a 503", fails(503, "Loading model")],
  ["a gateway's page", raw("<html>Bad gateway</html>", "text/html", 502)],
  ["a broken error body", raw("{oops", "application/json", 500)],
  ["an early end", says("Half", { cut: true })],
  ["half a call", { ...uses(["deploy", ""]), cut: true }],
  ["a reset", (response) => opened(response).write(half, () => response.destroy())],
  ["a hang-up", (response) => response.destroy()],
  ["a broken event", raw(`${half}data: {"choi\n\n`)],
  ["an error in the stream", raw(`${half}data: {"error":{"message":"overloaded"}}\n\n`)],
  ["an error as the finish reason", says("Half", { finish: "error" })],
])("%s is tried again, and nothing of it remains", async (_, fault) => {
  const { server, ask, play } = await setUp();
  play(fault, says("Whole."));
  expect(await ask()).toMatchObject({ text: "Whole.", shown: "Whole.", calls: [] });
  expect(server.requests).toHaveLength(2);
});

test("comments, CRLF, a null error and an unterminated last event are read", async () => {
  const { ask, play } = await setUp();
  const text = 'say "error": null';
  play(
    raw(
      `: ping\r\n\r\ndata: {}\r\n\r\n${event({ content: text }, null, { error: null })}\r\n\r\n${event(null, "stop")}`,
    ),
  );
  expect((await ask()).text).toBe(text);
});

test("retries are bounded, and the log holds neither key nor text", async () => {
  const { server, ask, play, log } = await setUp();
  play(fails(503, `hello ${KEY}`));
  await expect(ask()).rejects.toMatchObject({ code: "model-unavailable" });
  expect([server.requests.length, log.lines.length]).toEqual([5, 4]);
  expect(JSON.stringify(log.lines)).not.toMatch(/hello|sk-test/);
});

test.each([
  ["seconds", () => "1"],
  ["a date", () => new Date(Date.now() + 2000).toUTCString()],
])("Retry-After in %s is waited for", async (_, header) => {
  const { server, ask } = await setUp();
  const times = [];
  server.script = () =>
    times.push(Date.now()) > 1 ? says("ok") : fails(429, "slow down", { headers: { "retry-after": header() } });
  await ask();
  expect(times[1] - times[0]).toBeGreaterThan(950);
});

test("a very long Retry-After is an error that names the wait", async () => {
  const { server, ask, play } = await setUp();
  play(fails(429, "daily limit", { headers: { "retry-after": "1800" } }));
  expect(explain(await failure(ask()))).toContain("30 minutes");
  expect(server.requests).toHaveLength(1);
});

test.each([
  [OVERFLOW, fails(400, "Too long", { code: "context_length_exceeded" })],
  [OVERFLOW, fails(400, "This model's maximum context length is 8192 tokens.")],
  [OVERFLOW, fails(400, "Input tokens exceed the configured limit of 272000 tokens.")],
  [OVERFLOW, fails(400, "The decoder prompt is longer than the maximum model length of 4096.")],
  [OVERFLOW, fails(500, "the request exceeds the available context size, try increasing it")],
  [OVERFLOW, { status: 400, body: { error: { type: "exceed_context_size_error" } } }],
  [
    OVERFLOW,
    { status: 422, body: { error: "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096" } },
  ],
  [OVERFLOW, raw("Input validation error: `inputs` must have less than 1024 tokens", "text/plain", 422)],
  [OVERFLOW, fails(400, "prompt is too long: 210000 tokens > 200000 maximum")],
  [OVERFLOW, raw('data: {"error":{"message":"maximum context length is 4096"}}\n\n')],
  [OVERFLOW, raw("", "text/html", 413)],
  ["model-key", fails(401, "Invalid credentials")],
  ["model-key", { status: 400, body: [{ error: { message: "API key not valid." } }] }],
  ["model-credit", fails(402, "You have exceeded your monthly included credits")],
  ["model-credit", fails(429, "Check your plan", { code: "insufficient_quota" })],
  ["model-not-found", fails(404, "Not Found")],
  ["model-not-found", fails(400, "The requested model 'x' does not exist.")],
  ["model-tools", fails(400, "gemma:2b does not support tools")],
  ["model-tools", fails(500, "tools param requires --jinja flag")],
  ["model-tools", fails(400, '"auto" tool choice requires --enable-auto-tool-choice')],
  ["model-tools", fails(404, "No endpoints found that support tool use.")],
  ["model-endpoint", raw("<html>Welcome</html>", "text/html")],
  ["model-filtered", says("Well", { finish: "content_filter" })],
  ["model-refused", fails(422, "Input validation error: `top_p` must be <= 1.0")],
])("%s is recognised and not tried again (%#)", async (code, reply) => {
  const { server, ask, play } = await setUp();
  play(reply);
  const error = await failure(ask());
  expect(error).toBeInstanceOf(ThreadlingError);
  expect(error).toMatchObject({ code, remedy: expect.stringMatching(/\w/) });
  expect(server.requests).toHaveLength(1);
});

test("a model without vision is named as such", async () => {
  const { ask, play } = await setUp();
  play(fails(500, "image input is not supported"));
  const messages = [{ ...user("look"), images: [{ type: "image/png", base64: "AAAA" }] }];
  await expect(ask({ messages })).rejects.toMatchObject({ code: "model-vision" });
});

test.each([
  fails(401, `Wrong key ${KEY} ${"and more ".repeat(99_999)}`),
  raw(`Wrong key ${KEY}`, "text/plain", 401),
  { status: 401, body: { detail: [{ msg: `Wrong key ${KEY}` }] } },
])("the server's words are quoted briefly, without the key (%#)", async (reply) => {
  const { ask, play } = await setUp();
  play(reply);
  const text = explain(await failure(ask()));
  expect(text).toMatch(/refused the key.*Wrong key \[secret\].*API_KEY/);
  expect(text.length).toBeLessThan(500);
});

test("a server that is not running is named, without the rest of its address", async () => {
  const port = await freePort();
  const { ask } = await setUp({}, () => ({ endpointUrl: `http://127.0.0.1:${port}/v1?key=hidden-value` }));
  expect((await failure(ask())).message).toBe(`The model's server at \`127.0.0.1:${port}\` refused the connection.`);
});

test.each([
  ["before any output", { firstOutputMs: 300 }, says("late", { delayMs: NEVER })],
  ["in mid-answer", { stallMs: 50 }, says("ab", { chunk: 1, gapMs: NEVER })],
])("a stall %s is tried once more, and its connections are closed", async (_, options, reply) => {
  const { server, ask, play, log } = await setUp(options);
  play(reply);
  await expect(ask()).rejects.toMatchObject({ code: "model-stalled" });
  expect(log.lines).toHaveLength(1);
  await until("the connections to close", () => server.requests.every((request) => request.aborted));
});

test("reading the prompt may take longer than a stall, also after an empty first chunk", async () => {
  const { ask, play } = await setUp({ stallMs: 200, retries: 0 });
  play((response) => {
    opened(response).write(`${event({ role: "assistant", content: "" })}\n\n`);
    setTimeout(() => response.end(`${event({ content: "ok" }, "stop")}\n\ndata: [DONE]\n\n`), 500);
  });
  expect((await ask()).text).toBe("ok");
});

test("an endless stream ends at the limit", async () => {
  const { server, ask, play } = await setUp();
  const block = Buffer.alloc(MB, "x");
  play((response) =>
    opened(response)
      .on("drain", () => response.write(block))
      .write(block),
  );
  await expect(ask()).rejects.toMatchObject({ code: "model-too-long" });
  await until("the connection to close", () => server.requests[0].aborted);
});

test.each([
  ["waiting for the answer", says("late", { delayMs: NEVER })],
  ["reading it", says("ab", { chunk: 1, gapMs: NEVER })],
])("an abort while %s throws its reason and closes the connection", async (_, reply) => {
  const { server, ask, play } = await setUp();
  play(reply);
  const [stop, reason] = [new AbortController(), new Error("stopped")];
  const outcome = failure(ask({}, stop.signal));
  await until("the request", () => server.requests.length);
  stop.abort(reason);
  expect(await outcome).toBe(reason);
  await until("the connection to close", () => server.requests[0].aborted);
});

test("an abort ends the wait for a retry, and nothing more is sent", async () => {
  const { server, ask, play, log } = await setUp({ backoffMs: NEVER });
  play(fails(503, "busy"));
  const stop = new AbortController();
  const outcome = failure(ask({}, stop.signal));
  await until("the wait", () => log.lines.length);
  stop.abort("stopped");
  expect([await outcome, await failure(ask({}, stop.signal)), server.requests.length]).toEqual([
    "stopped",
    "stopped",
    1,
  ]);
});

test("a reader that leaves early closes the connection, and leaves no listener", async () => {
  const { server, model, play } = await setUp();
  play(says("ab", { chunk: 1, gapMs: NEVER }));
  const { signal } = new AbortController();
  for await (const _ of model.stream(requestOf(), signal)) break;
  await until("the connection to close", () => server.requests[0].aborted);
  expect(getEventListeners(signal, "abort")).toEqual([]);
});
