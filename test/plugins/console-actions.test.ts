// What holds for every action of the console, and for signing in, in a real browser.
import { connect } from "node:net";
import { expect } from "vitest";
import { Team } from "../support/team.ts";
import { inStore } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import {
  browserTest,
  button,
  enter,
  inBrowserOnBothStores,
  notice,
  open,
  press,
  pressAgainOnNextPage,
  pressTwice,
  row,
  shown,
  visit,
} from "./browser-harness.ts";
import { printedLink } from "./console-harness.ts";
import { home, RARELY } from "./harness.ts";

const schedulesOf = (team, length) =>
  Array.from({ length }, (_, n) => ({ name: `job-${n + 10}`, cron: RARELY, channel: home(team), prompt: "Sum up." }));

/** The actions that ran, by the log of the bot in this process and of any replica. */
const actionsRun = (team) =>
  `${JSON.stringify(team.log.lines)}${team.output}`.split("An action in the console").length - 1;

const fieldsOf = (target) => target.evaluate(({ form }) => Object.fromEntries(new FormData(form)));

const send = (url, path, form, headers = {}) =>
  fetch(`${url}/console${path}`, {
    method: "POST",
    body: new URLSearchParams(form),
    redirect: "manual",
    headers: { origin: url, ...headers },
  });

inBrowserOnBothStores((test, engine) => {
  test("a double click acts once, on a slow link and a fast one, and nothing moves", async ({ team, page }) => {
    await enter(page, team, { schedules: schedulesOf(team, 30) });
    await page.goto(`${team.url}/console/automation?kept=yes`);
    const job = row(page, "job-30");
    await job.scrollIntoViewIfNeeded();
    const top = async () => Math.round((await button(job, "Run now").boundingBox()).y);
    const before = await top();
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(300);

    await pressTwice(page, "Pause", job);
    expect([await notice(page), actionsRun(team)]).toEqual([expect.stringMatching(/^Paused the schedule “job-30”/), 1]);
    expect([page.url(), await top()]).toEqual([`${team.url}/console/automation?kept=yes`, before]);
    await expect.poll(() => page.evaluate(() => document.activeElement.textContent)).toBe("Resume");

    await pressAgainOnNextPage(page, "Resume", job, 1);
    await page.getByRole("button", { name: "Dismiss" }).click();
    expect(await page.locator("#notice").isVisible()).toBe(false);
    expect([await button(page, "Resume").count(), actionsRun(team), await top()]).toEqual([0, 2, before]);
    await page.reload();
    expect(await page.locator("#notice").count()).toBe(0);

    await pressAgainOnNextPage(page, "Run now", job);
    expect([await notice(page), actionsRun(team)]).toEqual([
      expect.stringMatching(/^Started the schedule “job-30”/),
      3,
    ]);
  });

  test("a deliberate click counts at once after an action", async ({ team, page }) => {
    await enter(page, team, { schedules: schedulesOf(team, 3) });
    await visit(page, "Automation");
    const boxes = await Promise.all((await button(page, "Pause").all()).map((one) => one.boundingBox()));
    for (const { x, y } of boxes) await Promise.all([page.waitForEvent("load"), page.mouse.click(x + 9, y + 9)]);
    expect(await button(page, "Resume").count()).toBe(3);
  });

  test("an action is done even if the browser leaves before the answer", async ({ team, page }) => {
    await enter(page, team, { schedules: schedulesOf(team, 1) });
    await visit(page, "Automation");
    const body = String(new URLSearchParams(await fieldsOf(button(page, "Pause"))));
    const [{ name, value }] = await page.context().cookies();
    const { host, hostname, port } = new URL(team.url);
    const headers = [
      `Host: ${host}`,
      `Origin: ${team.url}`,
      `Cookie: ${name}=${value}`,
      `Content-Length: ${body.length}`,
    ];
    const socket = connect(Number(port), hostname);
    socket.write(["POST /console/automation HTTP/1.1", ...headers, "", body].join("\r\n"), () => socket.destroy());
    await until("the action to be logged", () => actionsRun(team));
    await page.reload();
    expect(await button(page, "Resume").count()).toBe(1);
  });

  test("a double click on Sign in gets in, and the link is then of no use to anyone else", async ({ team, page }) => {
    await team.start();
    const link = await printedLink(team);
    const other = await (await page.context().browser().newContext()).newPage();
    for (const one of [page, other]) await one.goto(link);
    const form = await fieldsOf(button(page, "Sign in"));
    await pressTwice(page, "Sign in");
    expect(await page.title()).toContain("Overview");
    await press(other, "Sign in");
    expect(await shown(other)).toContain("This link no longer works");
    expect(await other.context().cookies()).toEqual([]);
    await other.context().close();

    const stored = JSON.stringify(await inStore(team, (db) => db.selectFrom("collections").selectAll().execute()));
    for (const secret of [form.token, form.once, (await page.context().cookies())[0].value]) {
      expect(stored).not.toContain(secret);
    }

    await page.goto(link);
    expect(await shown(page)).toContain("You are signed in already");
    await open(page, "Open the console");
    await pressTwice(page, "Sign out");
    const [cookie = ""] = (await send(team.url, "/sign-in", form)).headers.getSetCookie();
    expect((await fetch(`${team.url}/console`, { headers: { cookie: cookie.split(";")[0] } })).status).toBe(401);
  });

  test.runIf(engine === "postgres")("a form that reaches two replicas at once acts once", async ({ team, page }) => {
    await team.start({ schedules: schedulesOf(team, 1) });
    const [first, link] = [team.url, await printedLink(team)];
    const urls = [first, (await team.spawn()).url];
    await page.goto(link);
    const signIn = await fieldsOf(button(page, "Sign in"));
    const answers = await Promise.all(urls.map((url) => send(url, "/sign-in", signIn)));
    expect(answers.map(({ status }) => status)).toEqual([303, 303]);
    await press(page, "Sign in");
    await visit(page, "Automation");

    const cookie = answers[1].headers.getSetCookie()[0].split(";")[0];
    const pause = await fieldsOf(button(page, "Pause"));
    await Promise.all([...urls, ...urls].map((url) => send(url, "/automation", pause, { cookie })));
    await press(page, "Pause");
    expect(await notice(page)).toMatch(/^Paused the schedule “job-10”/);
    await expect.poll(() => actionsRun(team)).toBe(1);
  });
});

