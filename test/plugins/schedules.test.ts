import { expect, test } from "vitest";
import { startApp } from "../../src/app.ts";
import { addSchedule } from "../../src/plugins/schedules/store.ts";
import { freePort } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { Team } from "../support/team.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { until } from "../support/until.ts";
import { call, home, hostOn, makeDue, RARELY, shownIn, storedSchedules, willCall } from "./harness.ts";

const ASKED = { prompt: "summarise the incidents", cron: RARELY };
const create = (team, options) => call(team, "schedule_create", ASKED, { approve: true, ...options });
const configured = (team, cron = RARELY) => ({
  schedules: [{ name: "digest", cron, channel: home(team), prompt: "sum up" }],
});

onBothPlatforms((test, platform) => {
  test("one made in chat is approved in words, whatever the rules, and fires in a thread of its own", async ({
    team,
  }) => {
    await team.start({ tools: [{ match: "*", policy: "allow" }] });
    willCall(team, "schedule_create", { ...ASKED, at: null, timezone: "" });
    const thread = team.mention("please");
    await thread.withButton("Approve");
    expect(thread.buttons).toEqual(["Approve", "Deny"]);
    expect(thread.text).toContain(platform === "slack" ? "Europe/Berlin" : "UTC");
    expect(thread.text.match(/29 February \d{4} at 09:00/g)).toHaveLength(3);
    expect(await storedSchedules(team)).toEqual([]);
    await thread.press("Approve");
    await thread.shows("Over to you.");

    await makeDue(team);
    const firing = await team.threadWith("Fired.");
    expect(firing.spot.thread).not.toBe(thread.spot.thread);
    expect(firing.text).toMatch(/^\*\*Scheduled: At 09:00, on day 29 of the month, only in February\*\*/);
  });

  test("one made in a DM fires there", async ({ team }) => {
    await team.start();
    await create(team, { via: "dm" });
    team.model.script = () => says("Fired.");
    await makeDue(team);
    await makeDue(team);
    expect(shownIn(team, "Fired.", team.chat.dmOf(team.people.member).channel)).toHaveLength(2);
  });

  test("its buttons are for its owner or an admin", async ({ team }) => {
    const { member, colleague, admin } = team.people;
    await team.start({ access: { admins: [admin] } });
    await create(team);
    await team.mention("schedules", { channel: team.chat.channels[1] }).shows("no schedules");
    const list = team.mention("schedules");
    await list.press("Delete 1", colleague);
    await team.note(colleague, /Only the person who made/);
    await list.press("Pause 1");
    await team.note(member, /Paused/);
    await list.press("Run now 1", admin);
    await team.threadWith("Fired.");
    await until("the pause to hold", async () => (await storedSchedules(team))[0].nextAt === null);

    await team.mention("schedules").press("Resume 1");
    await team.note(member, /Resumed/);
    expect((await storedSchedules(team))[0].nextAt).toBeGreaterThan(Date.now());
    await list.press("Delete 1", admin);
    await team.note(admin, /Deleted/);
    await list.press("Run now 1");
    await team.note(member, /gone/);
  });

  test("one from the settings is an admin's, and can stay silent", async ({ team }) => {
    team.model.script = () => uses(["task_complete"]);
    await team.start({ ...configured(team), access: { admins: [team.people.admin] } });
    await makeDue(team);
    expect(team.model.requests).toHaveLength(1);
    expect(shownIn(team, "")).toEqual([]);
    const list = team.mention("schedules");
    await list.press("Pause 1");
    await team.note(team.people.member, /Only an admin/);
    expect(list.buttons).toEqual(["Pause 1", "Run now 1"]);
  });

  test.for(["files__write_file", "code__run"])(
    "a run of %s stays silent unless it changes its file",
    async (name, { team }) => {
      let content = "all well";
      team.model.script = ({ results }) =>
        uses(
          results.length
            ? ["task_complete"]
            : [
                name,
                name === "code__run"
                  ? { code: `files.write("state.txt", "${content}")` }
                  : { path: "state.txt", content },
              ],
        );
      await team.start({ ...configured(team), servers: [{ builtin: "files" }, { builtin: "code" }] });
      const counts = [];
      for (content of ["all well", "all well", "all gone"]) {
        await makeDue(team);
        counts.push(shownIn(team, name === "code__run" ? "✓ Ran a script" : "✓ Wrote").length);
      }
      expect([counts, team.model.requests.length]).toEqual([[1, 1, 2], 6]);
    },
  );

  test("it does not overlap a run that waits for an answer, and says so once", async ({ team }) => {
    team.model.script = ({ results }) =>
      results.length ? says("Done.") : uses(["ask_question", { question: "Which team?", options: ["Ours"] }]);
    await team.start(configured(team));
    for (let n = 0; n < 3; n++) await makeDue(team);
    await team.threadWith("I am skipping");
    await team.mention("schedules").press("Run now 1");
    await team.note(team.people.member, /still going/);
    expect([shownIn(team, "Which team?").length, shownIn(team, "I am skipping").length]).toEqual([1, 1]);

    const thread = await team.threadWith("Which team?");
    await thread.press("Ours", team.people.colleague);
    await thread.shows("Done.");
    await makeDue(team);
    expect(shownIn(team, "Which team?")).toHaveLength(2);
  });

  test("it pauses with a notice after three failures in a row", async ({ team }) => {
    await team.start();
    await create(team);
    for (const works of [false, true, false, false, false, false]) {
      team.model.script = () => (works ? says("Fired.") : fails(401, "bad key"));
      await makeDue(team);
    }
    await team.threadWith("last 3 runs failed");
    expect(shownIn(team, "⚠")).toHaveLength(4);
    expect(await storedSchedules(team)).toMatchObject([{ nextAt: null }]);
  });

  test("it pauses when its channel went unnoticed", async ({ team }) => {
    await team.start();
    await create(team);
    await atRest(team);
    unheard(team.chat, () => team.chat.removeChannel(team.chat.channels[0]));
    for (let n = 0; n < 4; n++) await makeDue(team);
    expect(await storedSchedules(team)).toMatchObject([{ nextAt: null }]);
  });

  test("it pauses with a notice when its creator loses access", async ({ team }) => {
    await team.start();
    await create(team);
    await team.start({ access: { users: [team.people.colleague] } });
    await makeDue(team);
    await team.threadWith("no longer has access");
    expect(shownIn(team, "Fired.")).toEqual([]);
  });

  test("a full channel refuses another before anyone is asked, and lists in few messages", async ({ team }) => {
    await team.start();
    const place = { platform, channel: team.chat.channels[0] };
    const prompt = `@everyone <!channel> ${"long ".repeat(700)}`;
    const schedule = {
      owner: "U1",
      nextAt: Date.now() + 1e9,
      prompt,
      place,
      timing: { cron: RARELY, timezone: "UTC" },
    };
    await inStore(team, async (db) => {
      for (let n = 0; n < 20; n++) await addSchedule(hostOn(db), { ...schedule, id: `s${n}` });
    });
    expect(await create(team, { approve: false })).toMatch(/limit of 20/);
    const list = team.mention("schedules");
    await list.withButton("Delete 20");
    expect(list.buttons).toHaveLength(60);
    expect(list.messages.length).toBeLessThanOrEqual(5);
  });
});

test("two replicas fire each due time once", async (context) => {
  needPostgres(context);
  const [team, database] = await Promise.all([Team.gather("slack"), freshDatabase()]);
  let second;
  context.onTestFinished(async () => {
    await Promise.all([second?.stop(0), team.close()]);
    await database.drop();
  });
  team.env.DATABASE_URL = database.url;
  team.model.script = () => says("Fired.");
  await team.start(configured(team));
  second = await startApp({ ...team.settings, http: { host: "127.0.0.1", port: await freePort() } }, { log: team.log });
  for (let n = 0; n < 5; n++) await makeDue(team);
  expect(shownIn(team, "Fired.")).toHaveLength(5);
  expect(team.model.requests).toHaveLength(5);
});
