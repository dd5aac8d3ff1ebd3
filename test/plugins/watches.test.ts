import { expect, test } from "vitest";
import { startApp } from "../../src/app.ts";
import { idleHost } from "../../src/cli/idle-plugins.ts";
import schedules from "../../src/plugins/schedules/index.ts";
import watches from "../../src/plugins/watches/index.ts";
import webhooks from "../../src/plugins/webhooks/index.ts";
import { recentTasks } from "../../src/store/triggered.ts";
import { load } from "../config/harness.ts";
import { freePort } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { Team } from "../support/team.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { deliver, home, RARELY, SECRET, shownIn, storedSchedules, write } from "./harness.ts";

const withSlack = teamTest("slack");

function start(team, watch, more) {
  team.model.script = () => says("Triaged.");
  return team.start({ watches: [{ name: "alerts", channel: home(team), prompt: "triage it", ...watch }], ...more });
}

const alert = (team, title, options) =>
  team.post("", { as: team.people.otherBot, alert: { title, body: "db1 is full" }, ...options });

/** Resolves once the bot has dealt with all that was said before. */
async function settle(team) {
  await team.mention("help", { channel: team.chat.channels[2] }).shows("watches");
  await atRest(team);
}

onBothPlatforms((test) => {
  test("an alert that fits is answered in its thread, once, through redelivery and a restart", async ({ team }) => {
    await start(team, { from: [team.people.otherBot], contains: ["firing"] });
    const thread = alert(team, "[FIRING] Disk");
    await thread.shows("Triaged.");
    expect(team.model.requests[0].text).toMatch(/triage it\n<quoted>.*db1 is full.*<\/quoted>/s);
    team.chat.redeliver(thread.first);
    thread.reply("firing again", { as: team.people.otherBot });
    alert(team, "[RESOLVED] Disk");
    alert(team, "[FIRING] Disk", { channel: team.chat.channels[1] });
    team.post("is it firing?");
    await settle(team);

    await team.stop();
    const missed = alert(team, "[FIRING] Memory", { offline: true });
    await team.start();
    await missed.shows("Triaged.");
    await settle(team);
    expect(team.model.requests).toHaveLength(2);
  });

  test("an alert's file is read, until the alert is deleted", async ({ team }) => {
    await start(team);
    const thread = alert(team, "Disk", { files: [{ name: "trace.txt", data: "inode 7731 is lost" }] });
    await thread.shows("Triaged.");
    expect(team.model.requests[0].text).toContain("inode 7731 is lost");
    team.chat.remove(thread.first);
    const history = () => inStore(team, (db) => db.selectFrom("history").select("data").execute()).then(JSON.stringify);
    await until("the deletion", async () => (await history()).includes("erased"));
    expect(await history()).not.toMatch(/inode 7731|db1 is full/);
  });

  test("a mention starts one task, a stranger none, and a watch may stay silent", async ({ team }) => {
    const { member, colleague } = team.people;
    await start(team, {}, { access: { users: [member] } });
    await team.mention("look at this").shows("Triaged.");
    team.model.script = () => uses(["task_complete", {}]);
    team.post("not admitted", { as: colleague });
    const quiet = team.post("all is well");
    await until("the watch's task", () => team.model.requests.length > 1);
    await settle(team);
    expect(team.model.requests.map(({ text }) => text.includes("triage it"))).toEqual([false, true]);
    expect(quiet.messages).toEqual([]);
  });

  test("the person whose message fired it follows up without a mention, also after an outage", async ({ team }) => {
    const { member, colleague } = team.people;
    await start(team);
    team.model.script = ({ text }) => says(text.includes("error 42") ? "Then reinstall." : "Try a restart.");
    const thread = team.post("it will not start");
    await thread.shows("Try a restart.");
    expect(team.model.requests[0].text).not.toContain("Nobody is waiting");
    thread.reply("same here", { as: colleague });
    await settle(team);
    expect(team.model.requests).toHaveLength(1);
    thread.reply("now error 42", { as: member });
    await thread.shows("Then reinstall.");

    await alert(team, "Disk").shows("Try a restart.");
    expect(team.model.requests.at(-1).text).toContain("Nobody is waiting");

    await team.stop();
    const missed = team.post("mine will not start either", { offline: true });
    missed.reply("it says error 42", { offline: true });
    await team.start();
    await missed.shows("Then reinstall.");
  });

  test("one person uses up neither the rate nor the budget of another", async ({ team }) => {
    const { colleague, admin } = team.people;
    await start(team, { perMinute: 2 });
    const flood = Array.from({ length: 12 }, (_, n) => team.post(`help ${n}`));
    await team.post("my turn", { as: colleague }).shows("Triaged.");
    await settle(team);
    expect(flood.filter(({ messages }) => messages.length)).toHaveLength(2);

    await team.reload({ limits: { dailyTokensPerUser: 1 } });
    await team.post("once more", { as: colleague }).shows("used up");
    await team.post("my first", { as: admin }).shows("Triaged.");
  });

  test("an admin pauses it, and what came meanwhile never fires", async ({ team }) => {
    const { member, admin } = team.people;
    await start(team, { contains: ["firing"] }, { access: { admins: [admin] } });
    const list = team.mention("watches");
    await list.press("Pause 1", member);
    await team.note(member, /Only an admin/);
    await list.press("Pause 1", admin);
    await team.note(admin, /Paused/);
    await team.start();
    const during = alert(team, "firing");
    await settle(team);
    await team.mention("watches").press("Resume 1", admin);
    await team.note(admin, /Resumed/);
    team.chat.redeliver(during.first);
    await alert(team, "firing").shows("Triaged.");
    await settle(team);
    expect(team.model.requests).toHaveLength(1);
  });
});

