import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { eraseAndRecord } from "../../src/store/erase/record.ts";
import { removeOldThreads } from "../../src/store/retention.ts";
import { databaseFor, threadling } from "../cli/data/harness.ts";
import { freePort, listen } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { signInAs, startOAuthServer } from "../support/oauth-server.ts";
import { storedText } from "../support/stored.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";

const DONE = "The parent is done.";
const CHANGE = ["ops__change", { target: "web" }];
const LOOKUP = ["ops__lookup", { key: "k" }];
const isSubtask = ({ text }) => text.includes("one part of a larger task");
const delegating = (...parts) =>
  uses(...parts.map((part) => ["delegate", typeof part === "string" ? { task: part } : part]));

/** `parent` and each of `parts`, which a sub-task's request names, list the replies by step. The last step answers. */
function play(team, parent, parts = {}) {
  team.model.script = (request) => {
    const step = request.body.messages.filter(({ role }) => role === "assistant").length;
    const part = isSubtask(request) && Object.keys(parts).find((name) => request.text.includes(name));
    const reply = (isSubtask(request) ? parts[part] : parent)?.[step];
    if (typeof reply === "function") return reply(request);
    return reply ?? says(isSubtask(request) ? `Findings: ${request.results.join(", ")}` : DONE);
  };
}

const parentResults = (team) => team.model.requests.findLast((request) => !isSubtask(request)).results;
const rows = (team, table) => inStore(team, (db) => db.selectFrom(table).selectAll().execute());
const never = () => new Promise(() => {});
const asked = (team, count) =>
  until(`${count} requests of sub-tasks`, () => team.model.requests.filter(isSubtask).length >= count);
const gone = (team, part) => until(`${part} to be gone`, async () => !(await storedText(team)).includes(part));

async function startWithHost(team) {
  const host = deferred();
  await team.start({}, { plugins: [{ name: "host", start: host.resolve }] });
  return host.promise;
}

async function finished(team, thread) {
  await thread.shows(DONE);
  await atRest(team);
  expect(team.log.lines.filter(({ level }) => level === "error")).toEqual([]);
  return thread;
}

