import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Agent } from "../../src/index.ts";
import { filesHolding } from "../cli/data/harness.ts";
import { threadling } from "../cli/harness.ts";
import { load } from "../config/harness.ts";
import { word } from "../support/documents.ts";
import { startWithHealth } from "../support/health.ts";
import { startEmbedder } from "../support/knowledge.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { call, openingPrompt, write } from "./harness.ts";

const HANDBOOK = { name: "handbook", path: "./handbook" };
const search = (team, query, options?) => call(team, "knowledge__search", { query }, options);
const test = teamTest("slack");

async function embedding() {
  const embedder = await startEmbedder((text) => [/car|vehicle/.test(text) ? 1 : 0, 0.1]);
  onTestFinished(embedder.close);
  const models = { embed: { ...embedder.model, apiKey: "the-embedding-key", body: { dimensions: 2 } } };
  return { embedder, settings: { models, embeddings: "embed" } };
}

onBothPlatforms((test) => {
  test("the tools and the prompt exist only where a source does, and a reload changes that", async ({ team }) => {
    const [general, hr] = team.chat.channels;
    write(team.dir, { "handbook/pay.md": "The band is tinplate, and the key is the-model-key." });
    await team.start({ knowledge: [{ ...HANDBOOK, channels: [hr] }] });
    expect(await search(team, "band", { channel: hr })).toContain("tinplate, and the key is [secret]");
    expect(await openingPrompt(team, { channel: hr })).toContain("call knowledge__search");
    expect(await search(team, "band", { channel: general })).not.toContain("tinplate");
    expect(await openingPrompt(team)).not.toContain("knowledge");

    await team.reload({
      knowledge: [HANDBOOK],
      channels: { [hr]: { tools: [{ match: "knowledge/*", policy: "deny" }] } },
    });
    expect(await search(team, "band")).toContain("tinplate");
    expect(await openingPrompt(team, { channel: hr })).not.toContain("knowledge");
  });

  test("after a private passage, an outward call asks", async ({ team }) => {
    write(team.dir, { "handbook/pay.md": "tinplate", "open/a.md": "heron" });
    await team.start({
      knowledge: [
        { ...HANDBOOK, private: true },
        { name: "open", path: "open" },
      ],
      servers: [{ builtin: "files" }],
      tools: [{ match: "files/list_directory", policy: "allow", outward: true }],
    });
    function ask(query) {
      const steps = [uses(["knowledge__search", { query }]), uses(["files__list_directory", { path: "." }])];
      team.model.script = ({ results }) => steps[results.length] ?? says("Sent.");
      return team.mention("look it up");
    }
    await ask("heron").shows("Sent.");
    await ask("tinplate").withButton("Approve");
  });
});

test("a small window has the search in view for any question", async ({ team }) => {
  write(team.dir, { "handbook/a.md": "heron" });
  await team.start({ knowledge: [HANDBOOK], contextTokens: 4096, servers: undefined });
  team.model.script = () => says("Hello.");
  for (const text of ["Wie lange dauert die Elternzeit?", "list the files, run a script and fetch the web page"]) {
    await team.mention(text).shows("Hello.");
    expect(team.model.requests.at(-1).tools).toContain("knowledge__search");
  }
});

test("a folder that holds the agent leaves out its settings and data", async ({ team }) => {
  write(team.dir, { "a.md": "heron", "data/workspaces/b.md": "heron", "AGENTS.md": "heron" });
  await team.start({ knowledge: [{ name: "all", path: "." }] });
  expect((await search(team, "heron scripted")).match(/Document: .*/g)).toEqual(["Document: all/a.md"]);
});

test("a backup holds the index, and a purge leaves no removed document on disk", async ({ team }) => {
  const { embedder, settings } = await embedding();
  write(team.dir, { "handbook/a.md": "A vehicle is leased.", "handbook/b.md": "tinplate" });
  await team.start({ knowledge: [HANDBOOK], ...settings });
  await until("both vectors", () => embedder.texts.length === 2);
  rmSync(join(team.dir, "handbook/b.md"));
  await team.reload();
  expect(await search(team, "car")).toContain("leased");
  expect(embedder.requests[0]).toEqual({
    url: "/v1/embeddings",
    key: "Bearer the-embedding-key",
    model: "small",
    dimensions: 2,
  });
  await team.stop();

  const run = async (...args) =>
    expect(await threadling(args, { cwd: team.dir, env: team.env })).toMatchObject({ code: 0 });
  await run("erase", "--purge");
  expect(filesHolding(team.env.DATA_DIR, "tinplat")).toEqual([]);
  await run("backup", "--to", "backup");
  team.env.DATA_DIR = join(team.dir, "restored");
  await run("restore", "--from", "backup");
  embedder.texts.length = 0;
  await team.start();
  expect([await search(team, "car"), embedder.texts]).toEqual([expect.stringContaining("leased"), ["car"]]);
});

