// The Automation page, in a real browser.
import { expect } from "vitest";
import { fails, says } from "../support/model.ts";
import { atRest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import {
  button,
  enter,
  follow,
  inBrowserOnBothStores,
  notice,
  press,
  pressTwice,
  row,
  shown,
  visit,
} from "./browser-harness.ts";
import { finished } from "./console-harness.ts";
import { deliver, home, RARELY, SECRET, storedSchedules } from "./harness.ts";

async function make(team, name, args, options?) {
  const thread = team.mention(`[${name} ${JSON.stringify(args)}]`, options);
  await thread.press("Approve");
  await finished(team, thread);
}

inBrowserOnBothStores((test) => {
  test("Run now runs a schedule, and Pause and Resume hold for each kind", async ({ team, page }) => {
    const channel = home(team);
    await enter(page, team, {
      schedules: [{ name: "digest", cron: RARELY, channel, prompt: "Sum up the night." }],
      watches: [{ name: "pager", channel, contains: ["firing"], prompt: "Look." }],
      webhooks: [{ name: "alerts", secret: SECRET, channel, prompt: "Look." }],
    });
    await visit(page, "Automation");
    expect(await row(page, "digest").innerText()).toMatch(/Never\s+in \d+/);
    await press(page, "Run now");
    await finished(team, await team.threadWith("All done."));

    const names = ["digest", "pager", "alerts"];
    for (const name of names) await press(page, "Pause", row(page, name));
    expect(await page.getByText("Paused", { exact: true }).count()).toBe(3);
    expect((await deliver(team, { n: 1 })).status).not.toBe(202);
    for (const name of names) await press(page, "Resume", row(page, name));
    expect(await page.getByText("Paused", { exact: true }).count()).toBe(0);
    expect((await deliver(team, { n: 2 })).status).toBe(202);
    await follow(page, row(page, "digest").getByRole("link"));
    expect(await shown(page)).toContain("Sum up the night.");
  });

  test("a notice names the schedule, and an older page changes and starts nothing again", async ({ team, page }) => {
    team.chat.describe(team.chat.channels[0], { name: "ops" });
    const schedules = [{ name: "digest", cron: "0 9 29 2 *", channel: home(team), prompt: "Sum up." }];
    await enter(page, team, { schedules });
    await visit(page, "Automation");
    expect(await shown(page)).toContain("At 09:00, on day 29 of the month, only in February (UTC)");
    const older = await page.context().newPage();
    await older.goto(page.url());

    await pressTwice(page, "Run now");
    expect(await notice(page)).toContain("Started the schedule “digest” in #ops.");
    await finished(team, await team.threadWith("All done."));
    await until("the firing to be stored", async () => (await storedSchedules(team))[0].last);
    await press(older, "Run now");
    expect(await notice(older)).toContain("Did not start the schedule “digest” in #ops. It has run since");
    await press(page, "Pause");
    await press(older, "Pause");
    expect(await notice(older)).toContain("Already paused: the schedule “digest”");
    await atRest(team);
    expect(team.model.requests).toHaveLength(1);
  });

  test("Run now says why nothing would run", async ({ team, page }) => {
    await enter(page, team);
    await make(team, "schedule_create", { prompt: "Count the stock", cron: RARELY });
    await team.reload({ access: { blocked: [team.people.member] } });
    await visit(page, "Automation");
    await press(page, "Run now");
    expect(await notice(page)).toMatch(/Did not start the schedule “Count the stock”.*member.*no longer has access/);
  });

  test("of two watches that fit one message, each shows its own outcome", async ({ team, page }) => {
    const watches = ["broken", "sound"].map((name) => ({ name, channel: home(team), prompt: `be ${name}` }));
    await enter(page, team, { watches });
    team.model.script = ({ text }) => (text.includes("be sound") ? says("All done.") : fails(400, "Bad request."));
    await finished(team, team.post("disk full", { as: team.people.otherBot }));
    await visit(page, "Automation");
    expect(await row(page, "broken").innerText()).toContain("Failed");
    expect(await row(page, "sound").innerText()).toContain("Answered");
  });

  test("an entry on a platform that is not configured is shown as off", async ({ team, page }) => {
    const entry = { channel: "discord:81384788765712384", prompt: "Look." };
    await enter(page, team, {
      schedules: [{ name: "digest", cron: RARELY, ...entry }],
      watches: [{ name: "pager", ...entry }],
      webhooks: [{ name: "alerts", secret: SECRET, ...entry }],
    });
    await visit(page, "Automation");
    for (const name of ["digest", "pager", "alerts"]) {
      expect(await row(page, name).innerText()).toMatch(/Off\s+discord is not configured/);
      expect(await row(page, name).getByRole("button").count()).toBe(0);
    }
  });

  test("on a phone, no tap near Delete deletes or reaches the page behind its question", async ({ team, page }) => {
    await enter(page, team);
    await make(team, "schedule_create", { prompt: "Count the stock", cron: RARELY });
    await page.setViewportSize({ width: 320, height: 900 });
    await visit(page, "Automation");
    const opener = await button(page, "Delete").boundingBox();
    await button(page, "Delete").click();
    const confirmation = await button(page, "Yes, delete").boundingBox();
    expect(confirmation.x + confirmation.width).toBeLessThan(opener.x);
    expect(await button(page, "Pause").evaluate((one) => getComputedStyle(one).pointerEvents)).toBe("none");
    await press(page, "Yes, delete");
    expect(await storedSchedules(team)).toEqual([]);
  });

  test("what was made in chat is listed with names, and can be paused and deleted", async ({ team, page }) => {
    const { colleague } = team.people;
    const closed = team.chat.channels[1];
    team.chat.describe(closed, { members: [team.people.member] });
    await enter(page, team);
    await make(team, "watch_create", { prompt: "Triage <b>it</b>", from: [colleague] });
    await make(team, "instructions_set", { text: "Sign with heron." });
    for (const _ of [1, 2]) {
      await make(team, "watch_create", { prompt: "Count tinplate", contains: ["tinplate"] }, { channel: closed });
    }
    await make(team, "instructions_set", { text: "Praise tinplate." }, { channel: closed });
    await visit(page, "Automation");
    expect(await row(page, "Triage <b>it</b>").innerText()).toContain("Each message from colleague · Made by member");
    expect(await page.content()).not.toMatch(new RegExp(`tinplate|${colleague}`));
    const buttons = page.getByRole("table").getByRole("button");
    const names = await buttons.evaluateAll((all) => all.map((one) => one.ariaLabel));
    expect([names.length, new Set(names).size]).toEqual([10, 10]);

    for (const text of ["Triage", "heron"]) {
      await press(page, "Pause", row(page, text));
      expect(await button(row(page, text), "Resume").count()).toBe(1);
      await button(row(page, text), "Delete").dblclick();
      expect(await page.getByRole("alertdialog").innerText()).toMatch(new RegExp(`^Delete the .*${text}`));
      await button(page, "Cancel").click();
      expect(await page.getByRole("alertdialog").count()).toBe(0);
      await button(row(page, text), "Delete").click();
      await pressTwice(page, "Yes, delete");
      expect(await notice(page)).toMatch(new RegExp(`Deleted the .*${text}`));
      expect(await row(page, text).count()).toBe(0);
    }
    expect(await buttons.count()).toBe(6);
  });
});
