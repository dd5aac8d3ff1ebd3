// The console's Settings, in a real browser.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import {
  browserTest,
  button,
  enter,
  inBrowserOnBothStores,
  notice,
  press,
  pressTwice,
  visit,
} from "./browser-harness.ts";
import { home, RARELY, write } from "./harness.ts";

async function toolRow(page, id) {
  const cells = await page
    .getByRole("row")
    .filter({ has: page.locator("td > code").getByText(id, { exact: true }) })
    .getByRole("cell")
    .allInnerTexts();
  const [tool, policy, reasons] = cells.map((text) => text.replace(/\s+/g, " ").trim());
  return { tool, policy, reasons };
}

browserTest("each tool has what holds for it, and where that is written", async ({ team, page }) => {
  const [channel] = team.chat.channels;
  team.chat.describe(channel, { name: "sales" });
  await enter(page, team, {
    tools: [
      { match: "ops/change", when: { target: "staging" }, policy: "allow" },
      { match: "ops/change", when: { target: "staging" }, policy: "ask" },
      { match: "ops/change", policy: "deny" },
      { match: "ops/lookup", policy: "allow", private: true },
      { match: "ops/dump", when: { kb: 1 }, policy: "allow", private: true },
      { match: "builtin/ask_question", policy: "deny" },
      { match: "builtin/*", policy: "ask" },
    ],
    agents: { careful: { tools: [{ match: "ops/*", policy: "deny" }] }, bare: { servers: [] } },
    channels: { [channel]: { tools: [{ match: "ops/look*", policy: "ask" }] } },
  });
  await visit(page, "Settings");
  expect(await toolRow(page, "ops/change")).toMatchObject({
    policy: "Runs for some arguments Denied otherwise",
    reasons:
      'ops/change: allow when target is "staging" tools[0] in agent.json ops/change: deny for any other call tools[2] in agent.json',
  });
  expect((await toolRow(page, "ops/dump")).tool).toContain("Private results for some arguments tools[4]");
  expect((await toolRow(page, "ops/chart")).reasons).toBe("Its own default");
  for (const [name, policy] of Object.entries({
    ask_question: "Denied",
    task_complete: "Runs",
    read_more: "Asks",
    find_tools: "Asks",
    open_tools: "Asks",
  })) {
    expect([name, (await toolRow(page, `builtin/${name}`)).policy]).toEqual([name, policy]);
  }

  await page.setViewportSize({ width: 1000, height: 400 });
  await page.getByLabel("Channel").selectOption("#sales");
  await button(page, "Show rules").scrollIntoViewIfNeeded();
  const scrolled = await page.evaluate(() => scrollY);
  await press(page, "Show rules");
  expect([scrolled > 0, await page.evaluate(() => scrollY)]).toEqual([true, scrolled]);
  expect(await toolRow(page, "ops/lookup")).toEqual({
    tool: expect.stringContaining("Private results tools[3] in agent.json"),
    policy: "Asks",
    reasons: `ops/look*: ask channels.${channel}.tools[0] in agent.json`,
  });
  for (const [agent, reasons] of [
    ["careful", "ops/*: deny agents.careful.tools[0] in agent.json"],
    ["bare", "Not given to this agent agents.bare.servers in agent.json"],
  ]) {
    await page.getByLabel("Agent").selectOption(agent);
    await press(page, "Show rules");
    expect(await toolRow(page, "ops/change")).toMatchObject({ policy: "Denied", reasons });
  }
});

inBrowserOnBothStores((test) => {
  test("Reload names what changed, or says that nothing did, or that the old settings hold", async ({ team, page }) => {
    await enter(page, team, { agents: { careful: {} } });
    await page.goto(`${team.url}/console/settings?agent=careful`);
    await press(page, "Reload");
    expect(await notice(page)).toContain("No setting that is shown here has changed");
    const writeRules = (tools) => writeFileSync(join(team.dir, "agent.json"), JSON.stringify({ ...team.agent, tools }));
    writeRules([{ match: "ops/ch*", policy: "allow" }]);
    await pressTwice(page, "Reload");
    expect(await notice(page)).toContain("read again. Changed: tools.");
    writeRules([{ match: "ops/ch*", policy: "perhaps" }]);
    await press(page, "Reload");
    expect(await notice(page)).toMatch(/old settings still hold.*policy/s);
    expect(await page.getByLabel("Agent").inputValue()).toBe("careful");
    expect((await toolRow(page, "ops/change")).policy).toBe("Runs");
  });
});

browserTest("no page shows a value from the environment, wherever the settings use it", async ({ team, page }) => {
  const values = { SHORT: "zq1", LONG: "zq2-walnut-grove", BASE: `${team.model.url}/zq3/`, UNUSED: "zq4" };
  const writeEnv = (more = {}) =>
    writeFileSync(
      join(team.dir, ".env"),
      Object.entries({ ...values, ...more })
        .map((pair) => pair.join("="))
        .join("\n"),
    );
  writeEnv();
  const channel = home(team);
  await enter(page, team, {
    endpointUrl: "${env:BASE}",
    tools: [{ match: "ops/change", when: { target: ["${env:SHORT}", "${env:LONG}"] }, policy: "allow" }],
    schedules: [{ name: "For ${env:SHORT}", cron: RARELY, channel, prompt: "Ask ${env:LONG}." }],
    watches: [{ name: "pager", channel, contains: ["${env:SHORT}", "${env:LONG}"], prompt: "Look." }],
  });
  for (const name of ["Overview", "Usage", "Automation", "Settings"]) {
    await visit(page, name);
    expect([name, (await page.content()).match(/.{0,40}zq\d/g)]).toEqual([name, null]);
  }
  expect((await toolRow(page, "ops/change")).reasons).toContain('["[secret]","[secret]"]');

  writeEnv({ NEW: "zq5-new-value" });
  const wrong = {
    language: "${env:NEW}",
    toolLines: "${env:NEW}",
    schedules: [{ name: "a", cron: "${env:NEW}", channel: "${env:NEW}", prompt: "b" }],
  };
  for (const [key, value] of Object.entries(wrong)) {
    writeFileSync(join(team.dir, "agent.json"), JSON.stringify({ ...team.agent, [key]: value }));
    await press(page, "Reload");
    expect([key, await notice(page)]).toEqual([key, expect.stringContaining("old settings")]);
    expect([key, (await page.content()).match(/.{0,40}zq\d/g)]).toEqual([key, null]);
  }

  write(team.dir, {
    "agent.json": JSON.stringify(team.agent),
    "tools/crm.mjs": 'throw new Error("refused " + process.env.NEW);',
  });
  await press(page, "Reload");
  expect(await notice(page)).toContain("refused [secret]");
  await visit(page, "Overview");
  expect(await page.content()).not.toMatch(/zq\d/);
});
