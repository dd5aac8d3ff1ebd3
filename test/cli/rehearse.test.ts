import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Recording } from "../../src/cli/rehearse/recording.ts";
import { inView, listTasks, reading } from "../../src/cli/rehearse/store.ts";
import { addCharges } from "../../src/store/usage.ts";
import { fails, says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import {
  asked,
  databaseFor,
  everyRow,
  onBothEngines,
  person,
  replied,
  seed,
  siteOn,
  threadling,
} from "./data/harness.ts";

const withTeam = teamTest("slack");
const ALLOW = { tools: [{ match: "ops/*", policy: "allow" }] };

async function rehearse(team, ...args) {
  const { code, out, err } = await threadling(team, "rehearse", "--format", "json", ...args);
  const lines = out.split("\n").filter(Boolean);
  return { code, err, rows: lines.map((line) => JSON.parse(line)) };
}

async function answered(team, request, answer) {
  await team.mention(request).shows(answer);
  await atRest(team);
}

onBothPlatforms((test) => {
  test("DMs and private channels are left out, unless they are asked for", async ({ team }) => {
    team.model.script = () => says("Noted.");
    await team.start();
    await team.dm("tinplate").shows("Noted.");
    const [, closed] = team.chat.channels;
    team.chat.describe(closed, { members: [team.people.member] });
    await team.mention("juniper", { channel: closed }).shows("Noted.");
    await answered(team, "walnut", "Noted.");
    const { rows, err } = await rehearse(team);
    expect(rows.map(({ request }) => request)).toEqual([expect.stringContaining("walnut")]);
    expect(err).toContain("Left out: 2 tasks");
    expect((await rehearse(team, "--private")).rows).toHaveLength(3);
  });
});

withTeam("a new prompt shows as a difference, and nothing is run, posted or stored", async ({ team }) => {
  const usage = { input: 1000, output: 100 };
  team.model.script = ({ text, results }) => {
    if (results.length) return says(`Got ${results[0]}.\x1b[2J`, { usage });
    const target = text.includes("Prefer production") ? "prod" : "staging";
    return {
      ...uses(text.includes("the rate") ? ["ops__lookup", { key: "rate" }] : ["ops__change", { target }]),
      usage,
    };
  };
  const models = { main: { id: "big", price: { input: 100, output: 500 } }, cheap: { id: "small" } };
  await team.start({ ...ALLOW, model: "main", models });
  await answered(team, "find the rate", "Got value of rate");
  await answered(team, "ship it", "Got changed staging");
  // A running bot would index these threads meanwhile.
  await team.stop();
  const before = await inStore(team, everyRow);

  writeFileSync(join(team.dir, "AGENTS.md"), "Prefer production.");
  const { code, err, rows } = await rehearse(team);
  expect([code, err]).toEqual([0, expect.stringMatching(/^Rehearsing 2 tasks.*\[1\/2\] same.*1 different calls/s)]);
  expect(rows).toMatchObject([
    { same: true, after: { answer: expect.stringContaining("Got value of rate"), cost: 0.3 }, policies: [] },
    {
      same: false,
      stopped: "unrecorded",
      before: { calls: [{ name: "ops__change", args: { target: "staging" } }] },
      after: { calls: [{ name: "ops__change", args: { target: "prod" } }], answer: "" },
    },
  ]);

  const text = await threadling(team, "rehearse", "--check", "--limit", "1", "--model", "cheap");
  expect(text.code).toBe(1);
  expect(text.out).toMatch(/^Rehearsing 1 task with cheap, the newest of 2.*- ops__change.*\+ ops__change.*"prod"/s);
  expect(text.out).toMatch(/\\u001b.*0\.30 \(2,200 tokens\) before, unknown \(1,100 tokens\) after/s);
  expect(team.model.requests.at(-1).body.model).toBe("small");

  expect([team.calls("lookup").length, team.calls("change").length]).toEqual([1, 1]);
  expect({ ...(await inStore(team, everyRow)), cursors: [] }).toEqual({ ...before, cursors: [] });
});

withTeam("answers, approvals and earlier tasks are replayed, and nothing later is seen", async ({ team }) => {
  team.model.script = ({ text, results }) => {
    if (text.includes("and once more")) return says(results.includes("changed eu") ? "Still eu." : "I forget.");
    if (!results.length) return uses(["ask_question", { question: `Where, ${Math.random()}?`, options: ["eu", "us"] }]);
    return results.length === 1 && text.includes("\n\neu") ? uses(["ops__change", { target: "eu" }]) : says("Moved.");
  };
  await team.start();
  const thread = team.mention("move it");
  await thread.press("eu");
  await thread.withButton("Approve");
  await atRest(team);
  expect((await rehearse(team)).rows).toMatchObject([{ same: true, stopped: "record-ends" }]);

  await thread.press("Approve");
  await thread.shows("Moved.");
  thread.mention("and once more");
  await thread.shows("Still eu.");
  await atRest(team);
  const { code, rows } = await rehearse(team, "--check", "--since", "1h");
  expect([code, team.calls("change").length]).toEqual([0, 1]);
  expect(rows).toMatchObject([
    { same: true, after: { answer: "Moved.", calls: [{ name: "ask_question" }, { name: "ops__change" }] } },
    { same: true, after: { answer: "Still eu.", calls: [] } },
  ]);
});

withTeam("a message sent during a task is replayed, and changed rules are reported", async ({ team }) => {
  async function interject() {
    thread.mention("make it prod");
    await inStore(team, (db) => until("the message", () => db.selectFrom("inbox").select("id").executeTakeFirst()));
  }
  team.model.script = async ({ text, results }) => {
    if (team.model.requests.length === 1) await interject();
    if (!results.length) return uses(["ops__wait", { ms: 1 }]);
    if (results.length > 1) return says("Done.");
    return uses(["ops__change", { target: text.includes("make it prod") ? "prod" : "staging" }]);
  };
  await team.start(ALLOW);
  const thread = team.mention("wait, then change it");
  await thread.shows("Done.");
  await atRest(team);

  const denial = { match: "ops/change", when: { target: "prod*" }, policy: "deny" };
  await team.configure({ tools: [denial, { match: "ops/wait", policy: "ask" }] });
  const { code, rows } = await rehearse(team, "--check");
  expect([code, rows[0].same]).toEqual([1, true]);
  expect(rows[0].policies).toEqual([
    { name: "ops__wait", args: { ms: 1 }, before: "allow", after: "ask" },
    { name: "ops__change", args: { target: "prod" }, before: "allow", after: "deny" },
  ]);
});

withTeam("a script's calls are put to the rules too", async ({ team }) => {
  const code = 'for (const key of ["a", "b", "b", "c"]) await tools.ops__lookup({ key }); await tools.ops__change({});';
  team.model.script = ({ results }) => (results.length ? says("Done.") : uses(["code__run", { code }]));
  await team.start({ servers: [...team.agent.servers, { builtin: "code" }] });
  await answered(team, "look them up", "Done.");
  expect(await rehearse(team, "--check")).toMatchObject({ code: 0, rows: [{ policies: [] }] });

  const rule = (key, policy) => ({ match: "ops/lookup", when: { key }, policy });
  await team.configure({ tools: [rule("b", "deny"), rule("c", "ask")] });
  const policies = [
    { name: "ops__lookup", args: { key: "b" }, before: "allow", after: "deny" },
    { name: "ops__lookup", args: { key: "c" }, before: "allow", after: "ask" },
  ];
  expect(await rehearse(team, "--check")).toMatchObject({ code: 1, rows: [{ same: true, policies }] });
});

withTeam("a model that fails is not taken for a result", async ({ team }) => {
  team.model.script = () => says("Fine.");
  await team.start();
  for (const n of [1, 2, 3, 4]) await answered(team, `task ${n}`, "Fine.");
  team.model.script = () => fails(401, "Wrong key");
  const { code, err, rows } = await rehearse(team);
  expect([code, rows.map(({ same }) => same)]).toEqual([1, [false, false, false]]);
  expect(err).toMatch(/3 tasks in a row have failed/);
  expect((await rehearse(team, "--limit", "0")).err).toMatch(/--limit 0 is not a number of tasks/);
});

onBothEngines((engine) => {
  teamTest("discord")("an agent that has not changed is the same in every kind of task", async ({ team, skip }) => {
    Object.assign(team.env, await databaseFor(engine, { skip }));
    const change = (target) => ["ops__change", { target }];
    const readOn = ([cut]) => uses(["read_more", { id: /id "(\w+)"/.exec(cut)[1], search: "line 900 " }]);
    const scripts = {
      granted: [uses(change("a")), uses(change("b"))],
      refused: [uses(change("c"))],
      forbidden: [uses(change("prod"), ["ops__lookup", { key: "k" }]), uses(["ops__fail"])],
      long: [uses(["ops__dump", { kb: 200 }]), readOn],
      script: [
        uses(["code__run", { code: "return tools.ops__lookup({ key: 'inner' })" }], ["remember", { note: "x" }]),
      ],
      stopped: [uses(["ops__wait", { ms: 60_000 }])],
    };
    team.model.script = ({ text, body, results }) => {
      const steps = body.messages.filter(({ role }) => role === "assistant").length;
      const step = scripts[/kind (\w+)/.exec(text)[1]][steps] ?? says(`Over: ${results.at(-1).slice(0, 200)}`);
      return typeof step === "function" ? step(results) : structuredClone(step);
    };
    const tools = [
      { match: "ops/change", when: { target: "prod" }, policy: "deny" },
      { match: "ops/fail", policy: "deny" },
    ];
    await team.start({ tools, servers: [...team.agent.servers, { builtin: "code" }] });
    const threads = Object.fromEntries(Object.keys(scripts).map((kind) => [kind, team.mention(`kind ${kind}`)]));
    await threads.granted.press("Allow in this thread");
    await threads.refused.press("Deny");
    await threads.script.press("Approve");
    await until("the long call", () => team.calls("wait").length);
    threads.stopped.mention("stop");
    for (const thread of Object.values(threads)) await thread.shows(/Over:|Stopped by/);
    await atRest(team);

    const { code, rows } = await rehearse(team, "--check");
    expect(rows.map(({ same, policies }) => [same, policies])).toEqual(Array(6).fill([true, []]));
    expect(rows.map(({ after }) => after.answer)).toEqual(rows.map(({ before }) => before.answer));
    expect([code, team.calls("lookup").length]).toEqual([0, 1]);
  });

  test("tasks are chosen by time, thread and thumb, never once erased, and the store is only read", async (context) => {
    const { db, dataDir, env } = await siteOn(engine, context);
    const thumb = (id, more) => ({
      kind: "feedback",
      by: person("U2"),
      vote: "down",
      message: "m",
      task: `task in ${id}`,
      ...more,
    });
    const task = (text, more?) => [asked(person("U1"), text, more), replied("ok")];
    await seed(db, "slack:C1:1", [...task("disliked"), thumb("slack:C1:1")]);
    await seed(db, "slack:C1:2", [...task("forgiven"), thumb("slack:C1:2"), thumb("slack:C1:2", { removed: true })]);
    await seed(db, "slack:C1:3", task("(erased)", { erased: true }));
    await seed(db, "slack:C1:4", task("(deleted)", { erased: true }));
    await seed(db, "slack:C1:5", task("never answered").slice(0, 1));
    await db.updateTable("tasks").set({ outcome: "answered" }).execute();
    await seed(db, "slack:C1:6", task("running"));

    const charges = [{ usage: { input: 1, output: 1 }, model: "m" }];
    await addCharges(db, { person: "p", channel: "c" }, charges);

    await reading({ dataDir, databaseUrl: env.DATABASE_URL }, async (reader) => {
      const chosen = async (filter) => (await listTasks(reader, filter)).map(({ id }) => id.at(-1)).join("");
      expect(await chosen({})).toBe("12");
      expect(await chosen({ feedback: "down" })).toBe("1");
      expect(await chosen({ thread: "slack:C1:2" })).toBe("2");
      expect(await chosen({ since: Date.now() + 1000 })).toBe("");
      await expect(reader.deleteFrom("threads").execute()).rejects.toThrow(/does not write/);
      await expect(addCharges(reader, { person: "p", channel: "c" }, charges)).rejects.toThrow(/does not write/);
    });
  });
});

test("reads may change places among themselves, but not with a write", () => {
  const calls = ["a", "b", "write", "a"].map((name, n) => ({ id: String(n), name, args: { x: 1, y: 2 } }));
  const starts = calls.map(({ id, name }) => ({ kind: "started", callId: id, tool: name, readOnly: name !== "write" }));
  function isSame(order) {
    const recording = new Recording([replied("", calls), ...starts]);
    const found = order.split(" ").every((name) => recording.play({ id: "", name, args: { y: 2, x: 1 } }));
    return found && recording.isPlayedOut && recording.wasInOrder;
  }
  const orders = ["a b write a", "b a write a", "a write b a", "a b write", "a b write a a"];
  expect(orders.map(isSame)).toEqual([true, true, false, false, false]);
});

test("a summary stands for the older entries, unless it was erased", () => {
  const [old, recent] = [asked(person("U1"), "x".repeat(9000)), asked(person("U1"), "recent")];
  const summary = (text) => ({ kind: "summary", text, requests: [] });
  expect(inView([old, recent, summary("So far.")], 4000)).toEqual([recent, summary("So far.")]);
  expect(inView([old, recent, { ...summary("(erased)"), erased: true }], 4000)).toEqual([old, recent]);
});
