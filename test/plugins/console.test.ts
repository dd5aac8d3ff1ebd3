// The console over plain HTTP: who gets in, what stays hidden, and what is found. console-browser.test.ts has the rest.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, vi } from "vitest";
import { addActivity } from "../../scripts/demo-console-activity.ts";
import { idleHost } from "../../src/cli/idle-plugins.ts";
import { createLink, OPERATOR } from "../../src/plugins/console/sign-in.ts";
import { auditTrail } from "../../src/store/audit.ts";
import { erasePerson } from "../../src/store/erase/person.ts";
import { findTraces } from "../../src/store/erase/traces.ts";
import { searchTasks } from "../../src/store/reports/search.ts";
import { sumPastDays } from "../../src/store/reports/usage.ts";
import { addCharges, moveUsage } from "../../src/store/usage.ts";
import { fails, says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { finished, followRequests, PRICED, printedLink } from "./console-harness.ts";
import { home, RARELY, SECRET } from "./harness.ts";

const PAGES = ["", "/tasks", "/waiting", "/automation", "/usage", "/usage.csv", "/settings"];

const post = (url, path, form, headers = {}) =>
  fetch(`${url}/console${path}`, {
    method: "POST",
    body: new URLSearchParams(form),
    redirect: "manual",
    headers: { origin: url, ...headers },
  });
const tokenIn = (link) => /token=([\w.]+)/.exec(link)[1];
const newLink = (team, viewer = OPERATOR) =>
  inStore(team, (db) => createLink(idleHost(team.settings, db, "console"), viewer));

async function signIn(team, link?, url = team.url) {
  const response = await post(url, "/sign-in", { token: tokenIn(link ?? (await newLink(team))) });
  const [setCookie = ""] = response.headers.getSetCookie();
  const cookie = setCookie.split(";")[0];
  const get = (path, at = url) => fetch(`${at}/console${path}`, { headers: { cookie } });
  const text = async (path, at = url) => (await get(path, at)).text();

  /** The ids of all tasks that a filter finds, through every further page. */
  async function found(filter = {}) {
    const ids = [];
    for (let path = `/tasks?${new URLSearchParams(filter)}`; path; ) {
      const page = await text(path);
      ids.push(...[...page.matchAll(/task\?id=(\w+)/g)].map(([, id]) => id));
      path = /class="button" href="\/console([^"]*before=[^"]*)"/.exec(page)?.[1].replaceAll("&amp;", "&");
    }
    return ids;
  }
  async function everything() {
    const paths = [...PAGES, ...(await found()).map((id) => `/task?id=${id}`)];
    return (await Promise.all(paths.map((path) => text(path)))).join("\n");
  }
  return {
    setCookie,
    cookie,
    get,
    text,
    found,
    everything,
    post: (path, form, headers?) => post(url, path, form, { cookie, ...headers }),
  };
}

onBothPlatforms((test) => {
  test("an admin who says console gets a link in private, which lasts while they are an admin", async ({ team }) => {
    const { admin, member } = team.people;
    await team.start({ access: { admins: [admin] } });
    await team.mention("console", { as: member }).shows("for admins");
    const thread = team.mention("console", { as: admin });
    const note = await team.note(admin, /token=/);
    await thread.shows("private link");
    expect(thread.text).not.toContain("token=");
    expect(team.chat.privateNotes.filter(({ to }) => to === member)).toEqual([]);

    const browser = await signIn(team, note);
    expect((await browser.get("")).status).toBe(200);
    await team.reload({ access: { admins: [member] } });
    expect((await browser.get("")).status).toBe(401);
  });

  test("a session ends once its person has left the admins' group", async ({ team }) => {
    const group = team.chat.name === "slack" ? "S0ADMINS" : "900000000000000099";
    await team.start({ access: { admins: [group] } });
    const person = { id: team.people.member, name: "Member", standing: "member", groups: [group] };
    const place = { platform: team.chat.name, channel: team.chat.channels[0] };
    const browser = await signIn(team, await newLink(team, { person, place }));
    expect(browser.cookie).not.toBe("");
    expect((await browser.get("")).status).toBe(401);
  });

  test("no value of .env is shown, whatever its name or length, also where a server quotes it", async ({ team }) => {
    const { admin } = team.people;
    writeFileSync(join(team.dir, ".env"), "CRM_PLACE=walnut-grove-77\nCRM_PIN=tulip\nCRM_DESK=juniper-desk");
    const quote = "console.error('refused', process.env.A, process.argv[1]); process.exit(1)";
    const crm = { name: "crm", command: "node", args: ["-e", quote, "${env:CRM_PIN}"], env: { A: "${env:CRM_PLACE}" } };
    await team.start({ access: { admins: [admin] }, servers: [crm] });
    team.chat.slash("console", { channel: team.chat.channels[0] }, admin);
    const pages = await (await signIn(team, await team.note(admin, /token=/))).everything();
    expect(pages).toContain("refused [secret] [secret]");
    expect(pages).not.toMatch(/walnut|tulip|juniper/);
  });

  test("erasing an admin signs them out", async ({ team }) => {
    const { admin } = team.people;
    await team.start({ access: { admins: [admin] } });
    team.chat.slash("console", { channel: team.chat.channels[0] }, admin);
    const browser = await signIn(team, await team.note(admin, /token=/));
    expect((await browser.get("")).status).toBe(200);
    await inStore(team, async (db) => erasePerson(db, team.env.DATA_DIR, await findTraces(db, team.chat.name, admin)));
    expect((await browser.get("")).status).toBe(401);
  });

  test("DMs and private channels are hidden, from search too, until showPrivate is set", async ({ team }) => {
    const [open, closed] = team.chat.channels;
    team.chat.describe(closed, { name: "tinplate-room", members: [team.people.member] });
    followRequests(team);
    await team.start();
    const asking = (word) => `about ${word} [ops__lookup {"key":"${word}-key"}]`;
    await finished(team, team.mention(asking("walnut"), { channel: open }));
    await finished(team, team.mention(asking("tinplate"), { channel: closed }));
    await finished(team, team.dm(asking("tinplate")));
    await team
      .mention('[ask_question {"question":"Which tinplate?","options":["A","B"]}]', { channel: closed })
      .withButton("A");
    const schedule = team.mention(`[schedule_create {"prompt":"Count tinplate","cron":"${RARELY}"}]`, {
      channel: closed,
    });
    await schedule.press("Approve");
    await finished(team, schedule);

    const browser = await signIn(team);
    const hidden = await browser.everything();
    expect(hidden).toContain("value of walnut-key");
    expect(hidden).toContain("Private schedule");
    expect(hidden).not.toContain("tinplate");
    expect(await browser.found()).toHaveLength(5);
    expect(await browser.found({ q: "tinplate" })).toEqual([]);

    await team.reload({ console: { showPrivate: true } });
    expect(await browser.found({ q: "tinplate" })).toHaveLength(4);
    expect(await browser.text("/waiting")).toContain("Which tinplate?");
    expect(await browser.text("/automation")).toContain("Count tinplate");
  });

  test("a public thread that holds a private result shows only what was posted, in later tasks too", async ({
    team,
  }) => {
    team.model.script = ({ body }) => {
      const step = body.messages.filter(({ role }) => role === "assistant").length;
      const steps = [
        uses(["ops__lookup", { key: "tinplate" }]),
        says("Found it."),
        uses(["files__write_file", { path: "a.txt", content: "tinplate" }]),
      ];
      return steps[step] ?? says("Saved it.");
    };
    const tools = [{ match: "ops/lookup", policy: "allow", private: true }];
    await team.start({ tools, servers: [...team.agent.servers, { builtin: "files" }] });
    const thread = team.mention("find the walnut");
    await thread.shows("Found it.");
    await atRest(team);
    thread.mention("save that");
    await thread.shows("Saved it.");
    await atRest(team);

    const browser = await signIn(team);
    const shown = await browser.everything();
    for (const posted of ["find the walnut", "Found it.", "Saved it.", "ops/lookup"]) expect(shown).toContain(posted);
    expect(shown).not.toContain("tinplate");
    expect(await browser.found({ q: "tinplate" })).toEqual([]);
    expect(await browser.found({ q: "walnut found" })).toHaveLength(1);

    const count = thread.messages.length;
    thread.mention("reset");
    await until("the reset", () => thread.messages.length > count);
    await atRest(team);
    expect(await browser.everything()).not.toContain("tinplate");

    await team.reload({ tools, console: { showPrivate: true } });
    expect(await browser.found({ q: "tinplate" })).toHaveLength(2);
    expect(await browser.everything()).toContain("value of tinplate");
  });

  test("a schedule that was made after a private result has its prompt hidden", async ({ team }) => {
    followRequests(team);
    await team.start({ tools: [{ match: "ops/lookup", policy: "allow", private: true }] });
    const thread = team.mention(
      `[ops__lookup {"key":"a"}] [schedule_create {"prompt":"Count tinplate","cron":"${RARELY}"}]`,
    );
    await thread.press("Approve");
    await finished(team, thread);
    const page = await (await signIn(team)).text("/automation");
    expect(page).toContain("Private schedule");
    expect(page).not.toContain("tinplate");
  });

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

const onSlack = teamTest("slack");

onSlack("a link works once and not when it is only opened, and links and sessions expire", async ({ team }) => {
  await team.start();
  const link = await printedLink(team);
  for (const preview of [await fetch(link), await fetch(link)]) {
    expect([preview.status, preview.headers.getSetCookie()]).toEqual([200, []]);
  }
  const tries = await Promise.all([1, 2, 3].map(() => signIn(team, link)));
  const [browser, ...others] = tries.filter(({ cookie }) => cookie);
  expect(others).toEqual([]);
  expect(browser.setCookie).toMatch(/Max-Age=43200; Path=\/console; HttpOnly; SameSite=Lax/);
  expect((await fetch(link)).status).toBe(401);

  const unused = await newLink(team);
  const asSession = await fetch(`${team.url}/console`, {
    headers: { cookie: `threadling_console=${tokenIn(unused)}` },
  });
  expect(asSession.status).toBe(401);
  const stored = JSON.stringify(await inStore(team, (db) => db.selectFrom("collections").selectAll().execute()));
  expect(stored).toContain("an operator");
  for (const token of [unused, browser.cookie]) expect(stored).not.toContain(token.split("=").at(-1));

  await inStore(team, (db) => db.updateTable("collections").set({ expires_at: Date.now() }).execute());
  expect((await browser.get("")).status).toBe(401);
  expect((await signIn(team, unused)).cookie).toBe("");
});

onSlack("nothing is shown or done without a session, or from another origin", async ({ team }) => {
  await team.start({ schedules: [{ name: "digest", cron: RARELY, channel: home(team), prompt: "Sum up." }] });
  for (const path of [...PAGES, "/task?id=1", "/nothing"]) {
    const response = await fetch(`${team.url}/console${path}`);
    expect([path, response.status]).toEqual([path, 401]);
    expect(response.headers.get("content-security-policy")).toContain("default-src 'none'");
  }
  const browser = await signIn(team);
  const [, id] = /name="id" value="([^"]+)"/.exec(await browser.text("/automation"));
  const pause = { kind: "schedule", id, action: "pause" };
  for (const path of ["/automation", "/stop", "/reload"]) expect((await post(team.url, path, pause)).status).toBe(401);
  for (const origin of ["http://127.0.0.1:1", "null", ""]) {
    for (const path of ["/automation", "/stop", "/reload", "/sign-out", "/sign-in"]) {
      expect((await browser.post(path, pause, { origin })).status).toBe(403);
    }
  }
  expect((await browser.post("/automation", { ...pause, more: "x".repeat(20_000) })).status).toBe(413);
  expect((await browser.post("/automation", { ...pause, id: "gone" })).status).toBe(409);
  expect(await browser.text("/automation")).not.toContain("Paused");
  expect((await browser.post("/automation", pause)).status).toBe(303);
  expect(await browser.text("/automation")).toContain("Paused");
});

onSlack("behind a proxy, links and the cookie follow PUBLIC_URL", async ({ team }) => {
  team.env.PUBLIC_URL = "https://bot.example/team";
  await team.start();
  const link = await printedLink(team);
  expect(link).toMatch(/^https:\/\/bot\.example\/team\/console\/sign-in/);
  const { headers } = await post(team.url, "/sign-in", { token: tokenIn(link) }, { origin: "https://bot.example" });
  expect(headers.get("location")).toBe("/team/console");
  expect(headers.get("set-cookie")).toMatch(/Path=\/team\/console; HttpOnly; Secure/);
});

onSlack("no page shows a secret, however short it is or wherever it was pasted", async ({ team }) => {
  followRequests(team);
  const [ops] = team.agent.servers;
  const tail = "Ab".repeat(10);
  await team.start({
    servers: [
      { ...ops, args: [...ops.args, "--token", "zq1", "--password=zq2", "-k", `zq6${tail}`], env: { PLAIN: "zq3" } },
    ],
    models: {
      spare: {
        id: "spare",
        endpointUrl: `${team.model.url}/zq7${tail}?key=zq4`,
        body: { keys: ["zq8"] },
        headers: { "x-team": "zq5" },
      },
    },
    webhooks: [{ name: "alerts", secret: SECRET, channel: home(team), prompt: "Look.", threadKey: "alert.id" }],
  });
  await finished(team, team.mention(`is ${SECRET} right? [ops__lookup {"key":"${SECRET}"}]`));
  const browser = await signIn(team);
  const all = await browser.everything();
  expect(all).toContain("is [secret] right?");
  expect(all).toContain("alert.id");
  expect(all).not.toMatch(/zq\d/);
  for (const secret of team.settings.secrets) expect(all).not.toContain(secret);
  expect(await browser.found({ q: SECRET.slice(0, -1) })).toEqual([]);
});

onSlack("Settings shows each plug-in's options, with their secrets masked", async ({ team }) => {
  writeFileSync(join(team.dir, "rota.mjs"), 'export default { name: "rota" };');
  team.env.OTEL_SERVICE_NAME = "zq1";
  const options = { team: "storage", apiKey: "zq2", headers: { "x-team": "zq3" }, feed: "https://me:zq4@rota.test/" };
  await team.start({ plugins: [{ use: "./rota.mjs", options }], console: { showPrivate: true } });
  const page = (await (await signIn(team)).text("/settings")).replaceAll("&quot;", '"');
  for (const shown of ["rota.mjs", '"team": "storage"', '"showPrivate": true', '"OTEL_SERVICE_NAME": "[secret]"']) {
    expect(page).toContain(shown);
  }
  expect(page).not.toMatch(/zq\d/);
});

onSlack("a schedule's name is cut only after a secret in it is masked", async ({ team }) => {
  followRequests(team);
  await team.start({ webhooks: [{ name: "alerts", secret: SECRET, channel: home(team), prompt: "Look." }] });
  const thread = team.mention(
    `[schedule_create {"prompt":"${"Go on. ".repeat(6)}${SECRET}, ${"and on, ".repeat(9)}","cron":"${RARELY}"}]`,
  );
  await thread.press("Approve");
  await finished(team, thread);
  const page = await (await signIn(team)).text("/automation");
  expect(page).toMatch(/Go on\. \[secret\], and on.*…<\/bdi>/);
  expect(page).not.toContain(SECRET.slice(0, 8));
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

onSlack("a search does not read hidden tasks, so its time tells nothing of them", async ({ team }) => {
  await team.start();
  const places = [{ platform: "slack", channel: team.chat.channels[0] }];
  await inStore(team, async (db) => {
    await addActivity(db, { tasks: 100, days: 1, places, people: [{ id: "U1", name: "U1" }] });
    for (const hidden of [true, false]) {
      const parse = vi.fn(JSON.parse);
      await searchTasks({ db, parse }, { words: "e", mayRead: async () => !hidden }, 50);
      expect(parse.mock.calls.length === 0).toBe(hidden);
    }
  });
});

onSlack("the order of schedules does not tell how a private one begins", async ({ team }) => {
  const [, closed] = team.chat.channels;
  team.chat.describe(closed, { members: [team.people.member] });
  followRequests(team);
  await team.start({ schedules: [{ name: "digest", cron: RARELY, channel: home(team), prompt: "Sum up." }] });
  for (const prompt of ["Add up", "Zip up"]) {
    const thread = team.mention(`[schedule_create {"prompt":"${prompt}","cron":"${RARELY}"}]`, {
      channel: closed,
    });
    await thread.press("Approve");
    await finished(team, thread);
  }
  const names = (await (await signIn(team)).text("/automation")).match(/(?<=>)(Private schedule|digest)(?=<)/g);
  expect(names).toEqual(["Private schedule", "Private schedule", "digest"]);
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

onSlack("the overview names a model and a server that fail, with remedies, and sees a recovery", async ({ team }) => {
  team.model.script = () => fails(401, "Incorrect API key");
  await team.start({ servers: [{ name: "broken", command: process.execPath, args: ["-e", "process.exit(3)"] }] });
  await team.mention("hello").withButton("Retry");
  const browser = await signIn(team);
  const page = await browser.text("");
  expect(page).toMatch(/class="bad">scripted <small>Failed just now.*API_KEY/);
  expect(page).toMatch(/class="bad">broken <small>broken is not available.*agent\.json/s);
  expect(await browser.found({ outcome: "error" })).toHaveLength(1);
  expect(await browser.text("/waiting")).toContain("Nothing is waiting");
  followRequests(team);
  await finished(team, team.mention("again"));
  expect(await browser.text("")).toContain('class="good">scripted');
});

onSlack("a problem is put down to the server that has it, whatever its text begins with", async ({ team }) => {
  const [ops] = team.agent.servers;
  const broken = { name: "ops two", command: process.execPath, args: ["-e", "process.exit(3)"] };
  const plugin = 'export default { name: "rota", tools: () => ({ tools: [], problems: ["ops has no rota."] }) };';
  writeFileSync(join(team.dir, "rota.mjs"), plugin);
  followRequests(team);
  await team.start({ servers: [ops, broken], plugins: [{ use: "./rota.mjs" }] });
  await finished(team, team.mention("hello"));
  const page = await (await signIn(team)).text("");
  expect(page).toMatch(/class="good">ops <small>\d+ tools/);
  expect(page).toContain('class="bad">ops two <small>ops two is not available');
  expect(page).toContain('class="warn">Tools <small>ops has no rota.');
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
  expect((await browser.post("/stop", { id })).status).toBe(409);
  await atRest(team);
  expect(thread.buttons).toContain("Approve");
});

describe.each(["sqlite", "postgres"])("on %s", (engine) => {
  const test = onSlack.extend({
    // Set up after the team, and so undone before it.
    bot: async ({ team, skip }, use) => {
      if (engine === "postgres") needPostgres({ skip });
      const database = engine === "postgres" ? await freshDatabase() : undefined;
      if (database) team.env.DATABASE_URL = database.url;
      followRequests(team);
      await team.start(PRICED);
      await use(await signIn(team));
      await Promise.all([team.stop(), team.killAll()]);
      await database?.drop();
    },
  });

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

    for (const path of ["/tasks?from=yesterday", `/tasks?q=${"x".repeat(201)}`])
      expect((await bot.get(path)).status).toBe(409);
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

  test("summing past days ahead changes no figure, with two replicas, a wrong clock or an erasure", async ({
    team,
    bot,
  }) => {
    const places = team.chat.channels.slice(0, 2).map((channel) => ({ platform: "slack", channel }));
    const people = ["U1", "U2", "U3"].map((id) => ({ id, name: `Name of ${id}` }));
    const views = ["channel", "person", "agent", "model", "day"].flatMap((by) =>
      [1, 7, 30].map((days) => `/usage.csv?by=${by}&days=${days}`),
    );
    const figures = () => Promise.all(views.map((path) => bot.text(path)));
    await inStore(team, async (db) => {
      await addActivity(db, { tasks: 200, days: 10, places, people });
      await db.updateTable("usage").set({ cost: null, unpriced: 7 }).where("person", "=", "slack:U3").execute();
      expect(await bot.text("/usage.csv?by=person")).toContain('"slack:U2","Name of U2"');
      await sumPastDays(db, Date.now() + 5 * 86_400_000);
      await addCharges(db, { channel: home(team), person: "slack:U1" }, [
        { model: "m", usage: { input: 9, output: 1 } },
      ]);
      await Promise.all([sumPastDays(db), sumPastDays(db)]);
      for (const id of ["U1", "U2"]) await moveUsage(db, `slack:${id}`, "slack:erased");
      const summed = await figures();
      expect(summed.join()).not.toMatch(/U1|U2/);
      expect((await db.deleteFrom("usage_totals").executeTakeFirst()).numDeletedRows).toBeGreaterThan(30);
      expect(summed).toEqual(await figures());
      await sumPastDays(db);
      expect(summed).toEqual(await figures());
    });
  });

  test("a cost that is unknown is never zero, and a formula stays text", async ({ team, bot }) => {
    const charge = (model, cost?) => {
      const charges = [{ model, usage: { input: 900, output: 100, cost } }];
      return inStore(team, (db) => addCharges(db, { channel: home(team), person: "slack:U1" }, charges));
    };
    await charge("=1+1");
    for (const path of ["", "/usage"]) expect(await bot.text(path)).toContain("<strong>unknown</strong>");
    await charge("priced", 0.25);
    for (const path of ["", "/usage"]) expect(await bot.text(path)).toContain("<strong>at least 0.25</strong>");
    expect((await bot.text("/usage.csv?by=model")).split("\n")).toEqual([
      "model,name,tokens,cached_tokens,unpriced_tokens,cost",
      '"priced","priced",1000,0,0,0.25',
      `"'=1+1","'=1+1",1000,0,1000,`,
      "",
    ]);
  });

  test.runIf(engine === "postgres")("a session, a stop and a sign-out hold on every replica", async ({ team, bot }) => {
    const other = await team.spawn();
    const thread = team.mention('[ops__change {"target":"prod"}]');
    await thread.withButton("Approve");
    expect(await bot.text("/waiting", other.url)).toContain("ops/change");
    const [id] = await bot.found({ outcome: "waiting" });
    await post(other.url, "/stop", { id }, { cookie: bot.cookie });
    await until("the stop", async () => (await bot.found({ outcome: "stopped" })).length);
    await post(other.url, "/sign-out", {}, { cookie: bot.cookie });
    expect((await bot.get("")).status).toBe(401);
  });
});
