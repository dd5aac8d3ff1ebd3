// The recipes of the manual, each with the settings that its page shows.
import { readFileSync } from "node:fs";
import { parse } from "jsonc-parser";
import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";
import { alert, deliver, home, makeDue, SECRET, shownIn } from "./harness.ts";

function recipe(team, heading, page = "docs/automation.md") {
  const section = readFileSync(page, "utf8").split(`### ${heading}\n`)[1];
  const [, block] = /```jsonc\n(.*?)```/s.exec(section);
  return parse(block.replace(/slack:C\w+/, home(team)).replace(/U0\w+/, team.people.admin));
}

onBothPlatforms((test) => {
  test("a daily digest", async ({ team }) => {
    team.model.script = ({ text, results }) => {
      if (text.includes("who has it?")) return says(text.includes("One incident") ? "The on-call team." : "Has what?");
      return results.length ? says("One incident is open.") : uses(["ops__lookup", { key: "incidents" }]);
    };
    const { schedules } = recipe(team, "A daily digest");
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
    await team.start(recipe(team, "Alert triage with an approved fix"));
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
    await team.start(recipe(team, "A playbook saved by one person and run by another", "docs/playbooks.md"));
    await makeDue(team);
    await team.threadWith("main is ready.");
  });
});
