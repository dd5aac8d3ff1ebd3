import { createRequire } from "node:module";
import { describe, expect, onTestFinished, test } from "vitest";
import { Pool } from "../../src/mcp/pool.ts";
import { memoryLog } from "../support/log.ts";
import { runTool } from "../support/run-tool.ts";
import { until } from "../support/until.ts";
import { serveEverything } from "./everything.ts";
import { program, remote, scopeOf, scripted, start } from "./rig.ts";
import { FORMS, serveTasks } from "./task-server.ts";

const EVERYTHING = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const RESEARCH = "all__simulate-research-query";
/** As in the loop, the state is stored as JSON. */
const PAUSING = {
  resumeKey: "key",
  pause: (pause) => ({ pause: JSON.parse(JSON.stringify({ ...pause, label: String(pause.label) })) }),
};

/** Adds `begin`, which calls a tool that may pause, `poll`, which wakes it once, and `follow`, until its result. */
async function open(entry) {
  const rig = await start([entry]);
  const begin = async (name, args, context) => ({ name, ...(await rig.run(name, args, { ...PAUSING, ...context })) });
  async function poll({ name, pause }, { scope = scopeOf(), ...context } = {}) {
    const { wake } = await rig.find(name, scope);
    const run = (args, given) => wake(args, given, { why: "check", state: pause.state, answers: [] });
    const quiet = { signal: new AbortController().signal, progress() {} };
    return { name, ...(await runTool({ run }, {}, { ...scope, ...quiet, ...PAUSING, ...context })) };
  }
  const follow = (paused, context) =>
    until("the task's result", async () => {
      paused = await poll(paused, context);
      return !paused.pause && paused;
    });
  return { ...rig, begin, poll, follow };
}

describe.each(FORMS)("in the form of %s", (form) => {
  async function setUp(onTask) {
    const server = await serveTasks(form, onTask);
    onTestFinished(server.close);
    return { server, ...(await open(remote("ci", server.url))) };
  }

  test("a task pauses with its status, and ends as the server says", async () => {
    const { server, begin, poll } = await setUp();
    const paused = await begin("ci__build", { region: "eu" });
    expect(paused.pause).toMatchObject({ label: "Build on ci: compiling", alone: true, local: false });
    if (form === FORMS[1]) expect(server.seen.at(-1).headers["mcp-param-region"]).toBe("eu");
    server.settle({ statusMessage: "linking" });
    expect((await poll(paused)).pause.label).toBe("Build on ci: linking");
    const after = (change) => server.settle(change) && poll(paused);
    expect(await after({ status: "cancelled" })).toMatchObject({
      outcome: "unknown",
      text: expect.stringContaining("cancelled its task"),
    });
    const failed = await after({ status: "failed", error: { code: -32000, message: "Out of disk" } });
    expect([failed.outcome, failed.text]).toEqual(["failed", expect.stringContaining("Out of disk")]);
    const content = [{ type: "image", mimeType: "image/png", data: "AAAA" }];
    const done = await after({ status: "completed", error: undefined, result: { content, isError: true } });
    expect(done).toMatchObject({ outcome: "failed", files: [{ type: "image/png" }] });
    expect(server.count("tools/call")).toBe(1);
  });

  test("a task that is over at once does not pause", async () => {
    const result = { content: [{ type: "text", text: "built" }] };
    const { begin } = await setUp((task) => Object.assign(task, { status: "completed", result }));
    expect(await begin("ci__build")).toMatchObject({ outcome: "ok", text: "built" });
  });

  test("polls outlast an outage, give up after many, and never start a lost task again", async () => {
    const { server, begin, poll } = await setUp();
    const [write, read] = [await begin("ci__build"), await begin("ci__report")];
    server.down = 503;
    let paused = await poll(read);
    expect(paused.pause.label).toMatch(/trying again.*503/);
    server.down = undefined;
    expect((await poll(paused)).pause.state.failures).toBeUndefined();
    server.down = 503;
    while (paused.pause) paused = await poll(paused);
    expect([paused.outcome, paused.text]).toEqual(["failed", expect.stringContaining("could not be read")]);
    server.down = undefined;
    server.tasks.clear();
    expect([(await poll(write)).outcome, (await poll(read)).outcome]).toEqual(["unknown", "failed"]);
    expect(server.count("tools/call")).toBe(2);
  });

  test("a call that cannot pause polls by itself, and a stop cancels its task", async () => {
    const { server, run } = await setUp();
    const reading = run("ci__report");
    await until("a poll", () => server.count("tasks/get"));
    server.finish("all green");
    expect(await reading).toEqual({ outcome: "ok", text: "all green" });

    const stop = new AbortController();
    const stopped = run("ci__build", {}, { signal: stop.signal, progress: () => stop.abort() });
    expect((await stopped).outcome).toBe("unknown");
    expect([...server.tasks.values()].map(({ status }) => status)).toEqual(["completed", "cancelled"]);
  });
});

test("in the extension, each question is asked once, though the server lists it again", async () => {
  const server = await serveTasks(FORMS[1]);
  onTestFinished(server.close);
  const { begin, poll } = await open(remote("ci", server.url));
  const paused = await begin("ci__build");
  const properties = { size: { type: "string" }, region: { type: "string", default: "eu" } };
  const params = { message: "Which size?", requestedSchema: { type: "object", properties } };
  const inputRequests = { size: { method: "elicitation/create", params } };
  const { answers } = server.settle({ status: "input_required", inputRequests });
  const elicit = async () => ({ action: "accept", content: { size: "large" } });
  expect((await poll(await poll(paused, { elicit }), { elicit })).pause).toBeDefined();
  expect(answers).toEqual([{ size: { action: "accept", content: { size: "large", region: "eu" } } }]);
});

