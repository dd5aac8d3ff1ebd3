import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Agent } from "../../src/index.ts";
import { says, startModel, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { scripted } from "./rig.ts";
import { FORMS, serveTasks } from "./task-server.ts";

/** Resolves once the thread shows that it waits for an approved build. */
async function beginBuild(team, form, launch) {
  const server = await serveTasks(form);
  onTestFinished(server.close);
  team.model.script = ({ results }) => (results.length ? says(`Saw: ${results[0]}`) : uses(["ci__build", {}]));
  await launch({ servers: [{ name: "ci", url: server.url }] });
  const thread = team.mention("build it");
  await thread.press("Approve");
  await thread.shows("Waiting for Build on ci: compiling");
  return { server, thread };
}

onBothPlatforms((test) => {
  describe.each(FORMS)("a task in the form of %s", (form) => {
    test("outlasts a crash, is polled with no model request, and starts once", async ({ team }) => {
      const { server, thread } = await beginBuild(team, form, (agent) => team.spawn(agent));
      await team.killAll();
      // The server is down too as the bot starts, so its tools are missing at first.
      server.down = 503;
      const seen = server.seen.length;
      await team.spawn();
      await until("a second try to connect", () => server.seen.length > seen + 1);
      server.down = undefined;
      server.settle({ statusMessage: "linking" });
      await thread.shows("linking");
      expect(team.model.requests).toHaveLength(1);
      server.finish("build 7 is ready");
      await thread.shows(/Saw: .*build 7 is ready/s);
      expect([server.count("tools/call"), team.model.requests.length]).toEqual([1, 2]);
    });

    test("outlasts a reload of its server, and a stop cancels it there", async ({ team }) => {
      const { server, thread } = await beginBuild(team, form, (agent) => team.start(agent));
      await team.reload({ servers: [{ name: "ci", url: server.url, headers: { "x-new": "1" } }] });
      await until("a poll", () =>
        server.seen.some(({ method, headers }) => method === "tasks/get" && headers["x-new"]),
      );
      await thread.press("Stop");
      await until("the cancellation", () => [...server.tasks.values()][0].status === "cancelled");
      expect([server.count("tools/call"), team.model.requests.length]).toEqual([1, 1]);
    });
  });
});

/** A stdio server whose task is in its memory alone, and counts its polls. A cancellation is noted in a file. */
const inMemory = (file) => `{
  initialize: ({ protocolVersion }) => ({ protocolVersion, serverInfo: { name: "s", version: "1" },
    capabilities: { tools: {}, tasks: { requests: { tools: { call: {} } } } } }),
  "tools/list": () => ({ tools: [tool("act", { annotations: { readOnlyHint: true }, execution: { taskSupport: "required" } })] }),
  "tools/call": () => (state.polls = 1, { task: { taskId: "t", status: "working", pollInterval: 250 } }),
  "tasks/get": () => {
    if (!state.polls) spawn("sh", ["-c", "echo missed >> ${file}"]);
    if (!state.polls) throw { code: -32602, message: "No task" };
    return { taskId: "t", status: "working", pollInterval: 250, statusMessage: ++state.polls > 12 ? "far along" : "begun" };
  },
  "tasks/cancel": () => (spawn("sh", ["-c", "echo " + (state.polls ? "cancelled" : "missed") + " >> ${file}"]), {}),
}`;

teamTest("slack")("among replicas, a stdio task's polls and its stop reach its process", async ({ team, skip }) => {
  needPostgres({ skip });
  const database = await freshDatabase();
  onTestFinished(database.drop);
  team.env.DATABASE_URL = database.url;
  const file = join(team.dir, "notes");
  const { name, command, args } = scripted("s", inMemory(file));
  for (const _ of [1, 2]) await team.spawn({ servers: [{ name, command, args }] });
  team.model.script = ({ results }) => (results.length ? says(`Saw: ${results[0]}`) : uses(["s__act", {}]));
  const thread = team.mention("act");
  await thread.shows("far along");
  await thread.press("Stop");
  await expect.poll(() => readFileSync(file, "utf8"), { timeout: 20_000 }).toBe("cancelled\n");
});

test("the library's agent waits for a task by itself", async () => {
  const [server, model] = await Promise.all([serveTasks(FORMS[1]), startModel()]);
  onTestFinished(() => Promise.all([server.close(), model.close()]));
  model.script = ({ results }) => (results.length ? says(`Saw: ${results[0]}`) : uses(["ci__report", {}]));
  const agent = new Agent({ model: "scripted", endpointUrl: model.url, servers: [{ name: "ci", url: server.url }] });
  onTestFinished(() => agent.close());
  void until("two polls", () => server.count("tasks/get") > 1).then(() => server.finish("all green"));
  const events = [];
  for await (const event of agent.run("report")) events.push(event);
  expect(events.at(-1)).toMatchObject({ type: "done", text: expect.stringContaining("all green") });
  expect(model.requests).toHaveLength(2);
});
