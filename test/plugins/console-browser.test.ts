// Every page and action of the console, in a real browser.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect } from "vitest";
import { addActivity } from "../support/activity.ts";
import { inStore } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { enter, follow, open, press, row, shown, browserTest as test, visit } from "./browser-harness.ts";
import { finished, printedLink } from "./console-harness.ts";

const MENU = ["Overview", "Tasks", "Waiting", "Automation", "Usage", "Settings"];

test("by keyboard alone, one signs in, finds each page's empty state, and signs out", async ({ team, page }) => {
  async function activate(label) {
    await until(`the focus on ${label}`, async () => {
      await page.keyboard.press("Tab");
      return (await page.evaluate(() => document.activeElement.textContent)) === label;
    });
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  }
  await team.start();
  const link = await printedLink(team);
  await page.goto(link);
  await activate("Sign in");
  expect(await page.evaluate(() => document.cookie)).toBe("");
  const hints = [
    "No tasks yet",
    "No tasks yet",
    "Nothing is waiting",
    "No schedules yet",
    "No budget is set",
    "ops/change",
  ];
  for (const [n, name] of MENU.entries()) {
    await activate(name);
    expect(await page.locator("[aria-current=page]").innerText()).toBe(name);
    expect(await shown(page)).toContain(hints[n]);
  }
  await activate("Sign out");
  expect(await shown(page)).toContain("You are signed out");
  await page.goto(link);
  expect(await shown(page)).toContain("This link no longer works");
});

test("an approval is listed, and its task then shows who approved, the cost, and markup as text", async ({
  team,
  page,
}) => {
  const { admin } = team.people;
  await enter(page, team, {
    tools: [{ match: "ops/change", when: { target: "*img*" }, policy: "ask", approvers: [admin] }],
  });
  const markup = "</pre><img src=x onerror=alert(1)>";
  const thread = team.mention(`ship <b>it</b> [ops__change {"target":"${markup}"}]`);
  await thread.withButton("Approve");
  await visit(page, "Waiting");
  const approver = await page.locator('[data-label="Who can settle it"]').innerText();
  expect(await shown(page)).toContain("ops/change");
  const chat = await page.getByRole("link", { name: "Open in chat" }).getAttribute("href");
  expect(chat).toContain(thread.spot.channel);
  expect(await page.getByRole("main").getByRole("button").count()).toBe(0);

  await thread.press("Approve", admin);
  await finished(team, thread);
  await visit(page, "Overview");
  expect(await page.getByRole("img", { name: "Cost by day" }).textContent()).toMatch(/cost 0\.4[56]/);
  await open(page, "ship <b>it</b>");
  const text = await shown(page);
  for (const part of [
    `Approved by ${approver}`,
    `changed ${markup}`,
    "100,000 tokens in, 10,000 out · cost 0.45",
    "All done.",
  ]) {
    expect(text).toContain(part);
  }
  expect(await page.locator("main img, main b").count()).toBe(0);
  expect(await page.getByRole("link", { name: "Open in chat" }).getAttribute("href")).toBe(chat);
});

test("the form finds a running task, and Stop ends it", async ({ team, page }) => {
  team.chat.describe(team.chat.channels[1], { name: "releases" });
  await enter(page, team);
  await finished(team, team.mention("a quick one"));
  const thread = team.mention('a slow one [ops__wait {"ms":600000}]', { channel: team.chat.channels[1] });
  // A read starts before its step is committed, and the search sees only the store.
  await until("the stored call", () =>
    inStore(team, (db) =>
      db
        .selectFrom("history")
        .select("seq")
        .where("kind", "=", "reply")
        .where("data", "like", "%ops/wait%")
        .executeTakeFirst(),
    ),
  );
  await visit(page, "Tasks");
  await page.getByRole("searchbox").fill("ONE");
  await press(page, "Search");
  expect(await page.locator("a.title").allInnerTexts()).toEqual([expect.stringContaining("slow"), "a quick one"]);
  await page.getByLabel("Channel").selectOption("#releases");
  await page.getByLabel("Outcome").selectOption("Answered");
  await press(page, "Search");
  expect(await shown(page)).toContain("No tasks match");
  await page.getByLabel("Outcome").selectOption("Running");
  await page.getByLabel("Tool").fill("ops/wait");
  await press(page, "Search");

  await open(page, "a slow one");
  await press(page, "Stop");
  expect(await page.getByRole("status").innerText()).toMatch(/stopped/);
  await thread.shows("Stopped by an operator");
  await until(
    "the outcome",
    async () => (await page.reload()) && page.locator(".heading").getByText("Stopped").count(),
  );
  expect(await page.getByRole("button", { name: "Stop" }).or(page.getByRole("status")).count()).toBe(0);
});

test("a search that runs out of time goes on by itself", async ({ team, page }) => {
  await enter(page, team);
  await finished(team, team.mention("count the pods"));
  const channel = team.chat.channels[1];
  team.chat.describe(channel, { members: [] });
  await inStore(team, async (db) => {
    await db.updateTable("tasks").set({ started_at: 1 }).execute();
    await addActivity(db, {
      tasks: 300,
      days: 1,
      places: [{ platform: "slack", channel }],
      people: [{ id: "U1", name: "U1" }],
    });
  });
  // The newer matches are in a private channel, and finding that out takes all of the first page's time.
  team.chat.roundTripMs = 200;
  await page.goto(`${team.url}/console/tasks?q=pods`, { waitUntil: "commit" });
  await page.getByRole("link", { name: "count the pods" }).waitFor();
  expect(page.url()).toContain("before=");
});

test("the demo has real tasks and faults, and its pages fit a phone and a tablet, in light and dark", async ({
  page,
  onTestFinished,
}) => {
  const demo = spawn(process.execPath, ["--import", "tsx", "scripts/demo-console.ts"], {
    env: { PATH: process.env.PATH },
  });
  const exited = once(demo, "exit");
  onTestFinished(() => demo.kill() && exited);
  const printed = [];
  for (const pipe of [demo.stdout, demo.stderr]) pipe.on("data", (data) => printed.push(data));
  await page.goto(await until("the link", () => /http\S+/.exec(printed.join(""))?.[0], 90_000));
  await press(page, "Sign in");
  await expect.poll(async () => (await page.reload()) && shown(page), { timeout: 30_000 }).toMatch(/billing/);
  await visit(page, "Waiting");
  expect(await shown(page)).toMatch(/local\/deploy/);
  await visit(page, "Usage");
  expect(await row(page, "#analytics").first().innerText()).toContain("Used up");
  expect(await shown(page)).toContain("since the bot was first used");
  for (const [title, part] of [
    ["Explain the dip", "Failed"],
    ["Compare checkout's latency", "Measure the latency of checkout in Asia"],
    ["What does the handbook say", "refunds.md"],
    ["Deploy search 4.18", "Approved by Release manager"],
    ["Tell me when the preview", "build_status"],
  ]) {
    await visit(page, "Tasks");
    await open(page, title);
    expect(await page.getByRole("main").textContent()).toContain(part);
  }

  const backgrounds = new Set();
  for (const [width, colorScheme] of [
    [360, "dark"],
    [880, "light"],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    for (const name of [...MENU, "a task"]) {
      if (name === "a task") await visit(page, "Tasks").then(() => follow(page, page.locator("a.title").last()));
      else await visit(page, name);
      expect([name, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([name, width]);
    }
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  expect(backgrounds.size).toBe(2);
});
