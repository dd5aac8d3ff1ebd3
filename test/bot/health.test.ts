// What each part of a running bot reports about its health.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { fault } from "../../src/lib/check.ts";
import { DAY } from "../../src/lib/limits.ts";
import { listParts, loadParts } from "../../src/store/health.ts";
import { threadling } from "../cli/harness.ts";
import { call, home, RARELY } from "../plugins/harness.ts";
import { startService, startWithHealth, tellAtOnce } from "../support/health.ts";
import { json, listen } from "../support/loopback.ts";
import { fails, says, startModel } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const test = teamTest("slack");
const BROKEN = { name: "broken", command: process.execPath, args: ["-e", "process.exit(3)"] };

const recorded = async (team) => (await inStore(team, loadParts)).stored ?? "";
const hasProblems = (read, count) => until(`${count} problems`, async () => (await read.problems()).length === count);

async function answered(team, options?) {
  team.model.script = () => says("Hello.", { usage: { input: 5000, output: 1 } });
  await team.mention("hello", options).shows("Hello.");
  await atRest(team);
}

async function failed(team, reply) {
  team.model.script = () => reply;
  await team.mention("tinplate plans").withButton("Retry");
}

const runNow = async (read) => (await read.host.admin.automations())[0].runNow("test");

onBothPlatforms((test) => {
  test("a schedule's lost channel stays a problem beside a working one, until the schedule is moved", async ({
    team,
  }) => {
    const schedules = [{ name: "daily", cron: RARELY, channel: home(team, 1), prompt: "Report." }];
    const read = await startWithHealth(team, { schedules });
    team.chat.removeChannel(team.chat.channels[1]);
    // Discord's stand-in announces the deletion, and Slack's only refuses the post.
    if (team.chat.name === "slack") await runNow(read);
    await hasProblems(read, 1);
    await answered(team);
    expect(await read.problems()).toEqual([
      expect.stringContaining(`channel ${home(team, 1)}: The schedule \`daily\` cannot post here.`),
    ]);
    await team.reload({ schedules: [{ ...schedules[0], channel: home(team) }] });
    expect(await read.problems()).toEqual([]);
  });

  test("a thread that is deleted before its answer is no problem", async ({ team }) => {
    const read = await startWithHealth(team);
    team.model.script = () => says("Hello.");
    const thread = team.mention("hello");
    await thread.shows("Hello.");
    await atRest(team);
    team.model.script = () => {
      if (team.chat.name === "slack") team.chat.removeChannel(thread.spot.channel, "thread_not_found");
      else team.chat.removeChannel(thread.spot.thread);
      return says("Again.");
    };
    thread.mention("again");
    await until("the request", () => team.model.requests.length > 1);
    await atRest(team);
    expect(await read.problems()).toEqual([]);
  });

  test("an admin is told in a DM of a part that stays broken, and not again after a restart", async ({ team }) => {
    tellAtOnce();
    const { admin } = team.people;
    const notices = () => team.chat.shown({ channel: team.chat.dmOf(admin).channel }).map(({ text }) => text);
    await startWithHealth(team, { servers: [BROKEN], access: { admins: [admin] }, language: "de" });
    await until("the notice", () => notices().length);
    expect(notices()).toEqual([expect.stringMatching(/Admin.*Tool-Server `broken`, seit .*"command"/s)]);
    await atRest(team);

    const read = await startWithHealth(team);
    await hasProblems(read, 1);
    read.host.health.report("rota", fault("pager", "It is silent."));
    await until("the next notice", () => notices().length > 1);
    expect(notices().slice(1)).toEqual([expect.stringMatching(/^(?!.*broken).*pager/s)]);
  });
});

test("of an admins' group, those who have used the bot are told, and nobody else", async ({ team }) => {
  tellAtOnce();
  const { member, colleague } = team.people;
  team.chat.workspace.groups.set("S0ADMINS1", [colleague]);
  team.chat.callFault = (method, { users }) =>
    method === "conversations.open" && users === "S0ADMINS1" ? "user_not_found" : undefined;
  const read = await startWithHealth(team, { access: { admins: ["S0ADMINS1"] } });
  for (const as of [colleague, member]) await answered(team, { as });
  read.host.health.report("rota", fault("pager", "It is silent."));
  const dmsOf = (person) => team.chat.shown({ channel: team.chat.dmOf(person).channel });
  await until("the notice", () => dmsOf(colleague).length);
  await atRest(team);
  expect([dmsOf(colleague).length, dmsOf(member).length]).toEqual([1, 0]);
});

