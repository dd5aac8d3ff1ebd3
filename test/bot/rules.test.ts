import { describe, expect, test } from "vitest";
import { ruleFor } from "../../src/agent/rules.ts";
import { refusalOf } from "../../src/bot/access.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";

describe("access", () => {
  const defaults = { users: [], channels: [], guilds: [], admins: [], blocked: [], guests: false };
  test.each([
    ["a member by default", {}, {}, {}, true],
    ["a guest by default", {}, { standing: "guest" }, {}, false],
    ["a guest where guests are let in", { guests: true }, { standing: "guest" }, {}, true],
    ["a listed guest", { users: ["P"] }, { standing: "guest" }, {}, true],
    ["an outsider where guests are let in", { guests: true }, { standing: "outsider" }, {}, false],
    ["a listed bot", { users: ["P"] }, { standing: "bot" }, {}, false],
    ["anyone, for an app that anyone may invite", {}, { standing: "unvetted", guilds: ["G"] }, {}, false],
    ["the same in a listed guild", { guilds: ["G"] }, { standing: "unvetted", guilds: ["G"] }, {}, true],
    ["a member of another guild", { guilds: ["G"] }, { guilds: ["H"] }, {}, false],
    ["a Slack member beside a list of guilds", { guilds: ["G"] }, {}, {}, true],
    ["someone with a listed role", { users: ["R"] }, { groups: ["R"] }, {}, true],
    ["a listed user in an unlisted channel", { users: ["P"], channels: ["X"] }, {}, {}, false],
    ["an unlisted user in a listed channel", { users: ["Q"], channels: ["C"] }, {}, {}, false],
    ["a DM beside a list of channels", { channels: ["C"] }, {}, { direct: true }, false],
    ["the same from a listed user", { channels: ["X"], users: ["P"] }, {}, { direct: true }, true],
  ])("%s", (_title, access, person, place, admitted) => {
    const refusal = refusalOf(
      { ...defaults, ...access },
      { id: "P", name: "member", standing: "member", groups: [], ...person },
      { platform: "slack", channel: "C", ...place },
    );
    expect(refusal === undefined).toBe(admitted);
  });
});

describe("tool rules", () => {
  test.each([
    ["the first match wins", { "ops/a*": "deny", "*": "allow" }, { id: "ops/apply", policy: "ask" }, "deny"],
    ["a dot is a dot", { "ops/a.c": "allow" }, { id: "ops/abc", policy: "ask" }, "ask"],
    ["case is ignored", { "OPS/deploy": "deny" }, { id: "ops/Deploy", policy: "allow" }, "deny"],
    [
      "allowing all keeps what is denied",
      { "*": "allow", "browser/*": "allow" },
      { id: "browser/unsafe", policy: "deny" },
      "deny",
    ],
    ["naming it lifts that", { "*/*unsafe*": "ask" }, { id: "browser/unsafe", policy: "deny" }, "ask"],
    [
      "what always asks is never allowed",
      { "*": "allow" },
      { id: "builtin/x", policy: "ask", alwaysAsks: true },
      "ask",
    ],
  ])("%s", (_title, rules, tool, policy) => {
    const tools = Object.entries(rules).map(([match, policy]) => ({ match, policy }));
    expect(ruleFor(tools, tool).policy).toBe(policy);
  });
});

onBothPlatforms((test, platform) => {
  test("an outsider is told why in private, and nothing of theirs is kept", async ({ team }) => {
    await team.start();
    const as = team.people.outsider;
    platform === "slack" ? team.mention("let me in", { as }) : team.dm("let me in", { as });
    await team.note(as, /guests|team only/);
    expect(await inStore(team, (db) => db.selectFrom("threads").selectAll().execute())).toEqual([]);
  });

  test("a channel has its own model, prompt and tools", async ({ team }) => {
    team.model.script = ({ results }) => (results.length ? says("Handled.") : uses(["ops__change", { target: "a" }]));
    const [, channel] = team.chat.channels;
    const own = { model: "small", prompt: "Speak like a sailor.", tools: [{ match: "ops/change", policy: "deny" }] };
    await team.start({ tools: [{ match: "*", policy: "allow" }], channels: { [channel]: own } });
    await team.mention("ship", { channel }).shows("Handled.");
    expect(team.calls("change")).toEqual([]);
    await team.mention("ship").shows("Handled.");
    const seen = ({ body, text, tools }) => [body.model, text.includes("sailor"), tools.includes("ops__change")];
    expect([seen(team.model.requests[0]), seen(team.model.requests[2])]).toEqual([
      ["small", true, false],
      ["scripted", false, true],
    ]);
  });

  test("budgets hold for a person and for the bot, across a restart and without reported usage", async ({ team }) => {
    team.model.script = () => says("Spent.", { usage: null });
    await team.start({ limits: { dailyTokensPerUser: 10 } });
    await team.mention("one").shows("Spent.");
    await team.start();
    await team.mention("two").shows(/budget for you \(10 tokens\) is used up. It resets at 00:00 UTC/);
    await team.mention("three", { as: team.people.colleague }).shows("Spent.");
    await team.start({ limits: { dailyTokens: 10 } });
    await team.mention("four", { as: team.people.admin }).shows("budget for the whole bot");
    expect(team.model.requests).toHaveLength(2);
  });

  test("a flood gets one refusal, and others go ahead of it", async ({ team }) => {
    const held = deferred();
    team.model.script = () => held.promise;
    await team.start({ limits: { concurrentRuns: 1, requestsPerMinute: 12 } });
    for (let n = 0; n < 20; n++) team.mention(`flood ${n}`);
    const threads = (n) =>
      until(`${n} threads`, () =>
        inStore(team, async (db) => (await db.selectFrom("threads").select("id").execute()).length === n),
      );
    await threads(13);
    const quiet = team.mention("quiet", { as: team.people.colleague });
    await threads(14);
    held.resolve(says("Answered."));
    await quiet.shows("Answered.");
    await atRest(team);
    const texts = team.chat.shown({ channel: team.chat.channels[0] }).map(({ text }) => text);
    expect(texts.filter((text) => /limit of 12 requests a minute/.test(text))).toHaveLength(1);
    expect(team.model.requests).toHaveLength(13);
    expect(team.model.requests.findIndex(({ text }) => text.includes("quiet"))).toBeLessThan(4);
  });
});

teamTest("slack")("past the limits of a message and of a thread's queue, the refusal is clear", async ({ team }) => {
  const held = deferred();
  team.model.script = () => held.promise;
  await team.start();
  await team.mention("x".repeat(100_001)).shows("Attach it as a file");
  const thread = team.mention("go");
  // A request counts as waiting until its task's first commit.
  await until("the task", () => inStore(team, (db) => db.selectFrom("tasks").select("id").executeTakeFirst()));
  await until("the request", () => team.model.requests.length);
  for (let n = 0; n < 105; n++) thread.reply(`also ${n}.`);
  await thread.shows("100 messages are waiting");
  held.resolve(says("Answered."));
  await until("the next request", () => team.model.requests[1]);
  expect(team.model.requests[1].text).toContain("also 99.");
});
