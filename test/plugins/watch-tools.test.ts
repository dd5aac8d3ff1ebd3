// Watches that are made in chat.
import { expect } from "vitest";
import { listWatches, saveWatch } from "../../src/plugins/watches/store.ts";
import { erasePerson } from "../../src/store/erase/person.ts";
import { findTraces } from "../../src/store/erase/traces.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { signIn } from "./console-http.ts";
import { call, home, hostOn, shownIn, willCall } from "./harness.ts";

const TRIAGE = { prompt: "triage it", contains: ["firing"] };
const create = (team, args = TRIAGE, options?) => call(team, "watch_create", args, { approve: true, ...options });
const stored = (team) => inStore(team, (db) => listWatches({ ...hostOn(db), options: [] }));
const alert = (team, text = "[FIRING] Disk", options?) => team.post(text, { as: team.people.otherBot, ...options });
const runs = (team) => team.model.requests.filter(({ body }) => !body.messages[1].content.includes("please")).length;

/** Resolves once the bot has dealt with all that was said before. */
async function settle(team) {
  await team.mention("help", { channel: team.chat.channels[2], as: team.people.admin }).shows("watches");
  await atRest(team);
}

onBothPlatforms((test, platform) => {
  test("only an admin approves one, and it then fires for new messages of its channel", async ({ team }) => {
    const { member, admin } = team.people;
    await team.start({ access: { admins: [admin] }, tools: [{ match: "*", policy: "allow" }] });
    alert(team, "[FIRING] from before the watch");
    willCall(team, "watch_create", TRIAGE);
    const thread = team.mention("please");
    await thread.press("Approve", member);
    await team.note(member, /Only an admin/);
    expect(thread.text).toMatch(/for an admin to decide.*Each message that contains "firing" starts.*acts for member/s);
    expect([thread.buttons, await stored(team)]).toEqual([["Approve", "Deny"], []]);
    const waiting = await (await signIn(team)).text("/waiting");
    expect(/data-label="Who can settle it">(.*?)<\/td>/s.exec(waiting)[1]).toMatch(/^(?!.*member).*admin/s);
    expect(team.chat.notifications.map(({ to }) => to)).toEqual([admin]);
    await thread.press("Approve", admin);
    await thread.shows("Over to you.");

    await team.stop();
    const missed = alert(team, "[FIRING] Memory", { offline: true });
    await team.start();
    await missed.shows("Fired.");
    team.model.script = () => says("Still firing.");
    await alert(team).shows("Still firing.");
    alert(team, "[RESOLVED] Disk");
    alert(team, "[FIRING] Disk", { channel: team.chat.channels[1] });
    await settle(team);
    expect(runs(team)).toBe(2);
  });

  test("it gives a stranger no say, and pauses once its owner has lost access", async ({ team }) => {
    const { member, colleague, admin, otherBot } = team.people;
    await team.start({ access: { users: [member, admin] } });
    await create(team, { prompt: "triage it", from: [`<@${colleague}>`, otherBot] });
    team.post("not admitted", { as: colleague });
    team.post("not named", { as: member });
    await alert(team).shows("Fired.");

    await team.reload({ access: { users: [admin] } });
    for (const _ of [1, 2]) alert(team);
    await team.threadWith("no longer has access");
    await settle(team);
    expect([runs(team), shownIn(team, "I have paused the watch").length]).toEqual([1, 1]);
    await team.mention("watches", { as: admin }).shows("Paused because member");
  });

  test("its owner or an admin pauses, changes and deletes it", async ({ team }) => {
    const { member, colleague, admin } = team.people;
    await team.start();
    await create(team);
    const [{ id }] = JSON.parse(await call(team, "watch_list", {}));
    expect(await call(team, "watch_delete", { id }, { as: colleague })).toMatch(/Only the person who made/);
    const elsewhere = { channel: team.chat.channels[1] };
    expect(await call(team, "watch_change", { id, prompt: "x" }, elsewhere)).toMatch(/no watch with that id/);

    const list = team.mention("watches");
    await list.press("Pause 1", colleague);
    await team.note(colleague, /Only the person who made/);
    await list.press("Pause 1", member);
    await team.note(member, /Paused .*triage it/);
    await list.press("Pause 1", member);
    await team.note(member, /Already paused/);
    alert(team);
    await settle(team);
    expect(runs(team)).toBe(0);
    await team.mention("watches").press("Resume 1", member);
    await team.note(member, /Resumed/);

    await team.reload({ access: { admins: [admin] } });
    await call(team, "watch_change", { id, prompt: "explain it", contains: [] }, { approve: true, as: admin });
    expect(await stored(team)).toMatchObject([{ owner: admin, prompt: "explain it", contains: [] }]);
    await alert(team, "anything").shows("Fired.");
    expect(team.model.requests.at(-1).text).toContain("explain it");
    await call(team, "watch_delete", { id }, { approve: true, as: admin });
    await list.press("Delete 1", admin);
    await team.note(admin, /gone/);
  });

  test("erasing its owner deletes it", async ({ team }) => {
    await team.start();
    await create(team);
    await team.stop();
    expect(await stored(team)).toHaveLength(1);
    await inStore(team, async (db) =>
      erasePerson(db, team.env.DATA_DIR, await findTraces(db, platform, team.people.member)),
    );
    expect(await stored(team)).toEqual([]);
  });

  test("a watched channel that is gone shows on the console's overview", async ({ team }) => {
    const watches = [0, 1].map((n) => ({ name: `w${n}`, channel: home(team, n), prompt: "Look." }));
    team.chat.removeChannel(team.chat.channels[1]);
    await team.start({ watches });
    const browser = await signIn(team);
    const overview = await until("the fault", async () => {
      const page = await browser.text("");
      return page.includes("Its watches cannot fire") && page;
    });
    expect(overview.match(/Its watches cannot fire/g)).toHaveLength(1);
    expect(overview).toContain(team.chat.channels[1]);
  });
});

