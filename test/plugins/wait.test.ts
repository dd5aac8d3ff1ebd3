import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { tool } from "../../src/index.ts";
import { DAY, HOUR, LIMITS } from "../../src/lib/limits.ts";
import { age, lastResults, plan, storedPauses } from "../bot/paused-harness.ts";
import { uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { write } from "./harness.ts";

function building(more = {}) {
  const build = { status: "running", checks: 0 };
  function run() {
    build.checks++;
    if (build.status instanceof Error) throw build.status;
    return build.status;
  }
  const tools = [tool({ name: "build", description: "The build's status.", readOnly: true, run, ...more })];
  return Object.assign(build, { options: { plugins: [{ name: "ci", tools }] } });
}

const waitFor = (until?, seconds = 86_400) => [["wait", { seconds, check: { tool: "build", args: {}, until } }]];

/** Presses **Check now**, and waits until a check has been stored or has ended the wait. */
async function checkNow(team, thread) {
  await thread.withButton("Check now");
  const checks = async () => (await storedPauses(team))[0]?.state.checks;
  const before = await checks();
  await thread.press("Check now");
  await until("the check", async () => (await checks()) !== before);
}

function lower(name, value) {
  const before = LIMITS[name];
  LIMITS[name] = value;
  onTestFinished(() => {
    LIMITS[name] = before;
  });
}

onBothPlatforms((test) => {
  test("checks ask no model, post nothing and do not grow the history, until the text appears", async ({ team }) => {
    const build = building();
    plan(team, waitFor(["passed", "failed"]));
    await team.start({}, build.options);
    const thread = team.mention("ship it when it is green");
    await thread.shows(/Waiting for “Build” to say “passed” or “failed”\s+Until \w+ \d+/);
    const entries = () => inStore(team, async (db) => (await db.selectFrom("history").select("seq").execute()).length);
    const before = [await entries(), thread.messages.length];
    build.status = "still running";
    await checkNow(team, thread);
    await until("a check of its own", () => build.checks >= 3);
    expect([await entries(), thread.messages.length, team.model.requests.length]).toEqual([...before, 1]);
    build.status = "PASSED with the-model-key";
    await checkNow(team, thread);
    await thread.shows("Finished.");
    expect(lastResults(team)[0]).toMatch(/holds "passed".*PASSED with (?!the-model-key)/s);
  });

  test("without texts a change ends it, and a passing failure does not", async ({ team }) => {
    const build = building();
    plan(team, waitFor([]));
    await team.start({}, build.options);
    const thread = team.mention("go");
    await thread.withButton("Check now");
    build.status = new Error("Bad gateway");
    await checkNow(team, thread);
    build.status = "running";
    await checkNow(team, thread);
    expect(team.model.requests).toHaveLength(1);
    build.status = "queued";
    await thread.shows("Finished.");
    expect(lastResults(team)[0]).toMatch(/has changed.*queued/s);
  });

  test("a check that keeps failing ends it, unless the model expects that", async ({ team }) => {
    const build = Object.assign(building(), { status: new Error("No such page") });
    plan(team, waitFor(["passed"]), [["wait", { seconds: 86_400, check: { tool: "build", mayFail: true } }]]);
    await team.start({}, build.options);
    const thread = team.mention("go");
    await thread.shows("the last check failed");
    while (build.checks < 6) await checkNow(team, thread);
    await thread.shows("“Build” to change");
    expect(lastResults(team)[0]).toMatch(/failed 6 times in a row. Correct its arguments.*No such page/s);
    while (build.checks < 14) await checkNow(team, thread);
    expect(team.model.requests).toHaveLength(2);
    build.status = "running";
    await checkNow(team, thread);
    await thread.shows("Finished.");
    expect(lastResults(team)[1]).toMatch(/has changed.*running/s);
  });

  test("it does not pause if the text is there already, and gives the last result when time is up", async ({
    team,
  }) => {
    const build = building();
    plan(team, waitFor(["running"]), waitFor(["passed"], 3600));
    await team.start({}, build.options);
    const thread = team.mention("go");
    await age(team, HOUR, build.options);
    await thread.shows("Finished.");
    expect(lastResults(team)).toEqual([
      expect.stringContaining('holds "running"'),
      expect.stringMatching(/time ran out.*running/s),
    ]);
  });

  test.for([
    ["asks", { tools: [{ match: "local/build", policy: "ask" }] }, "needs an approval"],
    ["denies", { tools: [{ match: "local/build", policy: "deny" }] }, "no tool named build"],
    ["denies wait", { tools: [{ match: "builtin/wait", policy: "deny" }] }, "no longer available"],
  ])("a rule that now %s ends the checks", async ([, settings, told], { team }) => {
    const build = building();
    plan(team, waitFor());
    await team.start({}, build.options);
    const thread = team.mention("go");
    await thread.withButton("Check now");
    await team.reload(settings);
    const { checks } = build;
    await thread.shows("Finished.");
    expect([lastResults(team)[0], build.checks]).toEqual([expect.stringContaining(told), checks]);
  });

  test("the task ends once its starter has lost access", async ({ team }) => {
    const build = building();
    plan(team, waitFor());
    await team.start({}, build.options);
    const thread = team.mention("go");
    await thread.withButton("Check now");
    await team.reload({ access: { users: [team.people.colleague] } });
    const { checks } = build;
    await thread.shows("no longer has access");
    await atRest(team);
    expect([build.checks, team.model.requests.length, thread.buttons]).toEqual([checks, 1, []]);
  });

  test("what a check reads keeps its marks", async ({ team }) => {
    const build = building();
    const send = tool({ name: "send", description: "Sends.", policy: "allow", outward: true, run: () => "sent" });
    build.options.plugins[0].tools.push(send);
    plan(team, waitFor(["running"]), [["send"]]);
    await team.start({ tools: [{ match: "local/build", policy: "allow", private: true }] }, build.options);
    await team.mention("go").shows("holds a private result");
  });

  test("a request ends it early, and the call after it does not run; talk among others does not", async ({ team }) => {
    const build = building();
    plan(team, [["wait", { seconds: 5400 }], ["build"]]);
    await team.start({}, build.options);
    const thread = team.mention("go");
    await thread.shows("Waiting for 1 hour 30 minutes");
    expect(thread.buttons).toEqual(["Stop"]);
    thread.reply("lunch?", { as: team.people.colleague });
    thread.reply("never mind");
    await thread.shows("Finished.");
    expect(lastResults(team)).toEqual([
      expect.stringContaining("ended the wait early"),
      expect.stringContaining("not run"),
    ]);
    expect([build.checks, team.model.requests.length]).toEqual([0, 2]);
  });

  test("bad arguments, and a check that writes, fail at once; a check that names wait is left out", async ({
    team,
  }) => {
    const build = building({ readOnly: false, policy: "allow" });
    const inner = { tool: "wait", args: { seconds: 1 } };
    plan(team, [
      ["wait", { seconds: (31 * DAY) / 1000 }],
      ["wait", { seconds: -1 }],
      ...waitFor(),
      ["wait", { seconds: 0.01, check: inner }],
    ]);
    await team.start({}, build.options);
    await team.mention("go").shows("Finished.");
    const told = ["2592000", "do not fit", "may change things", "The wait is over"];
    expect([lastResults(team), build.checks]).toEqual([told.map((part) => expect.stringContaining(part)), 0]);
  });

  test("the step limit holds across waits, and so does the limit on wakings", async ({ team }) => {
    lower("wakings", 4);
    team.model.script = () => uses(["wait", { seconds: 0.01 }]);
    await team.start({ limits: { maxSteps: 3 } });
    const thread = team.mention("go");
    await thread.withButton("Continue");
    expect(team.model.requests).toHaveLength(3);
    await thread.press("Continue");
    await thread.shows("has waited 4 times");
  });

  test("a channel has only so many waiting tasks, and they hold no slot", async ({ team }) => {
    lower("pausedThreads", 2);
    plan(team, [["wait", { seconds: 86_400 }]]);
    await team.start({ limits: { concurrentRuns: 1 } });
    const open = async (options?) => {
      const thread = team.mention("go", options);
      await thread.shows("Waiting for 1 day");
      return thread;
    };
    const [first] = [await open(), await open(), await open({ channel: team.chat.channels[1] })];
    await team.mention("go").shows("2 tasks are waiting in this channel");
    await first.press("Stop");
    await first.shows("Stopped by");
    await open();
  });

  test("checks go on through kill -9", async ({ team }) => {
    const file = join(team.dir, "status.txt");
    write(team.dir, {
      "status.txt": "running",
      "tools/build.ts": `import { readFileSync } from "node:fs"; import { tool } from "threadling";
        export default tool({ name: "build", description: "Status.", readOnly: true, run: () => readFileSync(${JSON.stringify(file)}, "utf8") });`,
    });
    plan(team, waitFor());
    const bot = await team.spawn();
    const thread = team.mention("go");
    await thread.withButton("Check now");
    await team.kill(bot);
    write(team.dir, { "status.txt": "passed" });
    await team.spawn();
    await thread.shows("Finished.");
    expect([team.model.requests.length, thread.text.split("“Build” to change").length]).toEqual([2, 2]);
  });

  test("a team's own tool named wait takes its place", async ({ team }) => {
    const own = tool({ name: "wait", description: "Ours.", readOnly: true, run: () => "ours" });
    plan(team, [["wait"]]);
    await team.start({}, { plugins: [{ name: "own", tools: [own] }] });
    await team.mention("go").shows("Finished.");
    expect(lastResults(team)).toEqual(["ours"]);
  });
});
