import { expect } from "vitest";
import { auditTrail } from "../../src/store/audit.ts";
import { addActivity } from "../support/activity.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { finished, followRequests } from "./console-harness.ts";
import { onBothStores, onSlack, PAGES, signIn } from "./console-http.ts";
import { home } from "./harness.ts";

onBothPlatforms((test) => {
  test("a thumb is shown and can be filtered by, until it is taken back", async ({ team }) => {
    followRequests(team);
    await team.start();
    await finished(team, team.mention("one"));
    const answer = (await finished(team, team.mention("two"))).messages.at(-1);
    const browser = await signIn(team);
    team.chat.react(answer, "down");
    const id = await until("the thumb", async () => (await browser.found({ feedback: "down" }))[0]);
    expect(await browser.found({ q: "two" })).toEqual([id]);
    expect(await browser.text(`/task?id=${id}`)).toContain("Thumbs down from");
    expect(await browser.found({ feedback: "up" })).toEqual([]);
    team.chat.react(answer, "down", { removed: true });
    await until("the thumb to go", async () => !(await browser.found({ feedback: "down" })).length);
  });
});

onSlack("a call that ran under a grant names who gave it, as the audit does", async ({ team }) => {
  followRequests(team);
  await team.start();
  const thread = team.mention('[ops__change {"target":"a"}] [ops__lookup {"key":"b"}] [ops__change {"target":"c"}]');
  await thread.press("Allow in this thread");
  await finished(team, thread);
  const browser = await signIn(team);
  const page = await browser.text(`/task?id=${(await browser.found())[0]}`);
  expect(page.match(/(Approved|Allowed in this thread) by \w+/g)).toEqual([
    "Approved by member",
    "Allowed in this thread by member",
  ]);
  const decisions = [];
  await inStore(team, async (db) => {
    for await (const event of auditTrail(db, {})) if (event.event === "call") decisions.push(event.decisions);
  });
  const yes = { person: `slack:${team.people.member}`, name: "member", approved: true };
  expect(decisions).toEqual([[yes], [], [{ ...yes, granted: true }]]);
});

onSlack("an edited request is shown as it reads now, and a deleted one is gone", async ({ team }) => {
  followRequests(team);
  await team.start();
  const thread = await finished(team, team.mention("restart tulip"));
  const browser = await signIn(team);
  const [id] = await browser.found();
  const titled = (title) => until(title, async () => (await browser.text("/tasks")).includes(`>${title}</a>`));
  team.chat.edit(thread.first, "restart daisy", { mention: true });
  await titled("restart daisy");
  expect(await browser.text(`/task?id=${id}`)).toContain('"text">restart daisy');
  expect(await browser.everything()).not.toContain("tulip");
  team.chat.remove(thread.first);
  await titled("(deleted)");
  expect(await browser.everything()).not.toMatch(/tulip|daisy/);
});

onSlack("a search finds a quote by its words, not by the ids that are stored with it", async ({ team }) => {
  followRequests(team);
  await team.start();
  await finished(team, team.mention("look"));
  const quotes = [{ kind: "forward", text: "walnut", of: { author: "U0HAZEL" } }];
  const data = JSON.stringify({ kind: "message", author: { id: "U1", name: "U1" }, request: true, text: "", quotes });
  await inStore(team, (db) => db.updateTable("history").set({ data }).where("kind", "=", "message").execute());
  const browser = await signIn(team);
  const [id] = await browser.found({ q: "walnut" });
  expect(await browser.text(`/task?id=${id}`)).toContain("<summary>Forwarded</summary>");
  expect(await browser.found({ q: "hazel" })).toEqual([]);
});

onSlack("a stopped task says who stopped it, and is found by that", async ({ team }) => {
  followRequests(team);
  await team.start();
  await team.mention('[ops__change {"target":"prod"}]').withButton("Approve");
  const browser = await signIn(team);
  const [id] = await browser.found();
  await browser.post("/stop", { id });
  await until("the stop", async () => (await browser.found({ outcome: "stopped" })).length);
  expect(await browser.text(`/task?id=${id}`)).toContain("(Stopped by an operator.)");
  expect(await browser.found({ q: '"stopped by an operator"' })).toEqual([id]);
});

