// The console's Usage, in a real browser.
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { sumPastDays } from "../../src/store/reports/usage.ts";
import { today } from "../../src/store/usage.ts";
import { inStore } from "../support/team-test.ts";
import {
  browserTest,
  button,
  enter,
  follow,
  inBrowserOnBothStores,
  open,
  press,
  row,
  shown,
  visit,
} from "./browser-harness.ts";
import { finished } from "./console-harness.ts";
import { home } from "./harness.ts";

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

function spend(team, rows) {
  const usual = {
    day: today(),
    channel: home(team),
    person: "slack:U1",
    agent: "",
    model: "m",
    tokens: 10,
    cached: 0,
    unpriced: 0,
    cost: 1,
  };
  return inStore(team, (db) =>
    db
      .insertInto("usage")
      .values(rows.map((one) => ({ ...usual, ...one })))
      .execute(),
  );
}

const card = (page, name) => page.locator(".card").filter({ has: page.getByRole("heading", { name }) });
const rowsIn = async (page, name) =>
  (await card(page, name).locator("tbody tr").allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
const stat = (page, label) =>
  page
    .locator(".stat")
    .filter({ has: page.getByText(label, { exact: true }) })
    .locator("strong")
    .innerText();
const groupBy = (page, name) => follow(page, page.getByLabel("Group by").getByRole("link", { name }));

async function exported(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export CSV").click()]);
  return readFileSync(await download.path(), "utf8")
    .split("\n")
    .slice(1, -1);
}

async function chooseRange(page, from, to) {
  await page.getByLabel("From", { exact: true }).fill(from);
  await page.getByLabel("To", { exact: true }).fill(to);
  await press(page, "Show range");
}

inBrowserOnBothStores((test) => {
  test("a month and a range hold their first and last day and no other, also once days are summed", async ({
    team,
    page,
  }) => {
    await enter(page, team);
    const days = ["2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01", today()];
    await spend(
      team,
      days.map((day, n) => ({ day, cost: 29 * 2 ** n })),
    );
    for (const isSummed of [false, true]) {
      if (isSummed) await inStore(team, sumPastDays);
      await visit(page, "Usage");
      await page.getByLabel("Calendar month").selectOption("February 2024");
      await press(page, "Show month");
      expect([await stat(page, "Cost"), await stat(page, "Cost a day")]).toEqual(["174.00", "6.00"]);
      expect(await rowsIn(page, "By channel")).toEqual([expect.stringMatching(/100% 20 0 174\.00$/)]);
      await chooseRange(page, "2024-02-29", "2024-03-01");
      expect(await rowsIn(page, "By channel")).toEqual([expect.stringMatching(/348\.00$/)]);
    }
    await groupBy(page, "Day");
    expect(await exported(page)).toEqual([
      '"2024-03-01","2024-03-01",10,0,0,232',
      '"2024-02-29","2024-02-29",10,0,0,116',
    ]);
    await chooseRange(page, "", "2024-02-29");
    await groupBy(page, "Month");
    expect(await rowsIn(page, "By month")).toEqual(["February 2024 86% 20 0 174.00", "January 2024 14% 10 0 29.00"]);
    await open(page, "This month");
    expect(await stat(page, "Cost")).toBe("464.00");
  });

  test("budgets come first, and show everyone and every channel that is blocked", async ({ team, page }) => {
    const [sales, ops] = team.chat.channels;
    team.chat.describe(sales, { name: "sales" });
    team.chat.describe(ops, { name: "ops" });
    await enter(page, team, {
      limits: { dailyCost: 20, dailyTokensPerUser: 1000 },
      channels: {
        [sales]: { limits: { dailyCost: 1, dailyTokens: 100_000 } },
        [ops]: { limits: { dailyTokens: 1000 } },
      },
    });
    const blocked = Array.from({ length: 10 }, (_, n) => ({ person: `slack:UB${n}`, tokens: 1000, cost: 0.1 }));
    await spend(team, [...blocked, { channel: home(team, 1), person: "slack:UNEAR", tokens: 999, cost: 4 }]);
    await visit(page, "Usage");
    expect(await page.getByRole("heading", { level: 2 }).first().innerText()).toBe("Today's budgets");
    expect((await rowsIn(page, "Today's budgets")).sort()).toEqual([
      "#ops 999 of 1,000 tokens 99% Nearly used up",
      "#sales Blocked today 1.00 of 1.00 in cost 100% Used up",
      "#sales Blocked today 10,000 of 100,000 tokens 10% Within budget",
      "The whole bot 5.00 of 20.00 in cost 25% Within budget",
      ...blocked.map((_, n) => `UB${n} Blocked today 1,000 of 1,000 tokens 100% Used up`),
      "UNEAR 999 of 1,000 tokens 99% Nearly used up",
    ]);
    expect(await rowsIn(page, "By channel")).toEqual(["#ops 80% 999 0 4.00", "#sales Blocked today 20% 10,000 0 1.00"]);
    const bars = await card(page, "By channel")
      .locator(".meter rect + rect")
      .evaluateAll((all) => all.map((bar) => bar.getAttribute("width")));
    expect(bars).toEqual(["80.00%", "20.00%"]);
    await team.mention("hello", { channel: sales }).shows(/budget/);
  });
});

browserTest("a task's usage is grouped and exported, and a choice keeps the reader's place", async ({ team, page }) => {
  const [channel] = team.chat.channels;
  team.chat.describe(channel, { name: "sales" });
  await enter(page, team, { agents: { seller: {} }, channels: { [channel]: { agent: "seller" } } });
  await finished(team, team.mention("hello"));
  await page.setViewportSize({ width: 400, height: 500 });
  await visit(page, "Usage");
  await open(page, "7 days");
  async function keepsPlace(target) {
    await target.scrollIntoViewIfNeeded();
    const before = await target.boundingBox();
    await follow(page, target);
    expect((await target.boundingBox()).y).toBeCloseTo(before.y, -0.5);
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
  }
  for (const [tab, name] of [
    ["Channel", "#sales"],
    ["Person", /./],
    ["Agent", "seller"],
    ["Model", "scripted"],
  ]) {
    await keepsPlace(page.getByLabel("Group by").getByRole("link", { name: tab }));
    expect(await row(page, name).allInnerTexts()).toContainEqual(expect.stringMatching(/110,000\s+0\s+0\.45/));
  }
  expect(await exported(page)).toEqual(['"scripted","scripted",110000,0,0,0.45']);
  await keepsPlace(button(page, "Show range"));
  await visit(page, "Usage");
  expect(await page.evaluate(() => scrollY)).toBe(0);
});

browserTest("Cost a day counts from the first use, and rows without a price go by tokens", async ({ team, page }) => {
  await enter(page, team);
  await spend(team, [
    { day: daysAgo(3), cost: 8 },
    ...[10, 30].map((tokens) => ({ model: `free-${tokens}`, tokens, unpriced: tokens, cost: null })),
  ]);
  await visit(page, "Usage");
  expect(await stat(page, "Cost a day")).toBe("at least 2.00");
  await open(page, "Today");
  await groupBy(page, "Model");
  expect(await shown(page)).toContain("Share of tokens");
  expect(await rowsIn(page, "By model")).toEqual(["free-30 75% 30 0 unknown", "free-10 25% 10 0 unknown"]);
  await chooseRange(page, daysAgo(9), daysAgo(5));
  expect(await stat(page, "Cost a day")).toBe("–");
});

browserTest("a wrong date is named beside the form, and any true range is shown", async ({ team, page }) => {
  await enter(page, team);
  await visit(page, "Usage");
  await chooseRange(page, "2024-03-02", "2024-03-01");
  expect(await page.getByRole("alert").innerText()).toContain("starts on 2024-03-02, which is after its end");
  expect(await page.getByLabel("From", { exact: true }).inputValue()).toBe("2024-03-02");
  for (const [query, problem] of [
    ["from=2023-02-29", "“2023-02-29” is not a date"],
    ["to=<b>soon", "“<b>soon” is not a date"],
    ["from=9999-01-01", "after today"],
    ["month=2024-13", "“2024-13” is not a month"],
  ]) {
    for (const path of ["usage", "usage.csv"]) {
      await page.goto(`${team.url}/console/${path}?${query}`);
      expect(await page.getByRole("alert").innerText()).toContain(problem);
    }
  }
  for (const query of ["from=0000-01-01&to=9999-12-31", "month=9999-12", "month=0000-01", "to=2001-01-01"]) {
    expect([query, (await page.goto(`${team.url}/console/usage?${query}`)).status()]).toEqual([query, 200]);
  }
});
