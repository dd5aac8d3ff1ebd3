import { describe, expect, test } from "vitest";
import { marksOf, ruleFor } from "../../src/agent/rules.ts";
import { fitOf } from "../../src/lib/when.ts";

const tool = { id: "ops/deploy", policy: "ask" };
const rule = (policy, when, more) => ({ match: "ops/deploy", policy, when, ...more });
const policyOf = (rules, args, given = tool) => ruleFor(rules, given, args).policy;

describe("when", () => {
  test.each([
    [{ target: "prod*" }, { target: "production" }],
    [
      { target: ["dev", "staging"], force: false },
      { target: "staging", force: false, more: 1 },
    ],
    [{ "spec.replicas": 3 }, { spec: { replicas: 3 } }],
    [{ "argv[0]": "ls" }, { argv: ["ls", "-l"] }],
    [{ path: "docs/*" }, { path: "docs/a..b.md" }],
  ])("%j fits %j", (when, args) => expect(fitOf(when, args)).toBe("yes"));

  test.each([
    [{ target: "prod*" }, { target: "staging" }],
    [{ target: "prod*" }, { target: "reproduce" }],
    [{ target: "prod*" }, { target: ["dev", "staging"] }],
    [{ target: "*" }, {}],
    [{ target: "*" }, { target: null }],
    [{ target: "prod", force: true }, { target: "prod" }],
    [{ target: "a.c" }, { target: "abc" }],
    [{ force: true }, { force: false }],
    [{ count: 0 }, { count: "" }],
    [{ constructor: "*" }, {}],
    [{ "target.length": 4 }, { target: "prod" }],
    [{ path: "secrets/*" }, { path: "docs/secrets/a" }],
    [{ path: "/etc/*" }, { path: "/home/etc/a" }],
  ])("%j does not fit %j", (when, args) => expect(fitOf(when, args)).toBe("no"));

  const targets = [
    "PROD",
    " prod\n",
    "ｐｒｏｄ",
    "pr\u200bod",
    "pro\u0301d",
    "prod\0",
    "%70rod",
    "./prod/",
    "dev/../prod",
  ];
  const shapes = [["dev", "prod"], [["prod"]], { name: "prod" }, '["prod"]', '"prod"'];
  const paths = [
    "docs/../secrets/a",
    "docs\\..\\secrets\\a",
    "docs/%2e%2e/secrets/a",
    "../x/secrets/a",
    "/x/secrets/a",
  ];
  test.each([
    ...[...targets, ...shapes].map((target) => [{ target: "prod" }, { target }]),
    ...paths.map((path) => [{ path: "secrets/*" }, { path }]),
    [{ path: "docs/*" }, { path: "docs/../secrets/a" }],
    [{ path: "docs/*" }, { path: "docs/%2E%2E/secrets/a" }],
    [{ path: "/etc/*" }, { path: "../../etc/passwd" }],
    [{ url: "https://example.com/admin*" }, { url: "https://EXAMPLE.com:443/x/../admin" }],
    [{ sql: "*drop table*" }, { sql: "select 1; DROP\n\tTABLE users" }],
    [{ command: "rm -rf*" }, { command: ["rm", "-rf", "data"] }],
    [{ target: "prod" }, { Target: "prod" }],
    [{ target: "dev" }, { target: "dev", TARGET: "prod" }],
    [{ target: "prod" }, JSON.parse('{"__proto__": {"target": "prod"}}')],
    [{ dry_run: false }, { dryRun: false }],
    [{ "spec.target": "prod" }, { "spec.target": "prod" }],
    [{ "spec.target": "prod" }, { spec: '{"target": "prod"}' }],
    [{ "spec.target": "prod" }, { spec: [{ target: "dev" }, { target: "prod" }] }],
    [{ force: true }, { force: "True" }],
    [{ force: true }, { force: 1 }],
    [{ port: 22 }, { port: "22.0" }],
    [{ port: "22" }, { port: 22 }],
  ])("%j is in doubt of %j, which goes the stricter way", (when, args) => {
    expect(policyOf([rule("allow", when)], args)).toBe("ask");
    expect(policyOf([rule("deny", when), rule("allow")], args)).toBe("deny");
  });

  test("deep nesting and long texts are read", () => {
    const target = JSON.parse(`${"[".repeat(50_000)}"prod"${"]".repeat(50_000)}`);
    expect(fitOf({ target: "prod" }, { target })).toBe("maybe");
    expect(fitOf({ text: "*a*a*a*b" }, { text: `/${"a/\u0301\u0316".repeat(200_000)}` })).toBe("no");
  });
});

