// The recipes of the manual, each with the settings that its page shows.
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { parse } from "jsonc-parser";
import { expect, onTestFinished } from "vitest";
import { threadling } from "../cli/harness.ts";
import { json, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";
import { alert, deliver, home, makeDue, SECRET, shownIn, write } from "./harness.ts";

/** The first block in that language under a heading of a guide. */
function blockUnder(guide, heading, language) {
  const section = readFileSync(`docs/guides/${guide}.md`, "utf8").split(`# ${heading}\n`)[1];
  return new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "s").exec(section)[1];
}

/** Its settings, with the team's ids in place of the made-up ones. */
function recipe(team, guide, heading) {
  const text = blockUnder(guide, heading, "jsonc")
    .replace(/slack:C\w+/, home(team))
    .replace(/C012\w+/, team.chat.channels[0])
    .replace("U0ALERTBOT", team.people.otherBot)
    .replace(/U0123456789|S0ONCALL00/, team.people.admin);
  return parse(text);
}

/** A model that makes one call, and then repeats its result. */
const callsOnce =
  (name, args) =>
  ({ results }) =>
    results.length ? says(`Result: ${results[0]}`) : uses([name, args]);

onBothPlatforms((test) => {
  test("a daily digest", async ({ team }) => {
    team.model.script = ({ text, results }) => {
      if (text.includes("who has it?")) return says(text.includes("One incident") ? "The on-call team." : "Has what?");
      return results.length ? says("One incident is open.") : uses(["ops__lookup", { key: "incidents" }]);
    };
    const { schedules } = recipe(team, "automation", "Post a daily digest");
    await team.start({ schedules });
    await makeDue(team);
    const thread = await team.threadWith("One incident is open.");
    expect(team.model.requests[0].text).toContain(schedules[0].prompt);
    thread.mention("who has it?", { as: team.people.colleague });
    await thread.shows("The on-call team.");
  });

  test("alert triage with an approved fix", async ({ team }) => {
    const steps = [uses(["ops__lookup", { key: "db1" }]), uses(["ops__change", { target: "db1" }]), says("Fixed.")];
    team.model.script = ({ text, results }) =>
      text.includes('"resolved"') ? says("All clear.") : steps[results.length];
    team.env.ALERT_SECRET = SECRET;
    await team.start(recipe(team, "automation", "Triage alerts from a webhook"));
    await deliver(team, alert("f1"));
    const thread = await team.threadWith("ops/change");
    await thread.press("Approve");
    await team.note(team.people.member, /not one of this tool's approvers/);
    await deliver(team, alert("f1", "resolved"));
    expect(team.calls("change")).toEqual([]);

    await thread.press("Approve", team.people.admin);
    await thread.shows(/Fixed.*All clear/s);
    expect(team.calls("change")).toHaveLength(1);
    expect(new Set(shownIn(team, "").map((message) => message.thread)).size).toBe(1);
  });

  test("a playbook saved by one person, and run by another and by a schedule", async ({ team }) => {
    const draft = { name: "release-check", description: "Checks a version", body: "Look up the version's build." };
    team.model.script = ({ text, results }) => {
      if (text.includes("save what")) return results.length ? says("Saved.") : uses(["playbook_save", draft]);
      const version = /release-check for (\S+\w)/.exec(text)?.[1];
      if (!version) return says("2.3 is fine.");
      if (!results.length) return uses(["playbook_read", { name: "release-check", arguments: { version } }]);
      const [, key] = /build\.\s+ARGUMENTS: \{"version":"(.*)"/.exec(results[0]);
      return results.length === 1 ? uses(["ops__lookup", { key }]) : says(`${key} is ready.`);
    };
    await team.start();
    const thread = team.mention("check 2.3");
    await thread.shows("2.3 is fine.");
    thread.reply("save what we just did as release-check");
    await thread.press("Approve");
    expect(thread.text).toContain(draft.body);
    await thread.shows("Saved.");

    await team.mention("run release-check for 2.4", { as: team.people.colleague }).shows("2.4 is ready.");
    await team.start(recipe(team, "teach", "Save a procedure as a playbook"));
    await makeDue(team);
    await team.threadWith("main is ready.");
  });

  test("a watch on an alert channel", async ({ team }) => {
    team.model.script = () => says("The disk is full.");
    await team.start(recipe(team, "automation", "Look into each alert in a channel"));
    await team.post("[FIRING] db1", { as: team.people.otherBot }).shows("The disk is full.");
  });

  test("a summary of each pull request that is no draft", async ({ team }) => {
    team.model.script = () => says("It mends refunds.");
    team.env.GITHUB_WEBHOOK_SECRET = SECRET;
    await team.start(recipe(team, "automation", "Summarise new pull requests"));
    function open(draft) {
      const body = JSON.stringify({ action: "opened", pull_request: { number: 7, draft } });
      const headers = { "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}` };
      return fetch(`${team.url}/hooks/github`, { method: "POST", headers, body });
    }
    expect([(await open(true)).status, (await open(false)).status]).toEqual([200, 202]);
    await team.threadWith("It mends refunds.");
  });

  test("a REST API, added from its document and then given rules", async ({ team }) => {
    const calls = [];
    const crm = await listen(({ method, url, headers }, response) => {
      calls.push([method, url, headers.authorization]);
      json(response, 200, { plan: "team" });
    });
    onTestFinished(crm.close);
    const local = (text) => text.replace("https://crm.example.com", crm.origin);
    write(team.dir, { "crm.yaml": local(blockUnder("rest-api", "Connect an internal REST API", "yaml")) });
    const folder = { cwd: team.dir, env: await team.configure(), input: "the-crm-key" };
    const { stdout } = await threadling(["add", "./crm.yaml", "--name", "crm", "--key-stdin"], folder);
    expect(stdout).toContain(blockUnder("rest-api", "Connect an internal REST API", "text"));

    const settings = JSON.parse(local(JSON.stringify(recipe(team, "rest-api", "Offer only some operations"))));
    const added = JSON.parse(readFileSync(`${team.dir}/agent.json`, "utf8")).servers.at(-1);
    expect(settings.servers.at(-1)).toMatchObject(added);
    await team.start(settings);
    team.model.script = callsOnce("crm__getCustomer", { id: "4711" });
    await team.mention("which plan is customer 4711 on?").shows(/Result: .*team/s);
    team.model.script = callsOnce("crm__changePlan", { id: "4711", body: { plan: "free" } });
    await team.mention("move 4711 to the free plan").press("Approve");
    await team.note(team.people.member, /not one of this tool's approvers/);
    expect(calls).toEqual([["GET", "/api/customers/4711", "Bearer the-crm-key"]]);
  });

  test("a skill", async ({ team }) => {
    const skill = blockUnder("teach", "Share a playbook with every channel", "markdown");
    write(team.dir, { "skills/release-check/SKILL.md": skill });
    team.model.script = callsOnce("playbook_read", { name: "release-check" });
    await team.start();
    await team.mention("is 2.4 ready?").shows("Look up the build of the given version.");
  });

  test("deploys to staging run, and others need an approver who did not ask", async ({ team }) => {
    const { tools } = recipe(team, "deploys", "Approve deploys");
    await team.start({ tools: tools.map((rule) => ({ ...rule, match: rule.match.replace("deploy", "change") })) });
    team.model.script = callsOnce("ops__change", { target: "staging" });
    await team.mention("deploy to staging").shows("changed staging");

    team.model.script = callsOnce("ops__change", { target: "live" });
    const thread = team.mention("deploy to production");
    await thread.press("Approve");
    await team.note(team.people.member, /needs a second person/);
    expect(team.calls("change")).toHaveLength(1);
    await thread.press("Approve", team.people.admin);
    await thread.shows("changed live");
  });

  test("a handbook with a folder for one channel", async ({ team }) => {
    write(team.dir, { "handbook/leave.md": "Leave is 28 days.", "handbook/hr/pay.md": "Unused leave pays 310 a day." });
    team.model.script = callsOnce("knowledge__search", { query: "leave" });
    await team.start(recipe(team, "handbook", "Restrict some documents to one channel"));
    await team.mention("what about leave?").shows("pays 310");
    const elsewhere = team.mention("what about leave?", { channel: team.chat.channels[1] });
    await elsewhere.shows("28 days");
    expect(elsewhere.text).not.toContain("pays 310");
  });

  test("an allowed call asks once the thread has read something private", async ({ team }) => {
    const { tools } = recipe(team, "safety", "Keep private data from leaving");
    const [lookup, change] = [uses(["ops__lookup", { key: "customer" }]), uses(["ops__change", { target: "mail" }])];
    await team.start({ tools: tools.map((rule, index) => ({ ...rule, match: ["ops/lookup", "ops/change"][index] })) });
    team.model.script = ({ results }) => [change, lookup, change][results.length];
    await team.mention("mail, look up, and mail again").withButton("Approve");
    expect([team.calls("lookup").length, team.calls("change").length]).toEqual([1, 1]);
  });
});
