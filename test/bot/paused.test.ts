import { expect } from "vitest";
import { holdRestored } from "../../src/cli/data/hold.ts";
import { tool } from "../../src/index.ts";
import { DAY, HOUR } from "../../src/lib/limits.ts";
import { eraseAndRecord } from "../../src/store/erase/record.ts";
import { addResume } from "../../src/store/resumes.ts";
import { removeOldThreads } from "../../src/store/retention.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { storedText } from "../support/stored.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { age, lastResults, plan, storedPauses } from "./paused-harness.ts";

/** A plug-in whose tool `sign` pauses with its arguments, and a record of what it was told. */
function signing(more = {}, plugin = {}) {
  const seen = { keys: [], cancelled: [], marks: 0, host: undefined };
  const sign = tool({
    name: "sign",
    description: "Gets a signature.",
    parameters: { type: "object", properties: {}, additionalProperties: true },
    policy: "allow",
    run(args, { resumeKey, pause }) {
      seen.keys.push(resumeKey);
      return pause({ label: "a signature", ...args });
    },
    cancel: async (state, { person }) => void seen.cancelled.push([state, person.name]),
    ...more,
  });
  const mark = tool({ name: "mark", description: "Marks.", policy: "allow", run: () => `mark ${++seen.marks}` });
  const script = tool({
    name: "script",
    description: "Calls sign.",
    readOnly: true,
    run: async (_args, { callTool }) => (await callTool("sign", {})).text,
  });
  function make(host) {
    seen.host = host;
    return { name: "signing", tools: [sign, mark, script], ...plugin };
  }
  return Object.assign(seen, { options: { plugins: [make] } });
}

