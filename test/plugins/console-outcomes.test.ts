// What the console and the audit say became of a task, and who they say can settle its wait.
import { expect } from "vitest";
import { auditTrail } from "../../src/store/audit.ts";
import { addInput } from "../../src/store/inbox.ts";
import { fails, says, uses } from "../support/model.ts";
import { storedText } from "../support/stored.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";
import { finished, followRequests } from "./console-harness.ts";
import { onBothStores, onSlack, signIn } from "./console-http.ts";

const audit = (team, kind, span = {}) =>
  inStore(team, async (db) => {
    const events = [];
    for await (const event of auditTrail(db, span)) if (event.event === kind) events.push(event);
    return events;
  });
const badges = (page) => [...page.matchAll(/class="badge \w+">([^<]+)/g)].map(([, label]) => label);
const settlers = (page) => [...page.matchAll(/settle it"><span class="text">([^<]+)/g)].map(([, who]) => who);
const CHANGE = '[ops__change {"target":"prod"}]';

onBothStores((test) => {
  test("a failure stands, whatever follows it but Retry, and is found after that too", async ({ team, bot }) => {
    const script = team.model.script;
    team.model.script = () => fails(401, "Incorrect API key");
    const threads = [];
    for (const text of ["stopped", "reset", "deleted", "replaced", "retried"]) {
      threads.push(team.mention(`job ${text}`));
      await threads.at(-1).withButton("Retry");
    }
    const [stopped, reset, deleted, replaced, retried] = threads;
    const ids = await bot.found();
    const took = async () => (await bot.text(`/task?id=${ids[1]}`)).match(/Took<\/span><strong>[^<]+/)[0];
    const before = await took();
    expect(await bot.text(`/task?id=${ids[4]}`)).not.toContain("/console/stop");
    await bot.post("/stop", { id: ids[4] });
    expect(stopped.buttons).toEqual(["Retry"]);

    team.model.script = script;
    stopped.mention("stop");
    reset.mention("reset");
    team.chat.remove(deleted.first);
    replaced.mention("something else");
    await retried.press("Retry");
    await Promise.all([stopped.shows("nothing was stopped"), finished(team, replaced), finished(team, retried)]);
    await until("every Retry to go", () => threads.every(({ buttons }) => !buttons.length));
    await atRest(team);
    expect(await bot.found({ outcome: "error" })).toEqual(ids.slice(1));
    expect(await bot.found({ outcome: "retried" })).toEqual([ids[0]]);
    expect(badges(await bot.text("/tasks?outcome=retried"))).toEqual(["Answered", "Failed earlier"]);
    expect(await took()).toBe(before);
    expect(await audit(team, "end")).toEqual([]);
  });

  test("an answer that is refused, lost or stuck says so, until it arrives", async ({ team, bot }) => {
    const faults = { refused: "msg_blocks_too_long", lost: "is_archived", stuck: "missing_scope" };
    team.model.script = ({ text }) => says(`Answer ${/job (\w+)/.exec(text)[1]}.`);
    team.chat.callFault = (method, args) =>
      /^chat\.(postMessage|update)/.test(method) ? faults[/Answer (\w+)/.exec(JSON.stringify(args))?.[1]] : undefined;
    const threads = [];
    for (const [n, name] of Object.keys(faults).entries()) {
      threads.push(team.mention(`job ${name}`, { channel: team.chat.channels[n] }));
      await until(name, async () => (await bot.found({ outcome: "undelivered" })).length > n);
    }
    const ids = await bot.found();
    const given = "Answer not delivered";
    await expect.poll(async () => badges(await bot.text("/tasks"))).toEqual([`${given} yet`, given, given]);
    expect(await bot.text(`/task?id=${ids[1]}`)).toMatch(/class="problem".*Answer not delivered.*is_archived/);
    const person = `slack:${team.people.member}`;
    expect(await audit(team, "undelivered")).toMatchObject([
      { task: ids[2], person, part: "answer", outcome: "failed", text: expect.stringContaining(faults.refused) },
      { task: ids[1], person, part: "answer", outcome: "failed", text: expect.stringContaining(faults.lost) },
      { task: ids[0], person, part: "answer", outcome: "waiting", text: expect.stringContaining(faults.stuck) },
    ]);
    expect(await audit(team, "undelivered", { channel: team.chat.channels[1] })).toMatchObject([{ task: ids[1] }]);

    faults.stuck = undefined;
    threads[0].mention("and again");
    team.model.script = () => says("All done.");
    await Promise.all([threads[2].shows("Answer stuck."), finished(team, threads[0])]);
    await atRest(team);
    expect(badges(await bot.text("/tasks"))).toEqual(["Answered", "Answered", given, given]);
  });

  test("search finds a tool's id, a model, an error's code, an approver, and phrases in any quotes", async ({
    team,
    bot,
  }) => {
    await team.reload({ access: { admins: [team.people.admin] } });
    const approved = team.mention(`it’s the blue one ${CHANGE}`);
    await approved.press("Approve", team.people.admin);
    await finished(team, approved);
    await team.mention(`the one that is blue ${CHANGE}`).withButton("Approve");
    team.model.script = () => fails(401, "Incorrect API key");
    await team.mention("no luck").withButton("Retry");
    const [failed, asking, changed] = await bot.found();
    const [, code] = /Failed: <code>([^<]+)/.exec(await bot.text(`/task?id=${failed}`));
    const expected = {
      "OPS/change": [asking, changed],
      "scripted blue": [asking, changed],
      [code]: [failed],
      '"approved by admin"': [changed],
      [team.people.admin]: [changed],
      "“blue one”": [changed],
      "„blue one“": [changed],
      "« blue one »": [changed],
      "‘blue one’": [changed],
      "it's": [changed],
    };
    for (const [q, ids] of Object.entries(expected)) expect([q, await bot.found({ q })]).toEqual([q, ids]);
    expect(await bot.found({ tool: "ops/change" })).toEqual([asking, changed]);
  });
});

onSlack("a stop that arrives after its task has ended does not touch the next one", async ({ team }) => {
  followRequests(team);
  await team.start();
  const thread = await finished(team, team.mention("first"));
  const answer = deferred();
  team.model.script = () => answer.promise;
  thread.mention("second");
  await until("the second request", () => team.model.requests.length === 2);
  await inStore(team, async (db) => {
    const first = await db.selectFrom("tasks").selectAll().where("outcome", "=", "answered").executeTakeFirstOrThrow();
    const by = { id: "console", name: "an operator", standing: "member", groups: [] };
    await addInput(db, first.thread, { kind: "stop", by, task: first.id });
  });
  // Only a poll of the running turn answers this, and that poll sees the stop too.
  thread.mention("status");
  await thread.shows("scripted");
  answer.resolve(says("Second answer."));
  await thread.shows("Second answer.");
  await atRest(team);
  expect([team.model.requests.length, /stopped/i.test(thread.text)]).toEqual([2, false]);
});

onSlack("a script's calls show their results, lose what is deleted, and are stopped with it", async ({ team }) => {
  const code = 'await tools.ops__lookup({ key: "tinplate walnut grove 4471" }); await tools.ops__wait({ ms: 600000 });';
  team.model.script = () => uses(["code__run", { code }]);
  await team.start({ servers: [...team.agent.servers, { builtin: "code" }] });
  const thread = team.mention("look up tinplate walnut grove 4471");
  await until("the slow call", () => team.calls("wait").length);
  thread.mention("stop");
  await thread.shows("Stopped by");
  await atRest(team);
  const browser = await signIn(team);
  const [id] = await browser.found({ q: '"value of tinplate"' });
  const page = await browser.text(`/task?id=${id}`);
  expect(page).toContain("value of tinplate walnut grove 4471");
  expect(page).toMatch(/ops\/wait<\/code> <span class="badge quiet">Stopped/);
  expect(page + thread.text).not.toMatch(/not run/i);
  team.chat.remove(thread.first);
  await until("the words to go", async () => !(await storedText(team)).includes("walnut grove"));
});

onSlack("a deletion reaches a message that only a script has read", async ({ team }) => {
  const [channel] = team.chat.channels;
  const code = `await tools.chat__read({ target: "${channel}" }); console.log("read");`;
  team.model.script = ({ results }) => (results.length ? says("All done.") : uses(["code__run", { code }]));
  await team.start({ servers: [{ builtin: "code" }, { builtin: "chat" }] });
  const said = team.post("the tinplate order", { as: team.people.colleague });
  await finished(team, team.mention("count the messages"));
  expect(await storedText(team)).toContain("tinplate");
  team.chat.remove(said.first);
  await until("the words to go", async () => !(await storedText(team)).includes("tinplate"));
});

onSlack("what a sub-task or a paused call says is hidden once the thread holds something private", async ({ team }) => {
  const steps = [
    uses(["ops__lookup", { key: "a" }]),
    uses(["delegate", { task: "Watch tinplate" }]),
    uses(["wait", { seconds: 7200, check: { tool: "ops__lookup", args: { key: "b" }, until: ["tinplate"] } }]),
  ];
  team.model.script = () => steps.shift();
  const tools = [{ match: "ops/lookup", policy: "allow", private: true }];
  await team.start({ tools });
  team.mention("go");
  const browser = await signIn(team);
  await until("both pauses", async () => settlers(await browser.text("/waiting")).length === 2);
  expect(await browser.everything()).not.toContain("tinplate");
  expect(await browser.found({ q: "tinplate" })).toEqual([]);
  expect(await browser.found({ q: "ops/lookup" })).toHaveLength(2);
  await team.reload({ tools, console: { showPrivate: true } });
  expect(await browser.text("/waiting")).toContain("tinplate");
});

onBothPlatforms((test, platform) => {
  test("only those whose press would count are said to settle an approval, and a group by its name", async ({
    team,
  }) => {
    const { member, colleague, admin, outsider } = team.people;
    const [open, closed] = team.chat.channels;
    const [group, foreign] =
      platform === "slack" ? ["S0ADMINS", "900000000000000099"] : [team.chat.roles.admins, "U0FOREIGN"];
    team.chat.workspace?.groups.set(group, [admin]);
    team.chat.describe(closed, { members: [member] });
    followRequests(team);
    const rule = (target, more) => ({ match: "ops/change", when: { target }, policy: "ask", ...more });
    const tools = [
      rule("listed", { approvers: [colleague, outsider, group] }),
      rule("second", { approvers: [member, colleague, admin, group], selfApprove: false }),
    ];
    await team.start({ tools, access: { admins: [admin] } });
    const change = (target) => `[ops__change {"target":"${target}"}]`;
    await team.mention(change("listed"), { channel: open }).withButton("Approve");
    const second = team.mention(change("second"), { channel: open, as: colleague });
    await second.withButton("Approve");
    await team.mention(change("any"), { channel: open }).withButton("Approve");
    await team.mention(change("any"), { channel: closed }).withButton("Approve");
    await team.dm(change("any")).withButton("Approve");
    await team.reload({ access: { admins: [admin, foreign] } });
    const browser = await signIn(team);
    expect(settlers(await browser.text("/waiting"))).toEqual([
      "colleague, admin, anyone in @admins",
      "member, admin, anyone in @admins who took no part in the task",
      "member, admin",
      // On Discord the admin owns the server, and so sees every channel.
      platform === "slack" ? "member" : "member, admin",
      "member",
    ]);
    await team.reload({ tools: [rule("listed", { approvers: [colleague] })], access: { blocked: [colleague] } });
    expect(settlers(await browser.text("/waiting"))[0]).toMatch(/^Nobody who has access can/);
  });
});