onSlack("a long task is shown in pages, and an old page's Stop leaves the next task alone", async ({ team }) => {
  team.model.script = ({ results }) =>
    results.length < 52 ? uses(["ops__lookup", { key: `k${results.length}` }]) : says("All done.");
  await team.start({ limits: { maxSteps: 60 } });
  const thread = await finished(team, team.mention("go"));
  const browser = await signIn(team);
  const [id] = await browser.found();
  const results = async (skip) => (await browser.text(`/task?id=${id}&skip=${skip}`)).match(/value of k\d+/g);
  expect(await results(0)).toHaveLength(50);
  expect(await results(50)).toEqual(["value of k50", "value of k51"]);

  team.model.script = () => uses(["ops__change", { target: "prod" }]);
  thread.mention("now change it");
  await thread.withButton("Approve");
  expect((await browser.post("/stop", { id })).status).toBe(303);
  await atRest(team);
  expect(thread.buttons).toContain("Approve");
});

onBothStores((test) => {
  test("a search takes words as they are, in any letter case, wherever a task has them", async ({ team, bot }) => {
    await finished(team, team.mention('Größe of Привет at 100% [ops__lookup {"key":"a_b"}]'));
    await finished(team, team.mention("at 1000 with aXb, or it's C:\\temp"));
    const [second, first] = await bot.found();
    const expected = {
      "gRÖßE ПРИВЕТ": [first],
      "100%": [first],
      a_b: [first],
      '"value of a_b" größe': [first],
      '"größe value"': [],
      "c:\\TEMP it's": [second],
      "all DONE": [second, first],
      callId: [],
      "\0'; --": [],
    };
    for (const [q, ids] of Object.entries(expected)) expect([q, await bot.found({ q })]).toEqual([q, ids]);
    for (const tool of ["ops/lookup", "ops__lookup", "LOOKUP", "ops/*"])
      expect(await bot.found({ tool })).toEqual([first]);

    for (const [query, problem] of [
      ["from=yesterday", "is not a date"],
      ["to=2027-02-30", "is not a date"],
      ["from=2027-02-02&to=2027-02-01", "is after its end"],
      [`q=${"x".repeat(201)}`, "over 200 characters"],
    ]) {
      const response = await bot.get(`/tasks?${query}`);
      expect(response.status).toBe(400);
      expect(await response.text()).toMatch(new RegExp(`role="search".*${problem}`, "s"));
    }
    expect((await bot.get("/task?id=%00")).status).toBe(404);
    const odd = [
      "/tasks?before=x&outcome=constructor",
      "/usage?by=constructor&days=-1",
      "/waiting?skip=-1",
      `/task?id=${first}&skip=9`,
    ];
    for (const path of [...PAGES, ...odd]) expect([path, (await bot.get(path)).status]).toEqual([path, 200]);
  });

  test("each filter finds each of its tasks once, through all pages", async ({ team, bot }) => {
    const places = team.chat.channels.slice(0, 2).map((channel) => ({ platform: "slack", channel }));
    const people = ["U1", "U2"].map((id) => ({ id, name: id }));
    const [tasks, deploys] = await inStore(team, async (db) => {
      await addActivity(db, { tasks: 600, days: 5, places, people });
      const rows = await db.selectFrom("history").select("task").where("kind", "=", "decision").execute();
      const all = db.selectFrom("tasks").selectAll().orderBy("started_at", "desc").orderBy("id", "desc");
      return [await all.execute(), rows.map(({ task }) => task)];
    });
    const dayOf = (task) => new Date(task.started_at).toISOString().slice(0, 10);
    const day = dayOf(tasks[300]);
    const filters = [
      [{}, () => true],
      [{ channel: home(team, 1) }, ({ thread }) => thread.includes(places[1].channel)],
      [{ person: "slack:U2", agent: "support" }, ({ person, agent }) => person === "U2" && agent === "support"],
      [{ agent: "(default)", outcome: "error" }, ({ agent, outcome }) => !agent && outcome === "error"],
      [{ from: day, to: day }, (task) => dayOf(task) === day],
      [{ tool: "deploy" }, ({ id }) => deploys.includes(id)],
      [{ q: "pods" }, ({ id }) => deploys.includes(id)],
    ];
    for (const [filter, fits] of filters) {
      const ids = tasks.filter(fits).map(({ id }) => id);
      expect(ids.length).toBeGreaterThan(0);
      expect([filter, await bot.found(filter)]).toEqual([filter, ids]);
    }
    const failed = tasks.filter((task) => dayOf(task) === day && task.outcome === "error").length;
    expect(await bot.text("")).toContain(
      `: ${tasks.filter((task) => dayOf(task) === day).length} tasks, ${failed} failed`,
    );
  });
});
