import { expect } from "vitest";
import { erasePerson } from "../../src/store/erase/person.ts";
import { findTraces } from "../../src/store/erase/traces.ts";
import { inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { printedLink } from "./console-harness.ts";
import { newLink, onBothStores, onSlack, PAGES, post, signIn, tokenIn } from "./console-http.ts";
import { home, RARELY } from "./harness.ts";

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

  test("erasing an admin signs them out", async ({ team }) => {
    const { admin } = team.people;
    await team.start({ access: { admins: [admin] } });
    team.chat.slash("console", { channel: team.chat.channels[0] }, admin);
    const browser = await signIn(team, await team.note(admin, /token=/));
    expect((await browser.get("")).status).toBe(200);
    await inStore(team, async (db) => erasePerson(db, team.env.DATA_DIR, await findTraces(db, team.chat.name, admin)));
    expect((await browser.get("")).status).toBe(401);
  });
});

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

onBothStores((test, engine) => {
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