const onSlack = teamTest("slack");

onSlack("a watch that could not work, or is one too many, is refused before anyone is asked", async ({ team }) => {
  await team.start();
  expect(await call(team, "watch_create", TRIAGE, { via: "dm" })).toMatch(/is for a channel/);
  for (const from of ["Grafana", "S012ONCALL", team.chat.channels[0]]) {
    expect(await call(team, "watch_create", { ...TRIAGE, from: [from] })).toMatch(/takes ids/);
  }
  expect(await call(team, "watch_create", { prompt: " " })).toMatch(/missing/);
  await create(team, { prompt: "triage it", contains: "firing", from: [""] });
  const [watch] = await stored(team);
  expect(watch).toMatchObject({ contains: ["firing"], from: [] });
  await inStore(team, async (db) => {
    for (let n = 1; n < 20; n++) await saveWatch(hostOn(db), { ...watch, name: `w${n}`, version: 0 });
  });
  expect(await call(team, "watch_create", TRIAGE)).toMatch(/limit of 20 watches/);
});

onSlack("an approver of a rule must be an admin too, and an admin must be its approver", async ({ team }) => {
  const { member, colleague, admin } = team.people;
  const tools = [{ match: "builtin/*", policy: "ask", approvers: [colleague, admin] }];
  await team.start({ access: { admins: [admin, member] }, tools });
  willCall(team, "watch_create", TRIAGE);
  const thread = team.mention("please");
  await thread.press("Approve", colleague);
  await team.note(colleague, /Only an admin/);
  await thread.press("Approve", member);
  await team.note(member, /not one of this tool's approvers/);
  await thread.press("Approve", admin);
  await thread.shows("Over to you.");
});

onSlack("it does not share a card with a call that its asker may approve", async ({ team }) => {
  const { member, admin } = team.people;
  await team.start({ access: { admins: [admin] } });
  team.model.script = ({ results }) =>
    results.length ? says("Done.") : uses(["ops__change", { target: "a" }], ["watch_create", TRIAGE]);
  const thread = team.mention("both");
  await thread.press("Approve", member);
  await until("the first call", () => team.calls("change").length);
  await thread.shows("for an admin to decide");
  expect(await stored(team)).toEqual([]);
});
