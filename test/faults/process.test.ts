import { expect } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { startDiscord } from "../support/discord/index.ts";
import { says, uses } from "../support/model.ts";
import { isReady } from "../support/team.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const ALLOW = { tools: [{ match: "*", policy: "allow" }] };
const writing =
  (ms) =>
  ({ results }) =>
    results.length ? says("Handled.") : uses(["ops__change", { target: "prod", ms }]);

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

onBothPlatforms((test) => {
  test("a click that is under way at a shutdown counts", async ({ team }) => {
    team.model.script = writing(0);
    // An admin who has not written presses the button, so that the bot has to look them up.
    const { admin } = team.people;
    await team.start({ access: { admins: [admin] } });
    const thread = team.mention("ship");
    await thread.withButton("Approve");
    await atRest(team);
    team.chat.roundTripMs = 600;
    const lookups = () => team.chat.calls.filter(({ method }) => /callback|users.info/.test(method)).length;
    const before = lookups();
    await thread.press("Approve", admin);
    await until("the click to be taken up", () => lookups() > before);
    await team.stop();
    team.chat.roundTripMs = 0;
    await team.start();
    await thread.shows("Handled.");
    expect(team.calls("change")).toHaveLength(1);
  });

  test("killed inside a write, it repairs its live message and repeats nothing", async ({ team }) => {
    team.model.script = writing(60_000);
    const bot = await team.spawn(ALLOW);
    const thread = team.mention("ship");
    await thread.withButton("Stop");
    await until("the write", () => team.calls("change").length);
    await team.kill(bot);
    await team.spawn();
    await thread.shows(/outcome unknown[\s\S]*Handled\./);
    await atRest(team);
    expect([thread.messages.length, thread.buttons, team.calls("change").length]).toEqual([1, [], 1]);
    expect(team.model.requests.at(-1).results[0]).toContain("unknown");
  });
});

const test = teamTest("slack");

test("SIGTERM lets a write finish, ends every child and exits 0; the task resumes", async ({ team }) => {
  team.model.script = writing(1500);
  const bot = await team.spawn(ALLOW);
  const thread = team.mention("ship");
  const { pid } = await until("the write", () => team.calls("change")[0]);
  bot.kill("SIGTERM");
  expect(await bot.exited).toEqual([0, null]);
  expect(isAlive(pid)).toBe(false);
  await team.spawn();
  await thread.shows("Handled.");
  expect([team.model.requests.at(-1).results, team.calls("change").length]).toEqual([["changed prod"], 1]);
});

test("a write that outlasts the grace time is unknown after the restart", async ({ team }) => {
  team.model.script = writing(60_000);
  await team.start(ALLOW);
  const thread = team.mention("ship");
  await until("the write", () => team.calls("change").length);
  await team.stop(50);
  await team.start();
  await thread.shows(/outcome unknown[\s\S]*Handled\./);
  expect(team.calls("change")).toHaveLength(1);
});

test("a second run on one SQLite store is refused", async ({ team }) => {
  const first = await team.spawn();
  const second = await team.spawn({}, { ready: false });
  expect(await second.exited).toEqual([1, null]);
  await until("the message", () => team.output.includes("Another Threadling is already running"));
  expect(await isReady(first.url)).toBe(true);
});

test("one platform's refused token leaves the other running, and readyz names it", async ({ team, onTestFinished }) => {
  const discord = await startDiscord();
  onTestFinished(() => discord.close());
  Object.assign(team.env, discord.env, { DISCORD_TOKEN: `${discord.env.DISCORD_TOKEN}x` });
  team.model.script = () => says("Still here.");
  const bot = await team.spawn({}, { ready: false });
  await until("Slack to connect", () => team.chat.connections);
  await team.mention("hello").shows("Still here.");
  const readiness = async () => (await fetch(`${bot.url}/readyz`)).json();
  await expect.poll(readiness, { timeout: 20_000 }).toMatchObject({
    ok: false,
    store: { ok: true },
    slack: { ok: true },
    discord: { detail: expect.stringMatching(/token/i) },
  });
  expect((await fetch(`${bot.url}/healthz`)).status).toBe(200);
});

test("an approved call waits for a server that is slow to start", async ({ team }) => {
  team.model.script = writing(0);
  await team.start();
  const thread = team.mention("ship");
  await thread.withButton("Approve");
  const [ops] = team.agent.servers;
  const delay = "data:text/javascript,await new Promise((done) => setTimeout(done, 8000))";
  await team.start({ servers: [{ ...ops, args: ["--import", delay, ...ops.args] }] });
  await thread.press("Approve");
  await thread.shows("Handled.");
  expect(team.calls("change")).toHaveLength(1);
});

test("a task whose runs keep dying ends with Retry", async ({ team }) => {
  team.model.script = () => says("Answered.", { delayMs: team.model.requests.length === 1 ? 60_000 : 0 });
  await team.start();
  const thread = team.mention("go");
  await until("the request", () => team.model.requests.length);
  await team.stop();
  await inStore(team, (db) => db.updateTable("threads").set({ stalled_turns: LIMITS.attempts }).execute());
  await team.start();
  await thread.shows("keeps failing");
  await thread.press("Retry");
  await thread.shows("Answered.");
});

test("a shutdown during the last post still clears the working sign", async ({ team }) => {
  team.model.script = () => says("Answered.");
  await team.start();
  team.chat.roundTripMs = 600;
  const thread = team.mention("go");
  await thread.shows("Answered.");
  await team.stop(10_000);
  expect(team.chat.working(thread.spot)).toBe(false);
});
