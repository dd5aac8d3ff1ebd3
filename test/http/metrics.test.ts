import { expect } from "vitest";
import { isFromThisMachine } from "../../src/http/local-caller.ts";
import { says, uses } from "../support/model.ts";
import { atRest, teamTest } from "../support/team-test.ts";

const test = teamTest("slack");

test("metrics count runs, tokens, calls and waits; the log has ids and no conversation", async ({ team }) => {
  team.model.script = ({ results }) => ({
    ...(results.length
      ? uses(["ask_question", { question: "Which walnut?" }])
      : uses(["ops__lookup", { key: "walnut" }])),
    usage: { input: 100, output: 5 },
  });
  await team.start();
  await team.mention("find the walnut").shows("Which walnut?");
  await atRest(team);
  const lines = (await (await fetch(`${team.url}/metrics`)).text()).split("\n");
  expect(lines).toEqual(
    expect.arrayContaining([
      'threadling_runs_total{outcome="question"} 1',
      'threadling_tokens_total{direction="input"} 200',
      'threadling_tool_call_seconds_count{server="ops",outcome="ok"} 1',
      "threadling_model_request_seconds_count 2",
      'threadling_waits{kind="question"} 1',
      "threadling_outbox_oldest_seconds 0",
    ]),
  );
  expect(team.log.lines).toContainEqual(
    expect.objectContaining({ outcome: "question", thread: expect.any(String), task: expect.any(String) }),
  );
  expect(JSON.stringify(team.log.lines)).not.toContain("walnut");
});

test("with a public address, metrics need the token", async ({ team }) => {
  team.model.script = () => says("Hello.");
  const status = async (token) =>
    (await fetch(`${team.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).status;
  team.env.PUBLIC_URL = "https://bot.example.com";
  await team.start();
  expect([await status(""), await status("undefined")]).toEqual([401, 401]);
  team.env.METRICS_TOKEN = "the-metrics-token";
  await team.start();
  expect([await status("wrong"), await status("the-metrics-token")]).toEqual([401, 200]);
});

test("without a token, metrics are not served through a proxy", async ({ team }) => {
  await team.start();
  expect((await fetch(`${team.url}/metrics`, { headers: { "x-forwarded-for": "192.0.2.7" } })).status).toBe(401);
});

test.for([
  ["::ffff:127.0.0.1", "::ffff:127.0.0.1", { host: "localhost:8790" }, true],
  ["::1", "::1", { host: "[::1]:8790" }, true],
  ["192.0.2.1", "192.0.2.1", { host: "192.0.2.1:8790" }, true],
  ["192.0.2.7", "192.0.2.1", { host: "localhost" }, false],
  ["127.0.0.1", "127.0.0.1", { host: "bot.example.com" }, false],
  ["127.0.0.1", "127.0.0.1", { host: "localhost", "x-real-ip": "192.0.2.7" }, false],
])("from %s to %s with %j is from this machine: %s", ([remoteAddress, localAddress, headers, local]) => {
  expect(isFromThisMachine({ socket: { remoteAddress, localAddress }, headers })).toBe(local);
});
