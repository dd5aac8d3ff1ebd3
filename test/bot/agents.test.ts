import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";

const test = teamTest("slack");
const calling =
  (...calls) =>
  ({ results }) =>
    results.length < calls.length ? uses(calls[results.length]) : says("Handled.");

function withSupport(team) {
  const [ops] = team.agent.servers;
  return {
    servers: [ops, { ...ops, name: "crm" }, { builtin: "code" }],
    tools: [{ match: "ops/*", policy: "allow", locked: true }],
    agents: { support: { prompt: "You answer customers.", model: "small", servers: ["crm", "code"] } },
  };
}

test("a channel's agent has its own prompt and model, and reaches no other server, from a script either", async ({
  team,
}) => {
  const script = ["code__run", { code: 'return await tools.ops__lookup({ key: "b" })' }];
  team.model.script = calling(["crm__lookup", { key: "a" }], ["ops__lookup", { key: "b" }], script);
  await team.start({ ...withSupport(team), channels: { [team.chat.channels[0]]: { agent: "support" } } });
  await team.mention("look").shows("Handled.");
  const { body, text, tools, results } = team.model.requests.at(-1);
  expect([body.model, text.startsWith("You answer customers.")]).toEqual(["small", true]);
  expect(tools.join()).not.toContain("ops__");
  expect(results.slice(1)).toEqual(Array(2).fill(expect.stringContaining("no tool named ops__lookup")));
  expect(team.calls("lookup")).toHaveLength(1);
});

test("a trigger's agent also serves the follow-ups in the thread that it opened", async ({ team }) => {
  const started = deferred();
  team.model.script = ({ body }) => says(`By ${body.model}, ${team.model.requests.length}.`);
  await team.start(withSupport(team), { plugins: [{ name: "desk", start: started.resolve }] });
  const host = await started.promise;
  const trigger = {
    source: "desk",
    id: "1",
    place: { platform: "slack", channel: team.chat.channels[0] },
    prompt: "go",
  };
  await expect(host.startTask({ ...trigger, agent: "sales" })).rejects.toThrow("no agent named sales");
  await host.startTask({ ...trigger, agent: "support" });
  const thread = await team.threadWith("By small, 1.");
  thread.mention("and now?");
  await thread.shows("By small, 2.");
  thread.mention("status");
  await thread.shows(/model.*small/i);
  thread.mention("tools");
  await thread.shows("`crm`");
  expect(thread.text).not.toContain("`ops`");
});

test("an agent or a server that does not exist is a settings error", async ({ team }) => {
  const agent = { agents: { support: { servers: ["opz"] } }, channels: { C1: { agent: "suport" } } };
  await expect(team.start(agent)).rejects.toThrow(/(?=.*"support")(?=.*opz.*"ops")/s);
});

test("a reload's rules hold from the next call of a running task", async ({ team }) => {
  const reloaded = deferred();
  team.model.script = async (request) => {
    if (request.results.length === 1) await reloaded.promise;
    return calling(["ops__lookup", { key: "a" }], ["ops__lookup", { key: "b" }])(request);
  };
  await team.start();
  const thread = team.mention("look");
  await until("the second step", () => team.model.requests[1]);
  expect(await team.reload({ tools: [{ match: "ops/lookup", policy: "ask" }] })).toEqual([]);
  reloaded.resolve();
  await thread.withButton("Approve");
  expect(team.calls("lookup")).toHaveLength(1);
});

test("a reload takes up the prompt, own tools and access, and names what needs a restart", async ({ team }) => {
  team.model.script = () => says("Aye.");
  await team.start();
  mkdirSync(join(team.dir, "tools"));
  const source =
    'import { tool } from "threadling"; export default tool({ name: "tide", description: "d", run() {} });';
  writeFileSync(join(team.dir, "tools/tide.js"), source);
  writeFileSync(join(team.dir, "AGENTS.md"), "Speak like a sailor.");
  const changes = { access: { users: [team.people.member] }, limits: { concurrentRuns: 3 } };
  expect(await team.reload(changes)).toEqual(["limits.concurrentRuns"]);
  team.mention("hello", { as: team.people.colleague });
  await team.note(team.people.colleague, /not on my list/);
  await team.mention("hello").shows("Aye.");
  expect(team.model.requests).toMatchObject([
    { text: expect.stringContaining("sailor"), tools: expect.arrayContaining(["tide"]) },
  ]);

  writeFileSync(join(team.dir, "tools/tide.js"), "export default {");
  await expect(team.reload({ model: "other" })).rejects.toThrow("tools/tide.js");
  await team.mention("again").shows("Aye.");
  expect(team.model.requests[1].body.model).toBe("scripted");
});

test("a reload that finds no agent.json does not fall back to the built-in agent", async ({ team }) => {
  Object.assign(team.env, { MODEL_ID: "scripted", ENDPOINT_URL: team.model.url });
  await team.start({ access: { users: [team.people.member] } });
  rmSync(join(team.dir, "agent.json"));
  await expect(team.app.reload()).rejects.toThrow("is gone");
  team.mention("hello", { as: team.people.colleague });
  await team.note(team.people.colleague, /not on my list/);
});

test("SIGHUP reloads the built bot, and a wrong file is logged and changes nothing", async ({ team }) => {
  team.model.script = ({ body }) => says(`By ${body.model}.`);
  const bot = await team.spawn();
  await team.configure({ model: "second" });
  bot.kill("SIGHUP");
  await until("the reload", () => team.output.includes("were reloaded"));
  writeFileSync(join(team.dir, "agent.json"), '{ "tools": [');
  bot.kill("SIGHUP");
  await until("the failure", () => /agent\.json.*nothing has changed/.test(team.output));
  await team.mention("who?").shows("By second.");
});

test("a reload tells whether .env has changed the variables that the start handed on to libraries", async ({
  team,
}) => {
  const certificates = join(team.dir, "company.pem");
  writeFileSync(certificates, rootCertificates[0]);
  function setEnv(name) {
    const collector = `OTEL_EXPORTER_OTLP_ENDPOINT=${team.model.url}/${name}`;
    writeFileSync(join(team.dir, ".env"), `${collector}\nNO_PROXY=${name}\nNODE_EXTRA_CA_CERTS=${certificates}`);
  }
  setEnv("old");
  const bot = await team.spawn();
  bot.kill("SIGHUP");
  await until("the reload", () => team.output.includes("were reloaded"));
  setEnv("new");
  bot.kill("SIGHUP");
  await until("the warning", () => team.output.split("were reloaded")[2]?.includes("need a restart"));
  expect(team.output.match(/"changed":\[.*?\]/g)).toEqual([
    '"changed":["the proxy and certificate variables","the OTEL_ variables"]',
  ]);
});
