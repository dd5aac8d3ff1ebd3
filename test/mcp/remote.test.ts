import { expect, onTestFinished, test } from "vitest";
import { MINUTE } from "../../src/lib/limits.ts";
import { json, listen } from "../support/loopback.ts";
import { until } from "../support/until.ts";
import { serveEverything } from "./everything.ts";
import { remote, scopeOf, scripted, skippableTime, start } from "./rig.ts";

test("over HTTP, forms that are open together each reach their own thread, and static headers are sent", async () => {
  const { origin, seen } = await serveEverything();
  const { run, names } = await start([remote("all", `${origin}/mcp`, { headers: { "X-Key": "k" } })]);
  await expect.poll(names, { timeout: 30_000 }).toContain("all__trigger-url-elicitation");
  const asked = {};
  const ask = (thread) => {
    const elicit = async ({ message }) => {
      asked[thread] = message;
      await until("all to be open", () => Object.keys(asked).length === 3);
      return { action: "accept" };
    };
    const args = { url: "https://pay.test/", message: `for ${thread}` };
    return run("all__trigger-url-elicitation", args, { scope: scopeOf({ thread }), elicit });
  };
  await Promise.all(["1", "2", "3"].map(ask));
  expect(asked).toEqual({ 1: "for 1", 2: "for 2", 3: "for 3" });
  expect(seen.filter(({ headers }) => headers["x-key"] !== "k")).toEqual([]);
});

test("after a session expires, calls go to one new session and each runs once", async () => {
  const { origin, sessions, count } = await serveEverything();
  const { run, find } = await start([remote("all", `${origin}/mcp`)]);
  await find("all__echo");
  sessions.clear();
  const results = await Promise.all(["a", "b", "c"].map((message) => run("all__echo", { message })));
  expect(results.map((result) => result.text)).toEqual(["Echo: a", "Echo: b", "Echo: c"]);
  expect([count("initialize"), count("tools/call")]).toEqual([2, 3]);
});

test.each(["mcp", "sse"])("at /%s a stop is sent on, a broken stream ends its call, and calls go on", async (path) => {
  const { origin, server, count } = await serveEverything();
  const { run } = await start([remote("all", `${origin}/${path}`)]);
  const long = async (signal) => {
    let started;
    const progress = () => {
      started = true;
    };
    const call = run("all__trigger-long-running-operation", { duration: 50, steps: 500 }, { signal, progress });
    await until("progress", () => started);
    return { call };
  };
  const stop = new AbortController();
  const stopped = await long(stop.signal);
  stop.abort();
  expect((await stopped.call).text).toBe("The call was stopped.");
  await until("the cancellation", () => count("notifications/cancelled"));
  const broken = await long(new AbortController().signal);
  server.closeAllConnections();
  expect((await broken.call).outcome).toBe("failed");
  await until("a call to work", async () => (await run("all__echo", { message: "a" })).outcome === "ok");
});

/** A server with the write `act`, which `handle(response, id)` answers. */
async function serve(handle, isUp = () => true) {
  const calls = [];
  const http = await listen((request, response, body) => {
    response.setHeader("connection", "close");
    if (!isUp()) return json(response, 503, {});
    if (request.method !== "POST") return json(response, 405, {});
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/call") return calls.push(params) && handle(response, id);
    const about = {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "s", version: "1" },
    };
    const result = method === "initialize" ? about : { tools: [{ name: "act", inputSchema: { type: "object" } }] };
    json(response, 200, { jsonrpc: "2.0", id, result });
  });
  onTestFinished(http.close);
  return { ...http, ...(await start([remote("s", http.origin)])), calls };
}

const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });

test.each([
  ["a dropped connection", "unknown", (response) => response.destroy()],
  ["a stream that ends early", "unknown", (response) => stream(response).end(": nothing\n\n")],
  ["HTTP 502", "unknown", (response) => json(response, 502, {})],
  ["too large a body", "unknown", (response) => stream(response).end(`data: ${"x".repeat(34 * 2 ** 20)}`)],
  ["HTTP 429", "failed", (response) => json(response, 429, {})],
])("a write that meets %s is %s, and is sent once", async (_, outcome, handle) => {
  const { run, calls } = await serve(handle);
  expect((await run("s__act")).outcome).toBe(outcome);
  expect(calls).toHaveLength(1);
});

test("a write to a server that is down has failed", async () => {
  const { run, close } = await serve();
  await close();
  expect(await run("s__act")).toEqual({ outcome: "failed", text: "The server cannot be reached (ECONNREFUSED)." });
});

test("a server that was down at the start serves the first task after its return", async () => {
  const skip = skippableTime();
  let up = false;
  const { names } = await serve(undefined, () => up);
  expect(await names()).toEqual([]);
  up = true;
  await skip(MINUTE);
  expect(await names()).toEqual(["s__act"]);
});

/** The methods of a server of 2026-07-28, as source. Its tool asks for a size before it answers. */
const NEWEST = `{
  initialize: () => { throw { code: -32022, message: "Unsupported", data: { supported: ["2026-07-28"] } }; },
  "server/discover": () => ({ resultType: "complete", ttlMs: 0, cacheScope: "private",
    supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, instructions: "Be brief." }),
  "tools/list": () => ({ resultType: "complete", ttlMs: 0, cacheScope: "private",
    tools: [{ name: "order", inputSchema: { type: "object" } }] }),
  "tools/call": ({ arguments: { message }, inputResponses }) => inputResponses
    ? { resultType: "complete", content: [{ type: "text", text: inputResponses.size.content.size }] }
    : { resultType: "input_required", inputRequests: { size: { method: "elicitation/create", params: {
        message, requestedSchema: { type: "object", properties: { size: { type: "string" } } } } } } },
}`;

async function serveNewest() {
  const methods = new Function(`return ${NEWEST}`)();
  const http = await listen((_request, response, body) => {
    const { id, method, params } = JSON.parse(body);
    try {
      json(response, 200, { jsonrpc: "2.0", id, result: methods[method](params) });
    } catch (error) {
      json(response, 400, { jsonrpc: "2.0", id, error });
    }
  });
  onTestFinished(http.close);
  return remote("new", http.origin);
}

test.each(["stdio", "HTTP"])("a server that speaks only 2026-07-28 works over %s, forms included", async (kind) => {
  const { run, tools } = await start([kind === "HTTP" ? await serveNewest() : scripted("new", NEWEST)]);
  expect(await tools.tools(scopeOf())).toMatchObject({
    problems: [],
    instructions: [expect.stringContaining("brief")],
  });
  const order = (thread) => {
    const elicit = async ({ message }) => ({ action: "accept", content: { size: `${message} asked in ${thread}` } });
    return run("new__order", { message: thread }, { scope: scopeOf({ thread }), elicit });
  };
  const results = await Promise.all(["1", "2"].map(order));
  expect(results.map((result) => result.text)).toEqual(["1 asked in 1", "2 asked in 2"]);
});
