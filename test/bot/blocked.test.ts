import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { nextMillisecond, until } from "../support/until.ts";

/** A role or user group whose only member is the colleague. */
function muted({ chat, people: { colleague } }) {
  if (chat.name === "discord") chat.members.set(colleague, [chat.roles.admins]);
  else chat.workspace.groups.set("S0MUTED01", [colleague]);
  return chat.roles?.admins ?? "S0MUTED01";
}

const history = (team) => inStore(team, (db) => db.selectFrom("history").select("data").execute()).then(JSON.stringify);
const told = (team) => JSON.stringify(team.model.requests.map(({ text, results }) => [text, results]));

onBothPlatforms((test) => {
  for (const by of ["id", "group"]) {
    test(`someone blocked by ${by} is not heard, even as an admin whom a watch names`, async ({ team }) => {
      const { colleague: as, otherBot } = team.people;
      const channel = `${team.chat.name}:${team.chat.channels[0]}`;
      team.model.script = () => says("Hello.");
      await team.start({
        access: { blocked: [by === "id" ? as : muted(team), otherBot], admins: [as] },
        watches: [{ name: "all", channel, from: [as, otherBot], prompt: "Answer." }],
        servers: [{ builtin: "chat" }],
      });
      team.mention("tinplate mention", { as });
      team.dm("tinplate dm", { as });
      team.post("tinplate alert", { as: otherBot });
      const thread = team.post("tinplate opener", { as, files: [{ name: "a.txt", data: "tinplate file" }] });
      thread.reply("a fair remark");
      await nextMillisecond();
      thread.mention("what is this?");
      await thread.shows("Hello.");
      thread.reply("tinplate follow-up", { as });
      team.post("another fair remark");

      const calls = [
        ["chat__read", {}],
        ["chat__search", { from: as }],
      ];
      team.model.script = ({ results }) => (results.length ? says("Read.") : uses(...calls));
      await team.mention("catch me up").shows("Read.");
      thread.mention("and now?");
      await thread.shows("Read.");
      await atRest(team);
      expect(team.model.requests).toHaveLength(5);
      expect(team.model.requests[0].text).toContain("a fair remark");
      expect(team.model.requests.at(-1).results).toEqual([
        expect.stringContaining("another fair remark"),
        expect.stringMatching(/^0 messages/),
      ]);
      expect(told(team) + (await history(team))).not.toContain("tinplate");
      expect(team.chat.privateNotes).toEqual([]);
    });
  }

  test("after a reload blocks someone, they cannot approve, nor bring new words by an edit", async ({ team }) => {
    const { colleague: as } = team.people;
    team.model.script = () => says("Hello.");
    await team.start();
    const thread = team.mention("first words", { as });
    await thread.shows("Hello.");
    team.model.script = () => uses(["ops__change", { target: "staging" }]);
    const card = team.mention("deploy", { as });
    await card.withButton("Approve");
    await team.reload({ access: { blocked: [as] } });
    await card.press("Approve", as);
    await team.note(as, /cannot use me/);
    team.chat.edit(thread.first, "tinplate", { mention: true });
    await until("the old words to go", async () => !(await history(team)).includes("first words"));
    await atRest(team);
    expect(await history(team)).not.toContain("tinplate");
    expect(team.calls("change")).toEqual([]);
  });
});

teamTest("discord")("a reply to a blocked person brings neither their text nor their file", async ({ team }) => {
  team.model.script = () => says("Hello.");
  await team.start({ access: { blocked: [muted(team)] } });
  const spam = team.post("tinplate", { as: team.people.colleague, files: [{ name: "a.txt", data: "tinplate" }] });
  const raw = { type: 19, referenced_message: team.chat.raw(spam.first) };
  await team.mention("is this right?", { raw }).shows("Hello.");
  expect(told(team)).not.toContain("tinplate");
});