test("doctor reads the documents, and asks the embedding model for no chat", async ({ team }) => {
  const { embedder, settings } = await embedding();
  write(team.dir, { "handbook/a.docx": word("Fine."), "handbook/b.pdf": "no PDF" });
  team.model.script = () => uses(["ping", { word: "hello" }]);
  const env = await team.configure({ knowledge: [HANDBOOK], ...settings });
  const { code, stdout } = await threadling(["doctor"], { cwd: team.dir, env });
  expect(stdout).toMatch(/2 dimensions.*1 document read.*b\.pdf was not read/s);
  expect([code, embedder.texts]).toEqual([0, ["test"]]);
});

test("the health record counts each source's files, names no private one, and follows the embedding server", async ({
  team,
}) => {
  write(team.dir, { "handbook/a.md": "A car.", "handbook/b.pdf": "no PDF", "hr/dismissals.pdf": "no PDF" });
  const { embedder, settings } = await embedding();
  embedder.fault = () => 503;
  const read = await startWithHealth(team, {
    ...settings,
    knowledge: [HANDBOOK, { name: "hr", path: "./hr", private: true }],
  });
  await search(team, "anything");
  expect(await read.problems()).toEqual([
    "knowledge handbook: 2 files, 1 passage, 1 unreadable: b.pdf.",
    "knowledge hr: 1 file, 0 passages, 1 unreadable.",
    "model embed (small): Its server answered HTTP 503.",
  ]);
  embedder.fault = undefined;
  rmSync(join(team.dir, "handbook/b.pdf"));
  await team.reload({ knowledge: [HANDBOOK] });
  await search(team, "anything");
  expect(await read.problems()).toEqual([]);
  expect((await read()).filter(({ kind }) => kind === "knowledge")).toMatchObject([
    { name: "handbook", success: { detail: "1 file, 1 passage, none unreadable." } },
  ]);
});

test("init names the folder, and makes it", async ({ team }) => {
  const flags = ["--platform", "terminal", "--endpoint-url", team.model.url, "--model", "m", "--no-check"];
  expect(await threadling(["init", "new", ...flags, "--knowledge", "./docs"], { cwd: team.dir })).toMatchObject({
    code: 0,
  });
  const { knowledge } = JSON.parse(readFileSync(join(team.dir, "new/agent.json"), "utf8"));
  expect([knowledge, existsSync(join(team.dir, "new/docs"))]).toEqual([[{ name: "handbook", path: "./docs" }], true]);
});

test("the library takes the same options", async ({ team }) => {
  write(team.dir, { "handbook/a.docx": word("A vehicle is leased.") });
  team.model.script = ({ results }) => (results[0] ? says(results[0]) : uses(["knowledge__search", { query: "car" }]));
  const options = { model: "scripted", endpointUrl: team.model.url, ...(await embedding()).settings };
  const agent = new Agent({ ...options, knowledge: [{ name: "handbook", path: join(team.dir, "handbook") }] });
  let last;
  for await (last of agent.run("May I have a car?"));
  await agent.close();
  expect(last).toMatchObject({ type: "done", text: expect.stringContaining("leased") });
  expect(() => new Agent({ ...options, knowledge: [{ name: "a" }] })).toThrow(/knowledge\[0\]\.path/);
});

test.for([
  [{ knowledge: [HANDBOOK, HANDBOOK] }, "a second time"],
  [{ knowledge: [{ ...HANDBOOK, url: "wiki" }] }, "not a web address"],
  [{ knowledge: [{ ...HANDBOOK, channels: [] }] }, "at least one channel"],
  [{ embeddings: "embed" }, "not a name"],
  [{ embeddings: "embed", models: { embed: { apiKey: "hf_abcdefgh" } } }, "embeddings need it"],
])("refuses %j", ([agent, problem]) => expect(() => load(agent)).toThrow(new RegExp(problem)));
