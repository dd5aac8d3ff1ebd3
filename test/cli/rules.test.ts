import { expect, test } from "vitest";
import { checkRules } from "../../src/cli/doctor/rules.ts";
import { load } from "../config/harness.ts";
import { teamTest } from "../support/team-test.ts";
import { threadling } from "./harness.ts";

const rule = (policy, when, more) => ({ match: "ops/change", policy, when, ...more });

teamTest("slack")("`rules` says which rule decides, and why", { timeout: 180_000 }, async ({ team }) => {
  const env = await team.configure({
    tools: [rule("ask", { target: "prod*" }, { locked: true, approvers: ["U1"] })],
    channels: { C1: { tools: [rule("allow", { target: "dev" })] } },
    agents: { support: { tools: [rule("deny")] } },
  });
  async function say(...args) {
    const { code, stdout, stderr } = await threadling(["rules", ...args], { cwd: team.dir, env });
    return `${code} ${stdout}${stderr}`;
  }
  expect(await say("ops/change", '{"target":"dev"}', "--channel", "slack:C1")).toMatch(
    /^0 ops\/change: allow.*Decided by channels.C1.tools\[0\].*target fits.*Not by tools\[0\]/s,
  );
  expect(await say("ops__change", '{"target":"PROD"}', "--channel", "C1")).toMatch(
    /: ask.*Decided by tools\[0\].*could be read as fitting.*approves: U1.*locked/s,
  );
  expect(await say("ops/change", "--agent", "support")).toMatch(/: deny.*Decided by agents.support.tools\[0\]/s);
  expect(await say("ops/lookup")).toMatch(/: allow.*the tool's default/s);
  expect(await say("ops/chnage")).toMatch(/^1 There is no tool.*Did you mean "ops\/change"/);
  expect(await say("ops/change", "{target:dev}")).toMatch(/^1 The arguments are not a JSON object/);
  expect(await say("ops/change", "--agent", "suport")).toMatch(/^1 No agent.*Did you mean "support"/);
  expect(team.calls("change")).toEqual([]);
});

const properties = {
  target: { type: "string" },
  count: { type: "integer" },
  size: { enum: ["s", "l"] },
  hosts: { type: "array", items: {} },
};
const tools = [
  { id: "ops/change", name: "ops__change", policy: "ask", parameters: { properties } },
  { id: "ops/lookup", name: "ops__lookup", policy: "allow" },
];
const findings = (agent) =>
  checkRules(load(agent), { tools, unknown: ["crm"] })
    .filter(({ status }) => status !== "ok")
    .map(({ detail, remedy }) => `${detail} ${remedy}`);

test.each([
  [/tools\[0\] can never match.*no argument `traget`.*"target"/, [rule("deny", { traget: "prod" })]],
  [/never has such a value.*\["s","l"\]/, [rule("deny", { size: "xl" })]],
  [/`count` is a number.*does not compare/, [rule("deny", { count: ">100" })]],
  [/`target` has `..` in it/, [rule("allow", { target: "../docs/*" })]],
  [/tools\[1\] is hidden/, [rule("deny", { target: "*PROD*" }), rule("allow", { target: "preprod" })]],
  [/of the type array/, [rule("allow", { hosts: "db1" })]],
  [/of the type string/, [rule("allow", { target: 5 })]],
  [
    /tools\[1\] is hidden by the earlier rule "ops\/\*" at tools\[0\]/,
    [{ match: "ops/*", policy: "allow" }, rule("deny")],
  ],
  [/hidden/, [rule("ask", { target: "prod*" }), rule("deny", { target: ["prod-eu", "prod-us*"], size: "l" })]],
  [/tools\[0\] is hidden.*locked/, [rule("allow"), rule("ask", undefined, { locked: true })]],
  [/hidden/, ["crm/*", "crm/get_*"].map((match) => ({ match, policy: "ask" }))],
])("doctor finds %s", (finding, rules) => expect(findings({ tools: rules })).toEqual([expect.stringMatching(finding)]));

test("doctor finds a channel's rule that a locked one hides", () => {
  const agent = { tools: [rule("ask", undefined, { locked: true })], channels: { C1: { tools: [rule("allow")] } } };
  expect(findings(agent)).toEqual([expect.stringMatching(/channels.C1.tools\[0\] is hidden/)]);
});

test("doctor leaves sound rules alone", () => {
  const rules = [
    rule("deny", { target: "prod-eu" }),
    rule("ask", { target: "prod*" }),
    rule("deny", { hosts: "db1" }),
    rule("deny", { count: "-*" }),
    rule("allow", { target: "dev" }),
    rule("deny", { target: "DEV" }),
    { match: "ops/lookup", policy: "allow", when: { anything: 1 } },
    { match: "ops/*", policy: "ask" },
    { match: "crm/*", policy: "allow" },
    { match: "crm/get_*", policy: "allow", private: true },
  ];
  expect(findings({ tools: rules, channels: { C1: { tools: [{ match: "*", policy: "allow" }] } } })).toEqual([]);
});