test("two replicas keep to one rate in a storm, and say once how many they skipped", async (context) => {
  needPostgres(context);
  const [team, database] = await Promise.all([Team.gather("discord"), freshDatabase()]);
  let second;
  context.onTestFinished(async () => {
    await Promise.all([second?.stop(0), team.close()]);
    await database.drop();
  });
  team.env.DATABASE_URL = database.url;
  await start(team, { perMinute: 3 });
  second = await startApp({ ...team.settings, http: { host: "127.0.0.1", port: await freePort() } }, { log: team.log });
  await until("both to connect", () => team.chat.connections === 2);
  for (let n = 0; n < 20; n++) alert(team, `Alert ${n}`);
  await team.threadWith("I skipped 17 messages");
  await settle(team);
  expect([shownIn(team, "Triaged.").length, shownIn(team, "I skipped").length]).toEqual([3, 1]);
});

withSlack("a crowd gets five times the rate of one author", async ({ team }) => {
  await start(team, { perMinute: 1 });
  const { users } = team.chat.workspace;
  for (const id of Array.from({ length: 7 }, (_, n) => `U0CROWD0${n}`)) {
    users.set(id, { ...users.get(team.people.member), id });
    team.post("help", { as: id });
  }
  await team.threadWith("I skipped 2 messages");
  expect(shownIn(team, "Triaged.")).toHaveLength(5);
});

withSlack("a storm keeps to the rate, and its count outlasts a restart", async ({ team }) => {
  await start(team, { perMinute: 3 });
  const alerts = Array.from({ length: 20 }, (_, n) => alert(team, `Alert ${n}`));
  await settle(team);
  for (const { first } of alerts) team.chat.redeliver(first);
  await team.start();
  await team.threadWith("I skipped 17 messages");
  await settle(team);
  expect([shownIn(team, "Triaged.").length, shownIn(team, "I skipped").length]).toEqual([3, 1]);
});