browserTest(
  "one browser is signed in to two bots on one host, and out of one",
  async ({ team, page, onTestFinished }) => {
    const second = await Team.gather("slack");
    onTestFinished(() => second.close());
    for (const one of [team, second]) await enter(page, one);
    const status = async ({ url }) => (await page.goto(`${url}/console`)).status();
    expect([await status(team), await status(second)]).toEqual([200, 200]);
    await press(page, "Sign out");
    expect([await status(team), await status(second)]).toEqual([200, 401]);
  },
);

browserTest(
  "an action that fails says so on the page that it came from, and leads nowhere else",
  async ({ team, page }) => {
    await enter(page, team, { schedules: schedulesOf(team, 2) });
    await visit(page, "Automation");
    const form = await fieldsOf(button(row(page, "job-10"), "Pause"));
    await team.reload({ schedules: schedulesOf(team, 1) });
    await press(page, "Pause", row(page, "job-11"));
    expect([await page.title(), await notice(page)]).toEqual([
      expect.stringContaining("Automation"),
      expect.stringMatching(/no longer/),
    ]);

    const [{ name, value }] = await page.context().cookies();
    for (const referer of ["http://127.0.0.1:1//elsewhere/console", `${team.url}/console-other`, "nonsense"]) {
      const { headers } = await send(team.url, "/automation", form, { cookie: `${name}=${value}`, referer });
      expect(headers.get("location")).toMatch(/^\/console\/automation\?notice=\w+$/);
    }
  },
);
