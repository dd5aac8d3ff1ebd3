// The console in a real Chromium, for a bot on SQLite or PostgreSQL.
import { chromium } from "playwright-core";
import { afterAll, describe, expect } from "vitest";
import which from "which";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { teamTest } from "../support/team-test.ts";
import { followRequests, PRICED, printedLink } from "./console-harness.ts";

const executablePath = which.sync("chromium", { nothrow: true });
let browser;
afterAll(() => browser?.close());

/**
 * A `test` that is handed a `team` on Slack and a `page`. It also fails on an error in the page's script, on anything
 * that the page's policy blocks, and on a request that leaves the console.
 */
export const browserTest = teamTest("slack").extend({
  async page({ skip }, use) {
    if (!executablePath && process.env.CI) throw new Error("chromium is not on PATH, and CI skips no test");
    if (!executablePath) skip("chromium is not on PATH");
    browser ??= await chromium.launch({ executablePath });
    const context = await browser.newContext();
    const faults = [];
    context.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on("request", (request) => {
      if (/^http(?!:\/\/127\.0\.0\.1:\d+\/console)/.test(request.url())) faults.push(request.url());
    });
    await use(await context.newPage());
    await context.close();
    expect(faults).toEqual([]);
  },
});

/** Runs a suite of browser tests once on SQLite and once on PostgreSQL. */
export const inBrowserOnBothStores = (suite) =>
  describe.each(["sqlite", "postgres"])("on %s", (engine) => {
    async function store({ team, skip }, use) {
      if (engine === "sqlite") return use(engine);
      needPostgres({ skip });
      const database = await freshDatabase();
      team.env.DATABASE_URL = database.url;
      await use(engine);
      await Promise.all([team.stop(), team.killAll()]);
      await database.drop();
    }
    suite(browserTest.extend({ store: [store, { auto: true }] }), engine);
  });

/** Resolves once the page that the click leads to has loaded. */
export async function follow(page, target) {
  await Promise.all([page.waitForEvent("load"), target.click()]);
}
/** The button with this visible label. */
export const button = (within, label) => within.getByRole("button").filter({ hasText: new RegExp(`^${label}$`) });
export const press = (page, label, within = page) => follow(page, button(within, label));
export const open = (page, name) => follow(page, page.getByRole("link", { name }).first());
export const visit = (page, name) => follow(page, page.getByLabel("Pages").getByRole("link", { name }));
export const shown = (page) => page.getByRole("main").innerText();
export const row = (page, hasText) => page.getByRole("row").filter({ hasText });
/** What the last action said. */
export const notice = (page) => page.locator("#notice").innerText();

/** Starts the bot with a model that follows requests, and signs in. */
export async function enter(page, team, agent = {}) {
  followRequests(team);
  await team.start({ ...PRICED, ...agent });
  await page.goto(await printedLink(team));
  await press(page, "Sign in");
}

/** A double click over a slow link: the bot gets the form twice, and the browser only the second answer. */
export async function pressTwice(page, label, within = page) {
  const target = button(within, label);
  const [url, body] = await target.evaluate(({ form }) => [
    new URL(form.getAttribute("action"), location.href).href,
    String(new URLSearchParams(new FormData(form))),
  ]);
  const cookie = (await page.context().cookies(url)).map(({ name, value }) => `${name}=${value}`).join("; ");
  const headers = { cookie, origin: new URL(url).origin, referer: page.url() };
  await (await fetch(url, { method: "POST", body, headers, redirect: "manual" })).text();
  await follow(page, target);
}

/** Two clicks over a fast link: the second lands on the next page. `clickCount` is 2 for a double click, and 1 for a tap. */
export async function pressAgainOnNextPage(page, label, within = page, clickCount = 2) {
  const target = button(within, label);
  await target.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await target.boundingBox();
  await Promise.all([page.waitForEvent("load"), page.mouse.click(x + width / 2, y + height / 2)]);
  await page.evaluate(() => addEventListener("submit", ({ target }) => sessionStorage.setItem("sent", target.method)));
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
  expect(await page.evaluate(() => sessionStorage.getItem("sent"))).not.toBe("post");
}
