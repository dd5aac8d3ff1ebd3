// The built package in a user's script: real model wire, real servers, a process of its own.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { test as base, expect, onTestFinished } from "vitest";
import { tempDir } from "./cli/data/harness.ts";
import { toolServer } from "./mcp/rig.ts";
import { listen } from "./support/loopback.ts";
import { fails, says, startModel, uses } from "./support/model.ts";
import { testWith } from "./support/programs.ts";

const PACKAGE = new URL("../dist/index.js", import.meta.url);

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  model: async ({}, use) => {
    const model = await startModel();
    await use(model);
    await model.close();
    expect(model.refused).toEqual([]);
  },
});

/** Runs `body` with an `agent`, in an empty folder. The process must end by itself, print nothing and leave no file. */
async function script(model, options, body, env) {
  const source = `
    import { Agent } from ${JSON.stringify(PACKAGE)};
    const all = async (events) => { const list = []; for await (const event of events) list.push(event); return list; };
    const agent = new Agent(${JSON.stringify({ model: "scripted", endpointUrl: model.url, ...options })});
    const value = await (async () => { ${body} })().finally(() => agent.close());
    console.log(JSON.stringify(value));`;
  const cwd = tempDir();
  const given = { cwd, env: { PATH: process.env.PATH, HOME: cwd, ...env } };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", source], given);
  expect([stderr, readdirSync(cwd).filter((name) => !name.startsWith("."))]).toEqual(["", []]);
  return JSON.parse(stdout);
}

test("an MCP server's write is approved in another process", async ({ model }) => {
  const { server, journal } = toolServer();
  const servers = [{ name: "ops", command: server.command, args: server.args }];
  model.script = ({ results }) => (results.length ? says("Changed.") : uses(["ops__change", { target: "web" }]));
  const history = await script(model, { servers }, `await all(agent.run("change web")); return agent.history;`);
  expect(journal("change")).toEqual([]);
  const events = await script(model, { servers, history }, "return all(agent.resume({ approve: true }));");
  expect([events.at(-1).text, journal("change").length]).toEqual(["Changed.", 1]);
});

test("a server that cannot start is named, and the run goes on", async ({ model }) => {
  model.script = () => says("No tools here.");
  const servers = [{ name: "crm", command: "no-such-program" }];
  const events = await script(model, { servers }, `return all(agent.run("hello"));`);
  expect([events[0], events.at(-1).type]).toEqual([
    { type: "warning", text: expect.stringMatching(/^crm.*not found/) },
    "done",
  ]);
});

test("leaving the loop ends the model's request", async ({ model }) => {
  const replies = [says("word ".repeat(500), { chunk: 5, gapMs: 100 }), says("Again.")];
  model.script = () => replies.shift();
  const last = await script(
    model,
    {},
    `for await (const _ of agent.run("a")) break; return (await all(agent.run("b"))).at(-1);`,
  );
  expect([model.requests[0].aborted, last.text]).toEqual([true, "Again."]);
});

test("a refused key is thrown with a remedy, and is not in the message", async ({ model }) => {
  model.script = () => fails(401, "Incorrect API key: my-secret-key");
  const body = `return all(agent.run("a")).catch(({ code, message, remedy }) => [code, message, remedy]);`;
  const error = await script(model, { apiKey: "my-secret-key" }, body);
  expect(error).toEqual([
    expect.any(String),
    expect.not.stringContaining("my-secret-key"),
    expect.stringContaining("apiKey"),
  ]);
});

test("it loads no chat SDK, database or server", async ({ model }) => {
  const coverage = tempDir();
  await script(model, {}, `return all(agent.run("hello"));`, { NODE_V8_COVERAGE: coverage });
  const loaded = readdirSync(coverage).map((name) => readFileSync(join(coverage, name), "utf8"));
  const packages = new Set(loaded.join().match(/(?<=node_modules\/)(@[\w-]+\/)?[\w.-]+/g));
  expect(packages).toContain("@huggingface/inference");
  expect([...packages].filter((name) => /slack|discord|kysely|libsql|^pg|bullmq|dotenv|prom-|pino/.test(name))).toEqual(
    [],
  );
});

testWith(
  "chromium",
  "chromium-browser",
  "google-chrome",
)("the built-in browser and files work in the workspace", async () => {
  const model = await startModel();
  onTestFinished(model.close);
  const site = await listen((_request, response) =>
    response.setHeader("content-type", "text/html").end("<h1>Sleet</h1>"),
  );
  onTestFinished(site.close);
  const replies = [
    uses(["browser__browser_navigate", { url: site.origin }]),
    uses(["files__write_file", { path: "weather.txt", content: "sleet" }]),
    says("Noted."),
  ];
  model.script = () => replies.shift();
  const workspace = join(tempDir(), "new");
  const servers = [{ builtin: "files" }, { builtin: "browser", allowHosts: [site.origin] }];
  const rules = [{ match: "browser/*", policy: "allow" }];
  const events = await script(model, { servers, workspace, rules }, `return all(agent.run("note the weather"));`);
  expect(events.find(({ type }) => type === "tool_end").text).toContain("Sleet");
  expect(readFileSync(join(workspace, "weather.txt"), "utf8")).toBe("sleet");
});

test("an agent delegates with no setup, unless a rule denies it", async ({ model }) => {
  model.script = ({ text, results }) => {
    if (text.includes("count the beans")) return says("Seven.");
    return results.length ? says(results[0]) : uses(["delegate", { task: "count the beans" }]);
  };
  const body = `return (await all(agent.run("go"))).at(-1).text;`;
  expect(await script(model, {}, body)).toContain("Seven.");
  const rules = [{ match: "builtin/delegate", policy: "deny" }];
  expect(await script(model, { rules }, body)).toContain("no tool named delegate");
});