onBothPlatforms((test, platform) => {
  test("eight run side by side, a ninth follows, and only the parent's text is posted", async ({ team }) => {
    const names = Array.from({ length: 9 }, (_, n) => `part-${n}`);
    let endedBeforeNinth = 0;
    const meet = (name) => async () => {
      await asked(team, 8);
      if (name === "part-8") endedBeforeNinth = (await rows(team, "tasks")).filter((task) => task.ended_at).length;
      return says(`Findings of ${name}`);
    };
    play(team, [delegating(...names)], Object.fromEntries(names.map((name) => [name, [meet(name)]])));
    await team.start();
    const thread = await finished(team, team.mention("research walnut"));
    expect(parentResults(team)).toEqual(names.map((name) => expect.stringContaining(`Findings of ${name}`)));
    expect(endedBeforeNinth).toBe(8);
    for (const name of names) expect(thread.text).toContain(name);
    expect([thread.text.includes("Findings"), thread.buttons]).toEqual([false, []]);
    expect(team.model.requests.filter(isSubtask).filter(({ text }) => text.includes("walnut"))).toEqual([]);
  });

  test("each approval names its sub-task, and typing does not approve", async ({ team }) => {
    const other = ["ops__change", { target: "db" }];
    play(team, [delegating("part-a", "part-b")], { "part-a": [uses(CHANGE)], "part-b": [uses(other)] });
    await team.start();
    const thread = team.mention("change both");
    await until("two cards", () => thread.buttons.filter((label) => label === "Approve").length === 2);
    thread.reply("yes");
    await thread.shows("A typed reply never approves");
    const card = (part) => thread.messages.find(({ text }) => text.includes("May I go ahead") && text.includes(part));
    team.chat.press(card("part-a"), "Approve", team.people.colleague);
    await team.note(team.people.colleague, /Only the person who started/);
    team.chat.press(card("part-a"), "Approve");
    team.chat.press(card("part-b"), "Deny");
    await finished(team, thread);
    expect(team.calls("change").map(({ args }) => args.target)).toEqual(["web"]);
    expect(parentResults(team)).toEqual([expect.stringContaining("changed web"), expect.stringContaining("denied")]);
  });

  test.for(["stop", "reset"])("%s ends every sub-task, and shows a write that it cut off", async (word, { team }) => {
    const slow = ["ops__change", { target: "slow", ms: 600_000 }];
    const parts = { "part-a": [uses(CHANGE)], "part-b": [uses(slow)], "part-c": [never] };
    play(team, [delegating(...Object.keys(parts))], parts);
    await team.start({ tools: [{ match: "ops/change", when: { target: "slow" }, policy: "allow" }] });
    const thread = team.mention("go");
    await Promise.all([
      thread.withButton("Approve"),
      asked(team, 3),
      until("the write", () => team.calls("change")[0]),
    ]);
    thread.reply(word);
    await thread.shows("outcome unknown");
    await atRest(team);
    expect([thread.buttons, team.model.requests.length, await rows(team, "inbox")]).toEqual([[], 4, []]);
    expect((await rows(team, "tasks")).map(({ outcome }) => outcome)).toEqual(Array(4).fill("stopped"));
  });

  test("a trigger's sub-task asks in the thread that its parent opens", async ({ team }) => {
    play(team, [delegating("part-a")], { "part-a": [uses(CHANGE)] });
    const place = { platform, channel: team.chat.channels[0] };
    const host = await startWithHost(team);
    await host.startTask({ source: "nightly", id: "1", place, prompt: "tidy up" });
    const thread = await team.threadWith("nightly");
    await thread.shows("started this task");
    expect(thread.buttons).not.toContain("Allow in this thread");
    await thread.press("Approve");
    await finished(team, thread);
    expect(await host.recentTasks("nightly", 5)).toHaveLength(1);
  });

  test("a trigger's task that delegates can stay silent", async ({ team }) => {
    play(team, [uses(LOOKUP), delegating("part-a", "part-b"), uses(["task_complete"])], { "part-a": [uses(LOOKUP)] });
    const host = await startWithHost(team);
    const place = { platform, channel: team.chat.channels[0] };
    await host.startTask({ source: "nightly", id: "1", place, prompt: "look for faults" });
    await until("its end", async () => (await host.recentTasks("nightly", 1))[0]?.endedAt);
    await atRest(team);
    expect(await host.recentTasks("nightly", 5)).toMatchObject([{ outcome: "silent" }]);
    expect([await rows(team, "outbox"), await rows(team, "waits")]).toEqual([[], []]);
  });

  test("one sign-in, with its code typed in the thread, serves every sub-task", async ({ team }) => {
    const server = await startOAuthServer({ openListing: true });
    onTestFinished(server.close);
    Object.assign(team.env, { SECRET_KEY: "a-long-enough-key-for-the-tests", PORT: String(await freePort()) });
    const whoami = [uses(["tracker__whoami"])];
    play(team, [delegating("part-a", "part-b")], { "part-a": whoami, "part-b": whoami });
    await team.start({ servers: [{ name: "tracker", type: "http", url: server.url, oauth: "user" }] });
    const thread = team.mention("who am I?");
    await until("two cards", () => thread.buttons.filter((label) => label === "Enter code").length === 2);
    await until("two links", () => team.chat.privateNotes.length === 2);
    const code = await signInAs(/http:\/\/[^\s<>|]+/.exec(team.chat.privateNotes[0].text)[0], "first");
    thread.reply(code);
    await finished(team, thread);
    expect(parentResults(team)).toEqual(Array(2).fill(expect.stringContaining("you are first")));
    expect(team.model.requests.at(-1).text).not.toContain(code);
  });

  test.for([
    ["deleted", (team, { first }) => team.chat.remove(first)],
    ["edited", (team, { first }) => team.chat.edit(first, "save nothing", { mention: true })],
    ["erased with its author", (team) => erase(team, { kind: "person", platform, person: team.people.member })],
    ["erased with its thread", async (team) => erase(team, { kind: "thread", thread: await parentId(team) })],
    ["deleted after its thread expired", (team, { first }) => expire(team).then(() => team.chat.remove(first))],
  ])("a request that is %s leaves its sub-task and that one's file", async ([, remove], { team }) => {
    const write = ["files__write_file", { path: "plan.md", content: "Keep this. Use tulip-9931 to log in." }];
    play(team, [delegating("part-a: note down tulip-9931")], { "part-a": [uses(write), says("I noted tulip-9931")] });
    await team.start({ servers: [{ builtin: "files" }] });
    const thread = await finished(team, team.mention("save tulip-9931"));
    // A channel's files go with its last thread.
    play(team, []);
    await finished(team, team.mention("hello"));
    await remove(team, thread);
    await gone(team, "tulip-9931");
    const [folder] = readdirSync(join(team.env.DATA_DIR, "workspaces"));
    const plan = () => readFileSync(join(team.env.DATA_DIR, "workspaces", folder, "plan.md"), "utf8");
    await expect.poll(plan).toMatch(/^Keep this\. Use \(\w+\) to log in/);
  });
});

