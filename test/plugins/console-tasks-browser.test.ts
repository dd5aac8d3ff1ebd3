// The console's Tasks, Task and Waiting pages, in a real browser.
import { expect } from "vitest";
import { fails, says, uses } from "../support/model.ts";
import { atRest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import {
  button,
  enter,
  inBrowserOnBothStores,
  notice,
  open,
  press,
  pressTwice,
  row,
  shown,
  visit,
} from "./browser-harness.ts";
import { finished } from "./console-harness.ts";

const DATED = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC$/;
const cells = (page, label) => page.locator(`[data-label="${label}"]`).allInnerTexts();
/** Opens Tasks until it has such a row. */
const listed = (page, text) => until(text, () => visit(page, "Tasks").then(() => row(page, text).count()));

inBrowserOnBothStores((test) => {
  test("Stop stops the task that was shown, once, however often it is pressed", async ({ team, page }) => {
    await enter(page, team);
    const thread = team.mention('a slow read [ops__wait {"ms":600000}]');
    await until("the call", () => team.calls("wait").length);
    await listed(page, "a slow read");
    await open(page, "a slow read");
    const old = await page.context().newPage();
    await old.goto(page.url());
    await pressTwice(page, "Stop");
    expect(await notice(page)).toMatch(/“a slow read.*” (was|is being) stopped, and its thread is told/);
    await thread.shows("Stopped by an operator");
    await atRest(team);
    await page.reload();
    expect(await page.locator(".badge").allInnerTexts()).toEqual(["Stopped", "Stopped"]);
    expect((await shown(page)) + thread.text).not.toMatch(/not run/i);

    team.model.script = () => uses(["ops__change", { target: "prod" }]);
    thread.mention("now change it");
    await thread.withButton("Approve");
    await press(old, "Stop");
    expect(await notice(old)).toContain("was stopped already");
    await atRest(team);
    expect([thread.buttons.includes("Approve"), thread.text.split("Stopped by").length]).toEqual([true, 2]);
  });

  test("a long task that failed gives its cause first, has no Stop, and is found after Retry", async ({
    team,
    page,
  }) => {
    await enter(page, team, { limits: { maxSteps: 60 } });
    team.model.script = ({ results }) =>
      results.length < 51 ? uses(["ops__lookup", { key: `k${results.length}` }]) : fails(401, "Incorrect API key");
    const thread = team.mention("a long one");
    await thread.withButton("Retry");
    await visit(page, "Tasks");
    await open(page, "a long one");
    const cause = page.locator("main > .heading + *");
    expect(await cause.innerText()).toMatch(/^Failed:.*Incorrect API key/s);
    expect(await button(page, "Stop").count()).toBe(0);
    expect(await page.locator(".timeline time").first().innerText()).toMatch(DATED);
    await page.goto(`${page.url()}&skip=500`);
    expect(await page.locator(".timeline h3").allInnerTexts()).toEqual(["Step 51", "Failed"]);

    team.model.script = () => says("All done.");
    await thread.press("Retry");
    await finished(team, thread);
    await visit(page, "Tasks");
    await page.getByLabel("Outcome").selectOption("Failed");
    await press(page, "Search");
    await open(page, "Failed, then retried");
    await open(page, "a long one");
    expect(await cause.innerText()).toMatch(/^Failed earlier:/);
  });

  test("forms, paused calls, polls and sub-tasks say what they wait for", async ({ team, page }) => {
    const { member, colleague } = team.people;
    await enter(page, team);
    const follows = team.model.script;
    team.model.script = (request) => {
      if (request.text.includes("one part of a larger task"))
        return request.text.includes("Ship the API") ? uses(["ops__change", { target: "api" }]) : says("Counted.");
      if (!request.text.includes("release day")) return follows(request);
      return uses(["delegate", { task: "Count the pods" }], ["delegate", { task: "Ship the API" }]);
    };
    await team.mention('region [ask_question {"question":"Which region?","options":["A","B"]}]').withButton("A");
    const schema = '{"type":"object","properties":{"sure":{"type":"boolean"}}}';
    const form = team.mention(`sizing [ops__ask {"schema":${schema}}]`);
    await form.withButton("Decline");
    await team.mention('nap [wait {"seconds":7200}]').withButton("Stop");
    const asked = {
      question: "Pizza or soup?",
      people: [member, colleague],
      options: ["Pizza", "Soup"],
      seconds: 90_000,
    };
    const poll = team.mention(`lunch [ask_people ${JSON.stringify(asked)}]`);
    await poll.press("Soup", colleague);
    await poll.shows("1 of 2");
    await team.mention("release day").withButton("Approve");
    await listed(page, /Count the pods.*Answered/);

    const [parent, ...below] = await cells(page, "Task");
    expect([parent.split("\n")[0], ...below.slice(0, 2).sort()]).toEqual([
      "release day",
      "Count the pods\nSub-task",
      "Ship the API\nSub-task",
    ]);
    expect(await row(page, "Ship the API").innerText()).toContain("Needs approval");
    expect((await cells(page, "Outcome")).slice(3)).toEqual(["Paused", "Paused", "Needs a form", "Asked a question"]);
    await open(page, "release day");
    expect(await row(page, "ops/change").innerText()).toMatch(/Ship the API.*Approval/s);
    await visit(page, "Waiting");
    expect(await cells(page, "Waits for")).toEqual([
      "Form",
      "Approval",
      "Paused call",
      "Poll",
      "Paused call",
      "Question",
    ]);
    expect(await row(page, "nap").innerText()).toMatch(
      /Waiting for 2 hours · until \d{4}-\d\d-\d\d .*Nobody is asked/s,
    );
    expect(await row(page, "lunch").innerText()).toMatch(/Pizza or soup\? · 1 of 2 answered · until/);
    expect((await cells(page, "Who can settle it")).slice(3)).toEqual([
      "member",
      "Nobody is asked",
      "Anyone in the thread",
    ]);

    await page.goto(`${team.url}/console/tasks?outcome=running`);
    expect(await shown(page)).toContain("No tasks match");
    await form.press("Decline");
    await form.shows("All done.");
    await page.goto(`${team.url}/console/waiting?skip=30`);
    expect(await cells(page, "Waits for")).toHaveLength(5);
  });

  test("a lost answer says so, and so does a channel that cannot be looked up", async ({ team, page }) => {
    const [channel] = team.chat.channels;
    await enter(page, team);
    team.chat.callFault = (method) => (method === "chat.postMessage" ? "is_archived" : undefined);
    team.mention("walnut");
    await listed(page, "Answer not delivered");
    expect(await cells(page, "Outcome")).toEqual(["Answer not delivered"]);
    await open(page, "walnut");
    expect(await page.locator(".problem").innerText()).toContain("is_archived");

    // A new process has no channel in its cache.
    team.chat.callFault = (method) =>
      /^(conversations\.info|users\.conversations)$/.test(method) ? "channel_not_found" : undefined;
    await enter(page, team);
    for (const path of ["tasks?q=walnut", "tasks"]) {
      await page.goto(`${team.url}/console/${path}`);
      expect(await shown(page)).toContain(`1 channel could not be looked up (slack:${channel})`);
    }
    await open(page, "Hidden, since its channel could not be looked up");
    expect(await shown(page)).not.toMatch(/walnut|a private channel/);
  });
});