test("a bot that cannot post is a problem until it can, and the record names no DM", async ({ team }) => {
  const read = await startWithHealth(team);
  team.chat.callFault = (method) => (method === "chat.postMessage" ? "missing_scope" : undefined);
  team.mention("hello");
  const dm = team.dm("hello");
  await hasProblems(read, 2);
  for (const id of [dm.spot.channel, team.people.member]) expect(await recorded(team)).not.toContain(id);
  team.chat.callFault = () => undefined;
  await hasProblems(read, 0);
});

test("a lost connection is a problem until it is back", async ({ team }) => {
  const read = await startWithHealth(team);
  expect(await read.problems()).toEqual([]);
  team.chat.callFault = (method) => (method === "apps.connections.open" ? "server-error" : undefined);
  team.chat.dropConnections();
  await hasProblems(read, 1);
  expect(await read.problems()).toEqual([expect.stringMatching(/^platform slack: /)]);
  team.chat.callFault = () => undefined;
  await hasProblems(read, 0);
});

test("a used-up budget clears when its limit is raised, and when its day ends", async ({ team }) => {
  const read = await startWithHealth(team, { limits: { dailyTokens: 1000, dailyTokensPerUser: 2000 } });
  await answered(team);
  expect(await read.problems()).toEqual([
    "budget limits.dailyTokens: The budget of 1,000 tokens a day is used up, so requests are refused.",
    "budget limits.dailyTokensPerUser: One person or automation has used up the 2,000 tokens that each has a day.",
  ]);
  await team.reload({ limits: { dailyTokens: 6000 } });
  expect(await read.problems()).toEqual([]);
  await answered(team);
  expect(await read.problems()).toHaveLength(1);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + DAY });
  onTestFinished(() => void vi.useRealTimers());
  expect(await read.problems()).toEqual([]);
  expect((await read()).find(({ kind }) => kind === "budget").success.at).toBe(Date.now());
});

test("a failed reload says that the old settings hold, to doctor and /metrics too", async ({ team }) => {
  const read = await startWithHealth(team);
  writeFileSync(join(team.dir, "agent.json"), "{ nonsense");
  await expect(team.app.reload()).rejects.toThrow();
  expect(await read.problems()).toEqual([expect.stringMatching(/^settings agent.json: .*old settings still hold/)]);
  const metrics = await (await fetch(`${team.url}/metrics`)).text();
  expect(metrics).toContain('threadling_part_status{kind="settings",part="agent.json"} 2');
  expect(metrics).toContain('threadling_part_status{kind="platform",part="slack"} 0');
  expect((await fetch(`${team.url}/readyz`)).status).toBe(200);

  const env = await team.configure();
  const { code, stdout } = await threadling(["doctor", "--json"], { cwd: team.dir, env });
  expect([code, JSON.parse(stdout).checks.filter(({ name }) => name === "Health")]).toMatchObject([
    1,
    [{ status: "fault", detail: expect.stringMatching(/^Settings agent.json, since .*old settings still hold/) }],
  ]);
  await team.reload();
  expect(await read.problems()).toEqual([]);
});

test("a failure is put on the model that had it, even where its fallback has the same id", async ({ team }) => {
  const first = await startModel();
  onTestFinished(first.close);
  first.script = () => fails(402, "No credit for tinplate plans");
  const main = { id: "same", endpointUrl: first.url, fallback: "spare" };
  const spare = { id: "same", endpointUrl: team.model.url };
  const read = await startWithHealth(team, { model: "main", models: { main, spare } });
  await answered(team);
  expect(await read.problems()).toEqual([expect.stringMatching(/^model main \(same\): .*fallback `spare` is asked/)]);
  await failed(team, fails(401, "Incorrect API key for tinplate plans"));
  expect((await read.problems())[1]).toMatch(/^model spare \(same\): .*401/);
  expect(await recorded(team)).not.toContain("tinplate");

  await team.reload({ models: { main: { ...spare, id: "newer" } } });
  expect((await read()).filter(({ kind }) => kind === "model")).toEqual([{ kind: "model", name: "main (newer)" }]);
});

test("a filtered or refused request is no problem, but three refusals in a row are", async ({ team }) => {
  const read = await startWithHealth(team);
  await failed(team, says("No", { finish: "content_filter" }));
  for (let n = 0; n < 3; n++) {
    expect(await read.problems()).toEqual([]);
    await failed(team, fails(400, "Unwelcome."));
  }
  expect(await read.problems()).toHaveLength(1);
  await answered(team);
  expect(await read.problems()).toEqual([]);
});

