import { expect, test } from "vitest";
import { saveInstructions } from "../../src/plugins/instructions/store.ts";
import { instructionsSet } from "../../src/plugins/instructions/tool.ts";
import { watchTools } from "../../src/plugins/watches/tools.ts";
import { erasePerson } from "../../src/store/erase/person.ts";
import { findTraces } from "../../src/store/erase/traces.ts";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { runTool } from "../support/run-tool.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { call, hostOn, openingPrompt, willCall } from "./harness.ts";

const TEXT = "Sign each answer with the grey heron of Wexford.";
const set = (team, text = TEXT, options?) => call(team, "instructions_set", { text }, { approve: true, ...options });

onBothPlatforms((test, platform) => {
  test("they reach every task of their channel, in older threads too, until they are paused", async ({ team }) => {
    const { member, colleague } = team.people;
    await team.start();
    team.model.script = () => says("Earlier.");
    const earlier = team.mention("hello");
    await earlier.shows("Earlier.");
    await team.mention("instructions").shows("No instructions");
    await set(team);
    expect(await openingPrompt(team, { as: colleague })).toContain(TEXT);
    expect(await openingPrompt(team, { channel: team.chat.channels[1] })).not.toContain("heron");
    earlier.mention("again");
    await earlier.shows("Hello.");
    expect(team.model.requests.at(-1).text).toContain(TEXT);

    const list = team.mention("instructions");
    await list.press("Pause 1", colleague);
    await team.note(colleague, /Paused this channel/);
    expect(list.text).toMatch(/Set by member.*heron/s);
    expect(await openingPrompt(team)).not.toContain("heron");

    await set(team, "Be brief.");
    await list.press("Delete 1", member);
    await team.note(member, /replaced or deleted/);
    expect(await openingPrompt(team)).toContain("Be brief.");
    await set(team, "");
    expect(await openingPrompt(team)).not.toContain("Be brief.");
  });

  test("where admins are listed, only an admin approves, pauses or deletes them", async ({ team }) => {
    const { member, admin } = team.people;
    await team.start({ access: { admins: [admin] }, tools: [{ match: "*", policy: "allow" }] });
    expect(await call(team, "instructions_set", { text: TEXT }, { via: "dm" })).toMatch(/nobody here may approve/);
    willCall(team, "instructions_set", { text: TEXT });
    const thread = team.mention("please");
    await thread.press("Approve", member);
    await team.note(member, /Only an admin can approve/);
    expect(thread.text).toContain("in every task in this channel, whoever asks");
    await thread.press("Approve", admin);
    await thread.shows("Over to you.");

    const list = team.mention("instructions");
    await list.press("Delete 1", member);
    await team.note(member, /Only an admin can do that/);
    expect(await openingPrompt(team)).toContain(TEXT);
    await list.press("Delete 1", admin);
    await team.note(admin, /Deleted/);
    expect(await openingPrompt(team)).not.toContain(TEXT);
  });

  test("the longest text is shown whole", async ({ team }) => {
    await team.start();
    await set(team, `${"Be brief. ".repeat(399)}The end.`);
    const list = team.mention("instructions");
    await list.withButton("Pause 1");
    expect(list.text).toContain("The end.");
  });

  test("erasing their author removes them, also from an answer that repeated them", async ({ team }) => {
    const { member, colleague } = team.people;
    await team.start();
    await set(team);
    team.model.script = () => says(`I was told: ${TEXT}`);
    await team.mention("what were you told?", { as: colleague }).shows("I was told");
    await atRest(team);
    await team.stop();
    await inStore(team, async (db) => {
      await erasePerson(db, team.env.DATA_DIR, await findTraces(db, platform, member));
      expect(await hostOn(db).collection("instructions").list()).toEqual([]);
      const history = JSON.stringify(await db.selectFrom("history").select("data").execute());
      expect(history).toContain("what were you told?");
      expect(history).toMatch(/I was told: (?![^"]*heron)/);
    });
  });
});

const onSlack = teamTest("slack");

onSlack("a DM's instructions stay there, and overlong ones are refused", async ({ team }) => {
  await team.start();
  expect(await call(team, "instructions_set", { text: "x".repeat(4001) })).toMatch(/over 4000/);
  expect(await call(team, "instructions_set", { text: "" })).toMatch(/no instructions to delete/);
  await set(team, TEXT, { via: "dm" });
  expect(await openingPrompt(team)).not.toContain("heron");
  await team.dm("hello").shows("Hello.");
  expect(team.model.requests.at(-1).text).toContain(TEXT);
});

onSlack("they are their author's words: a grant lasts, and a personal note stays out", async ({ team }) => {
  const { colleague } = team.people;
  await team.start();
  await call(team, "remember", { note: "lives in Tokyo", scope: "person" });
  await set(team, TEXT, { as: colleague });
  expect(await openingPrompt(team)).not.toContain("Tokyo");

  team.model.script = ({ results }) =>
    results.length < 3 ? uses(["ops__change", { target: `t${results.length}` }]) : says("Changed all.");
  const thread = team.mention("change three");
  await thread.press("Allow in this thread");
  await thread.shows("Changed all.");
  expect(team.calls("change")).toHaveLength(3);
});

onSlack("instructions that were written after a private result make outward calls ask", async ({ team }) => {
  const tools = [
    { match: "ops/lookup", policy: "allow", private: true },
    { match: "ops/change", policy: "allow", outward: true },
  ];
  await team.start({ tools });
  const steps = [uses(["ops__lookup", { key: "a" }]), uses(["instructions_set", { text: TEXT }]), says("Set.")];
  team.model.script = ({ results }) => steps[results.length];
  const thread = team.mention("look it up, and keep it");
  await thread.press("Approve");
  await thread.shows("Set.");
  team.model.script = () => uses(["ops__change", { target: "a" }]);
  await team.mention("send it").withButton("Approve");
  expect(team.calls("change")).toEqual([]);
});

onSlack("what another replica has stored holds from the next task", async ({ team, skip, onTestFinished }) => {
  needPostgres({ skip });
  const database = await freshDatabase();
  onTestFinished(database.drop);
  team.env.DATABASE_URL = database.url;
  await team.start();
  expect(await openingPrompt(team)).not.toContain("heron");
  const author = { id: team.people.member, name: "member" };
  const place = { platform: "slack", channel: team.chat.channels[0] };
  await inStore(team, (db) => saveInstructions(hostOn(db), place, { text: TEXT, author, sources: [] }));
  expect(await openingPrompt(team)).toContain(TEXT);
  await team.stop();
});

test("neither instructions nor a watch can be made from a private thread, whose text would reach its channel", async () => {
  const place = { platform: "discord", channel: "1", thread: "2", private: true };
  const context = { place, person: { id: "3", standing: "member" }, signal: new AbortController().signal };
  const results = [
    await runTool(instructionsSet({}), { text: TEXT }, context),
    await runTool(watchTools({})[0], { prompt: TEXT }, context),
  ];
  expect(results).toEqual(Array(2).fill({ outcome: "failed", text: expect.stringContaining("private") }));
});