const erase = (team, erasure) => inStore(team, (db) => eraseAndRecord(db, team.env.DATA_DIR, erasure));
const parentId = async (team) => (await rows(team, "threads")).find(({ parent }) => parent).parent;
const removeExpired = (team, which) =>
  inStore(team, async (db) => {
    await which(db.updateTable("threads").set({ active_at: 1 })).execute();
    return removeOldThreads(db, { dataDir: team.env.DATA_DIR, limits: { retentionDays: 1 }, channels: {} });
  });
async function expire(team) {
  const id = await parentId(team);
  expect(await removeExpired(team, (update) => update.where("id", "=", id))).toBe(1);
  expect((await rows(team, "threads")).filter(({ parent }) => parent)).toEqual([]);
}

const test = teamTest("slack");

test("a waiting parent holds no slot, and reads a message once its sub-tasks are done", async ({ team }) => {
  const held = deferred();
  play(team, [delegating("part-a", "part-b")], { "part-a": [() => held.promise] });
  await team.start({ limits: { concurrentRuns: 1 } });
  const thread = team.mention("go");
  await asked(team, 1);
  thread.reply("and mind the juniper");
  await until("the message", async () => (await storedText(team)).includes("juniper"));
  held.resolve(says("First."));
  await finished(team, thread);
  expect(parentResults(team)).toEqual([expect.stringContaining("First."), expect.stringContaining("Findings")]);
  expect(team.model.requests.filter(({ text }) => text.includes("juniper")).map(isSubtask)).toEqual([false]);
});

test("stop reaches a sub-task that holds the only slot", async ({ team }) => {
  play(team, [delegating("part-a")], { "part-a": [never] });
  await team.start({ limits: { concurrentRuns: 1 } });
  const thread = team.mention("go");
  await asked(team, 1);
  await thread.press("Stop");
  await thread.shows("Stopped by");
  await atRest(team);
  expect(team.model.requests.map(({ aborted }) => aborted)).toEqual([false, true]);
});