test("a doubtful value cannot hide behind a milder rule", () => {
  const [staging, both] = [rule("ask", { target: "staging" }), { target: ["staging", "prod"] }];
  expect(policyOf([staging, rule("deny", { target: "prod" })], both)).toBe("deny");
  const guarded = rule("ask", { target: "prod" }, { approvers: ["U1"] });
  expect(ruleFor([staging, guarded], tool, both).approvers).toEqual(["U1"]);
  expect(policyOf([staging, rule("deny")], { target: "staging" })).toBe("ask");
});

test("a value that several asking rules could mean must satisfy each", () => {
  const both = { target: ["staging", "prod"] };
  const staging = (more) => rule("ask", { target: "staging" }, more);
  const prod = (more) => rule("ask", { target: "prod" }, more);
  expect(policyOf([staging({ approvers: ["U1"] }), prod({ approvers: ["U2"] })], both)).toBe("deny");
  const rules = [prod({ locked: true }), staging({ approvers: ["U1", "U2"] }), prod({ approvers: ["U2"] })];
  expect(ruleFor(rules, tool, both)).toMatchObject({ policy: "ask", approvers: ["U2"], locked: true });
  expect(ruleFor([staging({ approvers: ["U1"] }), prod({ selfApprove: false })], tool, both).selfApprove).toBe(false);
  const others = rule("ask", undefined, { approvers: ["U1"] });
  expect(ruleFor([prod({ approvers: ["U2"] }), others], tool, { target: "PROD" }).approvers).toEqual(["U2"]);
});

test("a tool is offered unless no call could run", () => {
  const dev = { target: "dev" };
  expect(policyOf([rule("deny", dev)])).toBe("ask");
  expect(policyOf([rule("allow", dev), rule("deny")])).toBe("allow");
  expect(policyOf([rule("deny"), rule("allow", dev)])).toBe("deny");
  expect(policyOf([rule("deny", { target: "d*" }), rule("allow", dev), rule("deny")])).toBe("deny");
});

test("a tool that is denied by default takes a rule that names it, and locked rules still hold", () => {
  const dangerous = { ...tool, policy: "deny" };
  const all = (policy, locked) => ({ match: "ops/*", policy, locked });
  for (const args of [undefined, {}]) {
    expect(policyOf([all("allow", true)], args, dangerous)).toBe("deny");
    expect(policyOf([all("ask", true)], args, dangerous)).toBe("deny");
    expect(policyOf([all("ask"), rule("allow")], args, dangerous)).toBe("allow");
    expect(policyOf([all("ask", true), rule("allow")], args, dangerous)).toBe("ask");
    expect(policyOf([all("deny", true), rule("allow")], args, dangerous)).toBe("deny");
  }
});

test("each mark comes from the first rule that states it, and doubt keeps it", () => {
  const rules = [rule("allow"), rule("allow", { to: "team" }, { outward: false }), rule("ask", {}, { private: true })];
  const outward = { ...tool, outward: true };
  expect(marksOf(rules, outward, { to: "team" })).toEqual({ private: true, outward: false });
  expect(marksOf(rules, outward, { to: ["team", "world"] })).toEqual({ private: true, outward: true });
  expect(marksOf([], tool, {})).toEqual({ private: false, outward: false });
});
