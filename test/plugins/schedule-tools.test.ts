import { expect } from "vitest";
import { says } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { call, home, makeDue, RARELY, storedSchedules } from "./harness.ts";

const test = teamTest("slack");
const approve = true;
const list = async (team, options) => JSON.parse(await call(team, "schedule_list", {}, options));

async function create(team, timing = { cron: RARELY }) {
  await call(team, "schedule_create", { prompt: "sum up", ...timing }, { approve });
  return (await list(team)).find(({ owner }) => owner).id;
}

test("its owner moves a schedule, and deletes it, each with approval", async ({ team }) => {
  await team.start({ tools: [{ match: "*", policy: "allow" }] });
  const id = await create(team, { at: "2099-01-05T09:00" });
  await call(team, "schedule_change", { id, timezone: "Asia/Tokyo", cron: null }, { approve });
  expect(await list(team)).toMatchObject([{ id, prompt: "sum up", at: "2099-01-05T09:00:00", timezone: "Asia/Tokyo" }]);
  await call(team, "schedule_change", { id, cron: "0 10 29 2 *" }, { approve });
  expect((await list(team))[0].next).toMatch(/29 February \d{4} at 10:00/);
  expect(await call(team, "schedule_change", { id, cron: "* * * * *" })).toMatch(/at most every 5 minutes/);
  expect(await call(team, "schedule_change", { id })).toMatch(/Nothing would change/);
  await call(team, "schedule_delete", { id }, { approve });
  expect(await storedSchedules(team)).toEqual([]);
});

test("others cannot, and an admin's new words act for the admin", async ({ team }) => {
  const { colleague, admin } = team.people;
  const schedules = [{ name: "digest", cron: RARELY, channel: home(team), prompt: "digest" }];
  await team.start({ access: { admins: [admin] }, schedules });
  const id = await create(team);
  const elsewhere = { channel: team.chat.channels[1] };
  expect(await list(team, elsewhere)).toEqual([]);
  expect(await call(team, "schedule_delete", { id }, elsewhere)).toMatch(/no schedule with that id/);
  expect(await call(team, "schedule_delete", { id }, { as: colleague })).toMatch(/Only the person who made/);
  const digest = (await list(team)).find(({ name }) => name).id;
  expect(await call(team, "schedule_delete", { id: digest }, { as: admin })).toMatch(/set in agent.json/);
  await call(team, "schedule_change", { id, prompt: "read my mail" }, { approve, as: admin });
  expect((await storedSchedules(team)).find((row) => row.id === id).owner).toBe(admin);
});

test("a schedule keeps the agent that made it, and pauses when that is gone", async ({ team }) => {
  const agents = { support: { servers: [] } };
  await team.start({ agents, channels: { [team.chat.channels[0]]: { agent: "support" } } });
  await create(team);
  await team.start({ channels: {} });
  team.model.script = () => says("Fired.");
  await makeDue(team);
  await team.threadWith("Fired.");
  expect(team.model.requests.at(-1).tools).not.toContain("ops__lookup");
  await team.start({ agents: {} });
  await makeDue(team);
  await team.threadWith("is no longer in agent.json");
});
