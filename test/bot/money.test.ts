import { expect, test } from "vitest";
import { shownCost } from "../../src/lib/money.ts";
import { threadling } from "../cli/data/harness.ts";
import { fails, says } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";

/** Each request costs 0.30. */
const usage = { input: 1000, output: 100 };
const price = { input: 200, output: 1000 };

onBothPlatforms((test) => {
  test("a channel is warned once at 80% of its daily cost, also across a restart, and stopped at 100%", async ({
    team,
  }) => {
    const [channel, other] = team.chat.channels;
    const warnings = () => team.chat.shown({ channel }).filter(({ text }) => text.includes("80%"));
    async function spend(options) {
      await team.mention("go", options).shows("Spent.");
      await atRest(team);
    }
    team.model.script = () => says("Spent.", { usage });
    await team.start({
      model: "main",
      models: { main: { id: "big", price } },
      channels: { [channel]: { limits: { dailyCost: 1 } } },
    });
    await spend();
    await spend();
    expect(warnings()).toEqual([]);
    await spend();
    await team.threadWith("0.90 so far");
    await team.start();
    await spend();
    expect(warnings()).toHaveLength(1);

    await team.mention("go").shows(/budget for this channel \(a cost of 1\.00\) is used up/);
    await spend({ channel: other });
    await team.mention("usage").shows(/this channel: 4,400, cost 1\.20 of 1\.00.*whole bot: 5,500, cost 1\.50/s);
  });
});

teamTest("slack")("a fallback's reply is charged to it, and without a price its cost is unknown", async ({ team }) => {
  const models = { main: { id: "big", price, fallback: "spare" }, spare: { id: "small" } };
  team.model.script = ({ text, body }) =>
    text.includes("second") && body.model === "big" ? fails(402, "Out of credit") : says("Spent.", { usage });
  const channels = { [team.chat.channels[0]]: { agent: "desk" } };
  await team.start({ model: "main", models, agents: { desk: {} }, channels });
  for (const request of ["first", "second"]) await team.mention(request).shows("Spent.");
  await atRest(team);

  const spends = [
    { agent: "desk", tokens: 1100, unpriced: 0, cost: 0.3 },
    { agent: "desk", tokens: 1100, unpriced: 1100, cost: null },
  ];
  await inStore(team, async (db) => {
    expect(await db.selectFrom("tasks").selectAll().orderBy("started_at").execute()).toMatchObject(spends);
    const rows = await db.selectFrom("usage").selectAll().orderBy("model").execute();
    expect(rows).toMatchObject(["big", "small"].map((model, n) => ({ model, ...spends[n] })));
  });
  await team.mention("usage").shows("cost at least 0.30");
  const metrics = await (await fetch(`${team.url}/metrics`)).text();
  expect(metrics.match(/^threadling_(cost|unpriced).*/gm)).toEqual([
    'threadling_cost_total{model="big"} 0.3',
    'threadling_unpriced_tokens_total{model="small"} 1100',
  ]);
  expect((await threadling(team, "audit", "--format", "csv")).out).toMatch(
    /tokens,text,cost\n.*,0\.3\n.*,"unknown"\n$/s,
  );
});

test("a small cost is not shown as nothing, nor an unknown one as zero", () => {
  const spends = [
    [0.00042, 0],
    [1234.5, 0],
    [0, 0],
    [null, 0],
    [null, 5],
    [0, 5],
  ];
  const shown = spends.map(([cost, unpriced]) => shownCost({ cost, unpriced }));
  expect(shown).toEqual(["0.00042", "1,234.50", "0.00", "0.00", "unknown", "unknown"]);
});