test("a model's failure outlasts a restart, and an automation's runs count", async ({ team }) => {
  const schedules = [{ name: "daily", cron: RARELY, channel: home(team), prompt: "Report." }];
  team.model.script = () => fails(401, "Incorrect API key");
  let read = await startWithHealth(team, { schedules });
  for (const detail of ["in its last run", "more than once in a row"]) {
    await runNow(read);
    await until(detail, async () => (await read.problems())[0]?.endsWith(`\`daily\` failed ${detail}.`));
    await atRest(team);
  }
  read = await startWithHealth(team);
  expect(await read.problems()).toHaveLength(2);
  team.model.script = () => says("Done.");
  await runNow(read);
  await hasProblems(read, 0);
});

test("a server that goes down is found after a call with nobody looking, and quotes neither call nor key", async ({
  team,
}) => {
  const service = await startService();
  const read = await startWithHealth(team, { servers: [service.entry] });
  expect(await call(team, "crm__look", {})).toContain("Seen.");
  service.fault = () => 503;
  await call(team, "crm__look", { for: "tinplate" });
  await inStore(team, (db) => until("the record", async () => (await listParts(db)).some(({ problem }) => problem)));
  expect(await read.problems()).toEqual([expect.stringMatching(/^server crm: .*503/)]);
  expect(await recorded(team)).not.toContain("tinplate");
  service.fault = undefined;
  await hasProblems(read, 0);
});

test("a 401 to calls alone is a problem until a call works, and one call's 500 is none", async ({ team }) => {
  const service = await startService();
  const read = await startWithHealth(team, { servers: [service.entry] });
  const refused = "server crm: It refuses the bot's credentials (HTTP 401).";
  for (const [status, problems] of [
    [500, []],
    [401, [refused]],
    [undefined, []],
  ]) {
    service.fault = (method) => method === "tools/call" && status;
    await call(team, "crm__look", {});
    expect(await read.problems()).toEqual(problems);
  }
});

test("an API that answers 401 is a problem, and a 404 is an answer", async ({ team }) => {
  let status = 401;
  const api = await listen((_, response) => json(response, status, { said: "tinplate" }));
  onTestFinished(api.close);
  const paths = { "/a": { get: { operationId: "look", responses: {} } } };
  writeFileSync(join(team.dir, "api.json"), JSON.stringify({ openapi: "3.0.0", info: {}, paths }));
  const read = await startWithHealth(team, { servers: [{ name: "crm", openapi: "./api.json", url: api.origin }] });
  await call(team, "crm__look", {});
  expect(await read.problems()).toEqual(["server crm: It refuses the bot's credentials (HTTP 401)."]);
  status = 404;
  await call(team, "crm__look", {});
  expect(await read.problems()).toEqual([]);
});

test("a server that is starting, wants a person's sign-in, or was removed is no problem", async ({ team }) => {
  const service = await startService();
  service.fault = () => 401;
  team.env.SECRET_KEY = "a-long-enough-secret-key-for-tokens";
  const slow = { name: "slow", command: process.execPath, args: ["-e", "process.stdin.resume()"] };
  const personal = { name: "crm", url: service.entry.url, oauth: "user" };
  const read = await startWithHealth(team, { servers: [slow, personal, BROKEN] });
  await until(
    "the other two",
    async () => (await read()).filter((part) => part.kind === "server" && (part.success || part.failure)).length === 2,
  );
  expect(await read.problems()).toEqual([expect.stringMatching(/^server broken: /)]);
  await team.reload({ servers: [slow] });
  expect((await read()).filter(({ kind }) => kind === "server")).toEqual([{ kind: "server", name: "slow" }]);
});

test("a backup holds the record", async ({ team }) => {
  const read = await startWithHealth(team);
  await failed(team, fails(401, "Incorrect API key"));
  await hasProblems(read, 1);
  await team.stop();
  const restored = { ...team.env, DATA_DIR: join(team.dir, "restored") };
  expect(await threadling(["backup", "--to", "copy"], { cwd: team.dir, env: team.env })).toMatchObject({ code: 0 });
  expect(await threadling(["restore", "--from", "copy"], { cwd: team.dir, env: restored })).toMatchObject({ code: 0 });
  expect(await recorded({ env: restored })).toBe(await recorded(team));
});
