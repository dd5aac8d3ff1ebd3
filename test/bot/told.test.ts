// What the model is told in a chat: the part that threads share, and the built-in tools that a small window gets.
import { expect } from "vitest";
import { call } from "../plugins/harness.ts";
import { says } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";

const servers = ["files", "chat", "code", "web"].map((builtin) => ({ builtin }));

async function requestFor(team, text, options) {
  team.model.script = () => says("Hello.");
  await team.mention(text, options).shows("Hello.");
  return team.model.requests.at(-1);
}

for (const platform of ["slack", "discord"]) {
  teamTest(platform)("a channel's threads share their system prompt and tools, whoever asks", async ({ team }) => {
    await team.start({ servers });
    await call(team, "remember", { note: "prefers metric units", scope: "person" });
    const own = await requestFor(team, "hello");
    const other = await requestFor(team, "hi", { as: team.people.colleague });
    expect([own.body.messages[0], own.body.tools]).toEqual([other.body.messages[0], other.body.tools]);
    expect(own.body.messages[1].content).toMatch(/metric units.*https:/s);
    expect(own.tools).not.toContain("playbook_read");
  });
}

const test = teamTest("slack");

test("a small window gets the built-in tool that loose words or an attached file call for", async ({ team }) => {
  await team.start({ servers, contextTokens: 8192 });
  const files = [{ name: "q3.csv", type: "text/csv", data: "a,b\n1,2" }];
  for (const [text, name, options] of [
    ["ping me in half an hour about the oven", "schedule_create"],
    ["what's 81 * 1234?", "code__run"],
    ["anything odd in this?", "code__run", { files }],
    ["plot it", "code__chart"],
    ["has anyone mentioned the parking permit?", "chat__search"],
    ["catch me up on #random", "chat__read"],
    ["what does https://example.com/a say?", "web__fetch"],
  ]) {
    expect((await requestFor(team, text, options)).tools, text).toContain(name);
  }
});

test("a relative time is fixed when the model writes it, so that a late approval cannot move it", async ({ team }) => {
  await team.start();
  const from = Date.now();
  expect(await call(team, "schedule_create", { prompt: "tea", at: "in 20 minutes" }, { approve: true })).toMatch(
    /"created":true/,
  );
  const [made] = team.model.requests.at(-1).body.messages.flatMap(({ tool_calls = [] }) => tool_calls);
  const askedAt = Date.parse(JSON.parse(made.function.arguments).at) - 20 * 60_000;
  expect([askedAt > from - 1000, askedAt <= Date.now()]).toEqual([true, true]);
});