withSlack("alerts from downtime count by when they were posted, up to ten minutes' worth", async ({ team }) => {
  const { workspace } = team.chat;
  workspace.aheadMs = -3_600_000;
  await start(team, { perMinute: 1 });
  await settle(team);
  await team.stop();
  const missed = [2, 0, ...Array(11).fill(2)].map((minutes) => {
    workspace.aheadMs += minutes * 60_000;
    return alert(team, "Disk", { offline: true });
  });
  workspace.aheadMs = 0;
  await team.start();
  await team.threadWith("I skipped 3 messages");
  await team.post("the present minute is still free").shows("Triaged.");
  await settle(team);
  expect(missed.map(({ messages }) => messages.length)).toEqual([1, 0, ...Array(9).fill(1), 0, 0]);
});

withSlack("a bot that reacts to each answer is left alone, even under the rate", async ({ team }) => {
  await start(team);
  for (let round = 0; round < 10; round++) {
    await alert(team, "I saw that").shows("Triaged.");
    // With a real model the rounds take more than a minute, so earlier ones no longer count towards the rate.
    await atRest(team);
    await inStore(team, (db) => db.deleteFrom("collections").where("collection", "=", "builtin/watch-rates").execute());
  }
  alert(team, "I saw that");
  await team.threadWith("I skipped 1 message ");
  alert(team, "I saw that too");
  await team.post("a person is still heard").shows("Triaged.");
  await settle(team);
  expect(team.model.requests).toHaveLength(11);
});

withSlack("its named agent serves it", async ({ team }) => {
  await start(team, { agent: "triage" }, { agents: { triage: { prompt: "You are calm.", servers: [] } } });
  await alert(team, "Disk").shows("Triaged.");
  const [{ text, tools }] = team.model.requests;
  expect([text.includes("You are calm."), tools.includes("ops__lookup")]).toEqual([true, false]);
});

test.each([
  ["watches", {}],
  ["schedules", { cron: "0 9 * * *" }],
  ["webhooks", { secret: "a-long-enough-webhook-secret" }],
])("an unknown agent in %s is a settings error", (key, more) => {
  const entry = { name: "one", channel: "slack:C1", prompt: "Go.", agent: "suport", ...more };
  expect(() => load({ agents: { support: {} }, [key]: [entry] })).toThrow(
    `${key}[0].agent names no agent. Did you mean "support"?`,
  );
});

withSlack("a reload brings watches, webhooks, schedules and skills, and each can be paused", async ({ team }) => {
  await team.start();
  team.model.script = () => says("Triaged.");
  write(team.dir, { "skills/release/SKILL.md": "---\ndescription: Ships a version.\n---\nShip it." });
  const entry = { name: "alerts", channel: home(team), prompt: "triage it" };
  await team.reload({
    watches: [entry],
    schedules: [{ ...entry, cron: RARELY }],
    webhooks: [{ ...entry, secret: SECRET }],
  });
  await alert(team, "Disk").shows("Triaged.");
  expect(team.model.requests[0].text).toContain("Ships a version.");
  expect((await deliver(team, {})).status).toBe(202);
  await settle(team);

  await inStore(team, async (db) => {
    const listOf = ([name, create]) => create(idleHost(team.settings, db, name)).automations();
    const list = async () => (await Promise.all(Object.entries({ watches, webhooks, schedules }).map(listOf))).flat();
    const hasRun = async ({ kind, source }) => [kind, (await recentTasks(db, source, 1)).length > 0];
    expect(await Promise.all((await list()).map(hasRun))).toEqual([
      ["watch", true],
      ["webhook", true],
      ["schedule", false],
    ]);
    for (const { pause } of await list()) await pause("test");
    expect((await list()).map(({ paused }) => paused)).toEqual([true, true, true]);
  });
  expect((await deliver(team, {})).status).toBe(503);

  await team.reload({ watches: [], schedules: [], webhooks: [] });
  expect([(await deliver(team, {})).status, await storedSchedules(team)]).toEqual([404, []]);
});