test.each(["stdio", "HTTP"])("server-everything's task over %s asks its question, and pauses again", async (kind) => {
  const entry =
    kind === "HTTP" ? remote("all", `${(await serveEverything()).origin}/mcp`) : program("all", [EVERYTHING, "stdio"]);
  const { begin, poll, follow, names } = await open(entry);
  await expect.poll(names, { timeout: 30_000 }).toContain(RESEARCH);
  let paused = await begin(RESEARCH, { topic: "python", ambiguous: true });
  expect(paused.pause.local).toBe(kind === "stdio");
  const asked = [];
  const elicit = async ({ message }) =>
    asked.push(message) && { action: "accept", content: { interpretation: "snake" } };
  await until("the question", async () => {
    paused = await poll(paused, { elicit });
    return asked.length;
  });
  expect((paused.pause ? await follow(paused) : paused).text).toContain("Research Report: python (snake)");
  expect(asked).toHaveLength(1);
});

test("tasks that belong to an HTTP session outlast the client, and their polls do not mix", async () => {
  const everything = await serveEverything();
  const entry = remote("all", `${everything.origin}/mcp`);
  const first = await open(entry);
  await expect.poll(first.names, { timeout: 30_000 }).toContain(RESEARCH);
  const topics = ["ants", "bees", "cats"];
  const paused = await Promise.all(topics.map((topic) => first.begin(RESEARCH, { topic })));
  await first.tools.stop();
  const second = await open(entry);
  await expect.poll(second.names, { timeout: 30_000 }).toContain(RESEARCH);
  const results = await Promise.all(paused.map((one) => second.follow(one)));
  expect(results.map(({ text }) => /Report: (\w+)/.exec(text)?.[1])).toEqual(topics);
  expect(everything.count("tools/call")).toBe(3);
  const ids = everything.seen.filter(({ method }) => method?.startsWith("tasks/")).map(({ id }) => id);
  expect(new Set(ids).size).toBe(ids.length);
});

/** Its task asks at once, outside any request, and has the answer as its result. `look` ends once the client has read that question. */
const ASKING = `{
  initialize: ({ protocolVersion }) => ({ protocolVersion, serverInfo: { name: "s", version: "1" },
    capabilities: { tools: {}, tasks: { requests: { tools: { call: {} } } } } }),
  "tools/list": () => ({ tools: [tool("act", { execution: { taskSupport: "optional" } }), tool("look")] }),
  "tools/call": async ({ name, task }) => {
    if (name === "act") return task ? (state.known = true, { task: { taskId: "t", status: "working" } }) : text("plain");
    send({ id: "q", method: "elicitation/create", params: { message: "Sure?",
      requestedSchema: { type: "object", properties: {} }, _meta: { "io.modelcontextprotocol/related-task": { taskId: "t" } } } });
    send({ id: "p", method: "ping" });
    return new Promise((resolve) => process.stdin.once("data", () => resolve(text("looked"))));
  },
  "tasks/get": () => { if (!state.known) throw { code: -32602, message: "No task" }; return { taskId: "t", status: "input_required" }; },
  "tasks/result": () => new Promise(() => {}),
}`;

test("a task's question waits for its own call, and goes to no other thread", async () => {
  const { begin, poll, run } = await open(scripted("s", ASKING));
  const paused = await begin("s__act");
  const [asked, stop] = [[], new AbortController()];
  const elicitIn = (thread) => async () => asked.push(thread) && { action: "cancel" };
  await run("s__look", {}, { scope: scopeOf({ thread: "2" }), elicit: elicitIn("2") });
  const polling = poll(paused, { elicit: elicitIn("1"), signal: stop.signal });
  await until("the question", () => asked.length);
  stop.abort();
  expect((await polling).pause).toBeDefined();
  expect(asked).toEqual(["1"]);
});

test("an optional task is a plain call where the call cannot pause", async () => {
  expect((await (await open(scripted("s", ASKING))).run("s__act")).text).toBe("plain");
  const withFiles = await open(scripted("s", ASKING, { env: { FOLDER: "${workspace}" } }));
  expect((await withFiles.begin("s__act")).text).toBe("plain");
});

test("a process that lacks the task leaves the way to its own replica open, and then reports the loss", async () => {
  const [home, other] = [await open(scripted("s", ASKING)), await open(scripted("s", ASKING))];
  const missed = await other.poll(await home.begin("s__act"));
  expect(missed.pause.local).toBe(false);
  expect(await other.follow(missed)).toMatchObject({ outcome: "unknown", text: expect.stringContaining("is lost") });
});

test("a full pool keeps the process that has a task", async () => {
  const pool = new Pool(1);
  onTestFinished(() => pool.stop());
  const options = { endpoint: async () => scripted("s", "{}"), secrets: [], log: memoryLog() };
  const tasks = await pool.use("first", options, new AbortController().signal, async (connection) => connection.tasks);
  tasks.set("t", Date.now());
  expect(pool.take("second", options)).toBeUndefined();
  tasks.delete("t");
  expect(pool.take("second", options)).toBeDefined();
});