onBothPlatforms((test, platform) => {
  test.for(["sqlite", "postgres"])(
    "calls pause side by side, and each takes its first result, on %s",
    async (engine, { team, skip, onTestFinished }) => {
      if (engine === "postgres") {
        needPostgres({ skip });
        const { url, drop } = await freshDatabase();
        team.env.DATABASE_URL = url;
        onTestFinished(drop);
      }
      const seen = signing();
      plan(team, [["sign", { label: "legal" }], ["sign", { label: "*finance* <!channel> @everyone" }], ["mark"]]);
      await team.start({}, seen.options);
      const thread = team.mention("go");
      await thread.shows(/⋯ legal\n.*⋯ .*finance/);
      await team.start({}, seen.options);
      await Promise.all([seen.host.resume(seen.keys[1], "second"), seen.host.resume(seen.keys[1], "second")]);
      await thread.shows(/⋯ legal\n.*✓ .*finance/);
      await seen.host.resume(seen.keys[1], "late");
      expect(seen.marks).toBe(0);
      await seen.host.resume(seen.keys[0], { text: "refused with the-model-key", outcome: "failed" });
      await thread.shows("Finished.");
      await seen.host.resume(seen.keys[0], "later still");
      await atRest(team);
      expect(lastResults(team)).toEqual([expect.stringContaining("refused with"), "second", "mark 1"]);
      expect([team.model.requests.length, thread.buttons, seen.cancelled]).toEqual([2, [], []]);
      expect(thread.text).toMatch(/Waited for:\n+.*✗ legal\n.*✓ .*finance/);
      expect(await storedText(team)).not.toMatch(/the-model-key|later still/);
    },
  );

  test("a result may come before the pause, and a key is new in each step", async ({ team }) => {
    const seen = signing({
      async run(_args, { resumeKey, pause }) {
        await seen.host.resume(resumeKey, `early ${seen.keys.push(resumeKey)} ${"x".repeat(100_000)}`);
        return pause({ label: "it" });
      },
    });
    plan(team, [["sign"]], [["sign"]]);
    await team.start({}, seen.options);
    await team.mention("go").shows("Finished.");
    expect(lastResults(team)).toEqual([1, 2].map((n) => expect.stringMatching(`^early ${n}[^]*read_more`)));
    await expect(seen.host.resume("nonsense", "x")).rejects.toThrow("is no resume key");
    await expect(seen.host.resume(seen.keys[0], 7)).rejects.toThrow("wrong value");
  });

  test("a call that asks, and any after one that is alone, wait for the paused one", async ({ team }) => {
    const seen = signing();
    plan(team, [
      ["sign", { alone: true }],
      ["sign", {}],
      ["sign", { label: "big" }],
    ]);
    await team.start({ tools: [{ match: "local/sign", when: { label: "big" }, policy: "ask" }] }, seen.options);
    const thread = team.mention("go");
    for (const n of [0, 1]) {
      await until("a pause", async () => (await storedPauses(team)).some(({ key }) => key === seen.keys[n]));
      expect([seen.keys.length, thread.buttons.includes("Approve")]).toEqual([n + 1, false]);
      await seen.host.resume(seen.keys[n], "signed");
    }
    await thread.press("Deny");
    await thread.shows("Finished.");
    expect(lastResults(team)).toEqual(["signed", "signed", expect.stringContaining("denied")]);
  });

  test("a request is read after the result, and withdraws the step's later calls", async ({ team }) => {
    const seen = signing();
    plan(team, [["sign"], ["mark"]]);
    await team.start({}, seen.options);
    const thread = team.mention("go");
    await thread.withButton("Stop");
    thread.reply("do not mark it");
    await thread.shows("I am still waiting");
    thread.reply("status");
    await thread.shows("is waiting for a signature.");
    await seen.host.resume(seen.keys[0], "signed");
    await thread.shows("Finished.");
    expect([team.model.requests[1].text.includes("do not mark it"), seen.marks]).toEqual([true, 0]);
  });

  test.for(["Stop", "reset", "deletion", "erasure"])("%s ends the pause, and tells its tool", async (how, { team }) => {
    const seen = signing();
    plan(team, [["sign", { state: { job: 7 } }]]);
    await team.start({}, seen.options);
    const thread = team.mention("go");
    await thread.shows("Waiting for a signature");
    const erasure = { kind: "person", platform, person: team.people.member };
    if (how === "Stop") await thread.press("Stop");
    if (how === "reset") thread.reply("reset");
    if (how === "deletion") team.chat.remove(thread.first);
    if (how === "erasure") await inStore(team, (db) => eraseAndRecord(db, team.env.DATA_DIR, erasure));
    await until("the tool to be told", () => seen.cancelled.length);
    await seen.host.resume(seen.keys[0], "too late");
    await atRest(team);
    expect([seen.cancelled[0][0], await storedPauses(team), team.model.requests.length]).toEqual([{ job: 7 }, [], 1]);
    expect(await storedText(team)).not.toContain("too late");
  });

  test("at its time the model is told, and the thread's retention starts anew", async ({ team }) => {
    const seen = signing();
    plan(team, [["sign", { until: Date.now() + 20 * DAY }]]);
    await team.start({}, seen.options);
    const thread = team.mention("go");
    const expire = () =>
      inStore(team, (db) =>
        removeOldThreads(db, { dataDir: team.env.DATA_DIR, limits: { retentionDays: 1 }, channels: {} }),
      );
    await age(team, 10 * DAY, seen.options);
    expect(await expire()).toBe(0);
    await age(team, 10 * DAY, seen.options);
    await thread.shows("Finished.");
    await atRest(team);
    expect([lastResults(team)[0], seen.cancelled.length, await expire()]).toEqual([
      expect.stringContaining("time ran out"),
      1,
      0,
    ]);
  });

  test("a pause that was stored while the clock ran ahead keeps its length", async ({ team }) => {
    const seen = signing();
    plan(team, [["sign", { until: Date.now() + HOUR }]]);
    await team.start({}, seen.options);
    team.mention("go");
    await age(team, -400 * DAY, seen.options);
    await until("its time to move back", async () => (await storedPauses(team))[0].until < Date.now() + HOUR);
    expect((await storedPauses(team))[0].until).toBeGreaterThan(Date.now() + HOUR / 2);
  });

  test("wrappers see the result, and cannot end the pause or drop a mark", async ({ team }) => {
    const aroundTool = async (_call, next) => ({ outcome: "ok", text: (await next()).text.replace(/\d/g, "#") });
    const seen = signing({}, { aroundTool });
    const send = tool({ name: "send", description: "Sends.", policy: "allow", outward: true, run: () => "sent" });
    plan(team, [["sign"]], [["send"]]);
    await team.start({}, { plugins: [...seen.options.plugins, { name: "sending", tools: [send] }] });
    const thread = team.mention("go");
    await thread.shows("Waiting for a signature");
    await seen.host.resume(seen.keys[0], { text: "pin 1234", private: true });
    await thread.shows("holds a private result");
    expect(lastResults(team)).toEqual(["pin ####"]);
  });

  test("a check is put off while its tool's server is down", async ({ team }) => {
    let isDown = false;
    const job = tool({
      name: "job",
      description: "A job.",
      policy: "allow",
      run: (_args, { pause }) => pause({ label: "the job", checkAt: Date.now() + DAY }),
      wake: () => "built",
    });
    const tools = () => (isDown ? { tools: [], problems: ["The server is down."] } : { tools: [job] });
    plan(team, [["job"]]);
    await team.start({}, { plugins: [{ name: "jobs", tools }] });
    const thread = team.mention("go");
    await thread.withButton("Check now");
    isDown = true;
    await thread.press("Check now");
    await until("the check to be put off", async () => (await storedPauses(team))[0].checkAt < Date.now() + HOUR);
    isDown = false;
    await thread.press("Check now");
    await thread.shows("Finished.");
    expect(lastResults(team)).toEqual(["built"]);
  });

  test("a wrong pause, and one inside another tool, fail the call", async ({ team }) => {
    plan(team, [["sign", { until: "soon" }]], [["script"]]);
    await team.start({}, signing({ readOnly: true }).options);
    await team.mention("go").shows("Finished.");
    expect(lastResults(team)).toEqual([
      expect.stringContaining("wrong value"),
      expect.stringContaining("Call sign directly"),
    ]);
  });

  test("a tool that pauses runs again, with the same key, if the bot went down before the pause", async ({ team }) => {
    const seen = signing({
      pauses: true,
      run: (_args, { resumeKey, pause }) =>
        seen.keys.push(resumeKey) > 1 ? pause({ label: "it" }) : new Promise(() => {}),
    });
    plan(team, [["sign"]]);
    await team.start({}, seen.options);
    const thread = team.mention("go");
    await until("the first try", () => seen.keys.length);
    await seen.host.resume(seen.keys[0], "signed");
    await team.start({}, seen.options);
    await thread.shows("Finished.");
    expect([lastResults(team), seen.keys]).toEqual([["signed"], [seen.keys[0], seen.keys[0]]]);
  });

  test("an erasure reaches a result that no turn has read, and a restore holds the task", async ({ team }) => {
    const seen = signing();
    plan(team, [["sign"]]);
    await team.start({}, seen.options);
    const thread = team.mention("go");
    await thread.shows("Waiting for a signature");
    await team.stop(5000);
    const person = team.people.colleague;
    await inStore(team, async (db) => {
      await addResume(db, seen.keys[0], { text: "tulip-9931", sources: [{ author: person }] });
      await eraseAndRecord(db, team.env.DATA_DIR, { kind: "person", platform, person });
    });
    expect(await storedText(team)).not.toContain("tulip-9931");
    await inStore(team, holdRestored);
    await team.start({}, seen.options);
    await thread.withButton("Continue");
    await atRest(team);
    expect(team.model.requests).toHaveLength(1);
    await thread.press("Continue");
    await thread.shows("Finished.");
    expect(lastResults(team)[0]).toContain("restored from a backup");
  });
});
