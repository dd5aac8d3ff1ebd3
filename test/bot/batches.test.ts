import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const CITIES = ["rome", "oslo", "lima"];
const everywhere = ({ results }) =>
  results.length ? says("Handled.") : uses(...CITIES.map((target) => ["ops__change", { target }]));
const changed = (team) => team.calls("change").map(({ args }) => args.target);
const decisions = (team) =>
  inStore(team, (db) => db.selectFrom("history").select("data").where("kind", "=", "decision").execute());

onBothPlatforms((test) => {
  test.for([
    ["Approve all", CITIES],
    ["Deny", []],
  ])("%s settles every call on the card, with a decision for each", async ([label, ran], { team }) => {
    team.model.script = everywhere;
    await team.start();
    const thread = team.mention("ship");
    const card = await thread.withButton("Approve all");
    for (const city of CITIES) expect(card.text).toContain(city);
    await thread.press(label);
    await thread.shows("Handled.");
    expect([changed(team), (await decisions(team)).length]).toEqual([ran, 3]);
  });

  test("One by one gives each call its card, through a restart", async ({ team }) => {
    team.model.script = everywhere;
    await team.start();
    const thread = team.mention("ship");
    await thread.press("One by one");
    await thread.press("Approve");
    await until("the second card", () => thread.messages.at(-1).text.includes("oslo") && changed(team).length);
    await team.start();
    expect(thread.buttons).not.toContain("Approve all");
    await thread.press("Deny");
    await thread.shows("Handled.");
    expect(changed(team)).toEqual(["rome"]);
  });

  test("a call with other approvers is not on the card, and a locked rule takes no grant", async ({ team }) => {
    const { colleague } = team.people;
    team.model.script = everywhere;
    const lima = { match: "ops/change", when: { target: "lima" }, policy: "ask", locked: true };
    await team.start({ tools: [{ ...lima, when: { target: "oslo" }, approvers: [colleague] }, lima] });
    const thread = team.mention("ship");
    expect((await thread.withButton("Approve all")).text).not.toContain("oslo");
    expect(thread.buttons).not.toContain("Allow in this thread");
    await thread.press("Approve all");
    await thread.press("Approve");
    await team.note(team.people.member, /not one of this tool's approvers/);
    await thread.press("Approve", colleague);
    await thread.shows("Handled.");
    expect(changed(team)).toEqual(CITIES);
  });

  test("an approval from before a private result does not cover an outward call", async ({ team }) => {
    team.model.script = everywhere;
    const rule = (target, marks) => ({ match: "ops/change", when: { target }, policy: "ask", ...marks });
    await team.start({ tools: [rule("rome", { private: true }), rule("oslo", { outward: false })] });
    const thread = team.mention("ship");
    await thread.press("Approve all");
    expect((await thread.withButton("Approve")).text).toContain("private result");
    expect(changed(team)).toEqual(["rome", "oslo"]);
    await thread.press("Approve");
    await thread.shows("Handled.");
    expect(changed(team)).toEqual(CITIES);
  });

  test("whoever wrote a watched message is no second person for its task", async ({ team }) => {
    const { member, colleague } = team.people;
    team.model.script = everywhere;
    await team.start({
      watches: [{ name: "alerts", channel: `${team.chat.name}:${team.chat.channels[0]}`, prompt: "Fix it." }],
      tools: [{ match: "ops/change", policy: "ask", selfApprove: false }],
    });
    const thread = team.post("firing: restart everything");
    await thread.press("Approve all");
    await team.note(member, /second person/);
    await thread.press("Approve all", colleague);
    await thread.shows("Handled.");
  });

  test("after a private result an outward call asks, whatever allowed it, until reset", async ({ team }) => {
    team.model.script = ({ body }) => {
      const { role, content } = body.messages.at(-1);
      if (role === "tool") return says(`Done ${team.model.requests.length}.`);
      return uses(content.includes("salary") ? ["ops__lookup", { key: "k" }] : ["ops__change", { target: "out" }]);
    };
    const tools = [
      { match: "ops/lookup", policy: "allow", private: true },
      { match: "ops/change", policy: "ask", outward: true },
    ];
    await team.start({ tools });
    const thread = team.mention("send");
    await thread.press("Allow in this thread");
    await thread.shows("Done 2.");
    thread.reply("salary");
    await thread.shows("Done 4.");
    await team.start({ tools: tools.map((rule) => ({ ...rule, policy: "allow" })) });
    thread.reply("send");
    expect((await thread.withButton("Approve")).text).toContain("private result");
    expect(thread.buttons).toEqual(["Approve", "Deny"]);
    thread.reply("reset");
    await thread.shows("afresh");
    thread.reply("send");
    await thread.shows("Done 7.");
    expect(changed(team)).toHaveLength(2);
  });
});