test("one that fails, asks or reaches its step limit gives the parent what it has", async ({ team }) => {
  const parts = {
    "part-a": [uses(LOOKUP), fails(401, "no entry")],
    "part-b": [uses(LOOKUP), uses(["ask_question", { question: "Which region?", options: ["Oslo"] }])],
    "part-c": [uses(LOOKUP), uses(["ops__lookup", { key: "more" }])],
    "part-d": [delegating("part-a")],
  };
  const wrong = [{ task: "part-a", agent: "nobody" }, { task: " " }];
  play(team, [delegating(...Object.keys(parts), ...wrong)], parts);
  await team.start({ limits: { maxSteps: 2 } });
  const thread = await finished(team, team.mention("go"));
  expect(parentResults(team)).toEqual(
    [
      /met an error.*no entry.*value of k/s,
      /has a question.*Which region\?\n- Oslo.*value of k/s,
      /step limit.*value of k.*value of more/s,
      /no tool named delegate/,
      /no agent named nobody/,
      /do not fit/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect([thread.buttons, /Which region|value of/.test(thread.text)]).toEqual([[], false]);
});

test("a sub-task spends its starter's budget", async ({ team }) => {
  play(team, [delegating("part-a")], { "part-a": [{ ...uses(LOOKUP), usage: { input: 50_000, output: 1 } }] });
  await team.start({ limits: { dailyTokensPerUser: 50_000 } });
  await team.mention("go").shows("is used up");
  await atRest(team);
  expect(team.model.requests).toHaveLength(2);
});

test("a named agent brings its prompt, and no tool or permission that the parent lacks", async ({ team }) => {
  const [channel] = team.chat.channels;
  const calls = [uses(["files__list_directory", { path: "." }]), uses(["ops__dump", { kb: 1 }]), uses(LOOKUP)];
  play(team, [delegating({ task: "part-a", agent: "wide" })], { "part-a": [...calls, uses(CHANGE)] });
  await team.start({
    servers: [...team.agent.servers, { builtin: "files" }],
    agents: {
      narrow: { servers: ["ops"], tools: [{ match: "ops/dump", policy: "deny" }] },
      wide: {
        prompt: "You are the wide one.",
        model: "elsewhere",
        tools: [
          { match: "ops/lookup", policy: "deny" },
          { match: "*", policy: "allow" },
        ],
      },
    },
    channels: { [channel]: { agent: "narrow", model: "on-site" } },
  });
  const thread = team.mention("go");
  await thread.press("Deny");
  await finished(team, thread);
  const { text, tools, results, body } = team.model.requests.findLast(isSubtask);
  expect([text.includes("You are the wide one."), body.model]).toEqual([true, "on-site"]);
  expect(tools.filter((name) => /files__|dump|lookup|delegate/.test(name))).toEqual([]);
  expect(results.map((result) => /no tool named|denied/.exec(result)?.[0])).toEqual([
    ...Array(3).fill("no tool named"),
    "denied",
  ]);
});

const PRIVATE = {
  tools: [
    { match: "ops/lookup", policy: "allow", private: true, outward: false },
    { match: "ops/change", policy: "allow", outward: true },
  ],
};

test.for([
  ["the parent", [uses(LOOKUP), delegating("part-a")], [uses(CHANGE)]],
  ["the sub-task", [delegating("part-a"), uses(CHANGE)], [uses(LOOKUP)]],
])("what %s has read in private makes the other's outward call ask", async ([, parent, part], { team }) => {
  play(team, parent, { "part-a": part });
  await team.start(PRIVATE);
  await team.mention("go").shows("holds a private result");
  expect(team.calls("change")).toEqual([]);
});

test.for([
  ["parent", [uses(CHANGE), delegating("part-a"), uses(CHANGE)], 3],
  ["sub-task", [delegating("part-a"), uses(CHANGE)], 2],
])("a grant given to the %s holds across, though a colleague spoke earlier", async ([, parent, calls], { team }) => {
  play(team, parent, { "part-a": [uses(CHANGE)] });
  await team.start();
  const thread = team.post("it is broken", { as: team.people.colleague });
  thread.mention("mend it");
  await thread.press("Allow in this thread");
  await finished(team, thread);
  expect(team.calls("change")).toHaveLength(calls);
});

test("a colleague's words that a sub-task reads end the grant, and leave both when deleted", async ({ team }) => {
  const read = ["chat__read", { channel: team.chat.channels[0] }];
  play(team, [uses(CHANGE), delegating("part-a"), uses(CHANGE)], { "part-a": [uses(read)] });
  await team.start({ servers: [...team.agent.servers, { builtin: "chat" }] });
  const remark = team.post("the code is rose-1234", { as: team.people.colleague });
  const thread = team.mention("go");
  await thread.press("Allow in this thread");
  await until("the sub-task's answer", () => parentResults(team).join().includes("rose-1234"));
  await thread.press("Deny");
  await finished(team, thread);
  expect(team.calls("change")).toHaveLength(1);
  team.chat.remove(remark.first);
  await gone(team, "rose-1234");
});

test("deleting the request stops a sub-task that is under way, also one that holds the only slot", async ({ team }) => {
  play(team, [delegating("part-a: look for tulip-9931")], { "part-a": [never] });
  await team.start({ limits: { concurrentRuns: 1 } });
  const thread = team.mention("find tulip-9931");
  await asked(team, 1);
  team.chat.remove(thread.first);
  await gone(team, "tulip-9931");
  await until("its request to be cancelled", () => team.model.requests[1].aborted);
});

test("a sub-task fetches unasked an address that a person typed, and none that the model made up", async ({ team }) => {
  const paths = [];
  const site = await listen((request, response) => paths.push(request.url) && response.end("a page"));
  onTestFinished(site.close);
  const [typed, madeUp] = [`${site.origin}/typed`, `${site.origin}/made-up`];
  const fetches = [typed, madeUp].map((url) => uses(["web__fetch", { url }]));
  play(team, [delegating(`part-a: read ${typed} and ${madeUp}`)], { "part-a": fetches });
  await team.start({ servers: [{ builtin: "web", allowHosts: [new URL(site.origin).host] }] });
  await team.mention(`read ${typed}`).withButton("Approve");
  expect(paths).toEqual(["/typed"]);
});

test("retention keeps a sub-task with its parent, and the parent while a sub-task's approval is open", async ({
  team,
}) => {
  play(team, [delegating("part-a")], { "part-a": [uses(CHANGE)] });
  await team.start();
  const thread = team.mention("go");
  await thread.withButton("Approve");
  await atRest(team);
  expect(await removeExpired(team, (all) => all)).toBe(0);
  await thread.press("Approve");
  await finished(team, thread);
  const now = (db) => db.updateTable("threads").set({ active_at: Date.now() }).execute();
  await inStore(team, now);
  expect(await removeExpired(team, (update) => update.where("parent", "is not", null))).toBe(0);
  await expire(team);
});

test("audit, the console's queries and rehearse see a sub-task as part of its parent", async ({ team }) => {
  const usage = { input: 100, output: 1 };
  play(team, [{ ...delegating("part-a"), usage }, says(DONE, { usage })], {
    "part-a": [{ ...uses(LOOKUP), usage }, says("Findings.", { usage })],
  });
  const { admin } = await startWithHost(team);
  await finished(team, team.mention("go"));
  const { tasks } = await admin.searchTasks({ mayRead: async () => true }, 10);
  const subtasks = await admin.listTasks({ parent: tasks[0].id }, 10);
  expect([tasks, subtasks].map((list) => list.map(({ tokens }) => tokens))).toEqual([[404], [202]]);
  expect((await admin.countTasks([new Date(tasks[0].startedAt).toISOString().slice(0, 10)])).days[0].tasks).toBe(1);
  expect((await admin.readSteps(subtasks[0].id, 0, 10)).events.filter(({ posted }) => posted)).toEqual([]);

  const lines = async (...args) =>
    (await threadling(team, ...args, "--format", "json")).out.trim().split("\n").map(JSON.parse);
  const events = await lines("audit");
  expect(new Set(events.map(({ thread, task }) => `${thread} ${task}`))).toEqual(
    new Set([`${tasks[0].thread} ${tasks[0].id}`]),
  );
  expect(events.filter(({ event }) => event === "request")).toHaveLength(1);
  expect(events.find(({ tool }) => tool === "ops/lookup").subtask).toBe(subtasks[0].id);
  expect((await lines("audit", "--thread", tasks[0].thread)).map(({ text }) => text)).toContain("value of k");

  const before = team.model.requests.length;
  expect(await lines("rehearse")).toHaveLength(1);
  expect(team.model.requests.slice(before).map(isSubtask)).toEqual([false, false]);
  expect(parentResults(team)).toEqual([expect.stringContaining("Findings.")]);
});

test("a sub-task can wait, and cannot ask people", async ({ team }) => {
  const ask = ["ask_people", { question: "Lunch?", seconds: 60 }];
  play(team, [delegating("part-a")], { "part-a": [uses(["wait", { seconds: 1 }]), uses(ask)] });
  await team.start();
  const thread = await finished(team, team.mention("go"));
  expect([parentResults(team), thread.buttons]).toEqual([[expect.stringContaining("no tool named ask_people")], []]);
});

test("a request ends a sub-task that waits, and none that works", async ({ team }) => {
  const held = deferred();
  const parts = { "part-a": [uses(LOOKUP), uses(["wait", { seconds: 86_400 }])], "part-b": [() => held.promise] };
  play(team, [delegating("part-a", "part-b")], parts);
  await team.start();
  const thread = team.mention("go");
  await thread.shows("at the latest");
  thread.reply("never mind the juniper");
  await thread.shows("Stopped by a new message");
  held.resolve(says("Beans."));
  await finished(team, thread);
  expect(parentResults(team)).toEqual([
    expect.stringMatching(/ops__lookup.*a new message/s),
    expect.stringContaining("Beans."),
  ]);
  expect(thread.text).toMatch(/✗ a sub-task: part-a\n.*✓ a sub-task: part-b/);
  expect([team.model.requests.at(-1).text.includes("juniper"), thread.buttons]).toEqual([true, []]);
});

test("a team's own tool named delegate is the one that runs", async ({ team }) => {
  const { tool } = await import("../../src/index.ts");
  const own = tool({ name: "delegate", description: "Ours.", readOnly: true, run: () => "our own" });
  play(team, [delegating("part-a")]);
  await team.start({}, { plugins: [{ name: "own", tools: [own] }] });
  await finished(team, team.mention("go"));
  expect(parentResults(team)).toEqual([expect.stringContaining("our own")]);
});

test.for(["sqlite", "postgres"])("on %s, a crash loses and doubles nothing", async (engine, { team, skip }) => {
  Object.assign(team.env, await databaseFor(engine, { skip }));
  const crashed = deferred();
  const late = [() => crashed.promise];
  const parts = { "part-a": [uses(CHANGE)], "part-b": [says("Early.")], "part-c": late, "part-d": late };
  play(team, [delegating(...Object.keys(parts))], parts);
  const bot = await team.spawn();
  const thread = team.mention("go");
  await Promise.all([thread.withButton("Approve"), asked(team, 4)]);
  await until("one to end", async () => (await rows(team, "tasks")).some(({ outcome }) => outcome === "answered"));
  await team.kill(bot);
  crashed.resolve(says("Late."));
  for (let replicas = engine === "postgres" ? 2 : 1; replicas > 0; replicas--) await team.spawn();
  await thread.press("Approve");
  await finished(team, thread);
  expect(parentResults(team)).toEqual(
    ["changed web", "Early.", "Late.", "Late."].map((text) => expect.stringContaining(text)),
  );
  expect([team.calls("change").length, thread.text.split(DONE).length, (await rows(team, "tasks")).length]).toEqual([
    1, 2, 5,
  ]);
  await team.killAll();
});

test("after a restore no sub-task goes on, and the parent waits for a person", async ({ team }) => {
  play(team, [delegating("part-a", "part-b")], { "part-a": [uses(CHANGE)], "part-b": [never] });
  const bot = await team.spawn();
  const thread = team.mention("go");
  await Promise.all([thread.withButton("Approve"), asked(team, 2)]);
  await threadling(team, "backup", "--to", "copy");
  await team.kill(bot);
  expect((await threadling(team, "restore", "--from", "copy", "--replace")).code).toBe(0);
  await team.spawn();
  await thread.withButton("Continue");
  await atRest(team);
  expect([thread.buttons.includes("Approve"), team.model.requests.length]).toEqual([false, 3]);
  await thread.press("Continue");
  await finished(team, thread);
  expect(parentResults(team)).toEqual(Array(2).fill(expect.stringContaining("unknown")));
});
