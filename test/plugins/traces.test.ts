import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { collectorIn, headerValuesIn } from "../../src/plugins/traces/settings.ts";
import { writeFiles } from "../examples/project.ts";
import { freePort, json, listen } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const withTeam = teamTest("slack");

async function startCollector() {
  const posts = [];
  const { origin, close } = await listen(async ({ url, headers }, response, body) => {
    posts.push({ url, headers, body: String(body) });
    json(response, 200, {});
  });
  onTestFinished(close);
  const spans = () =>
    posts.flatMap(({ body }) => JSON.parse(body).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans));
  return { origin, posts, spans };
}

const attribute = (span, name) => Object.values(span.attributes.find(({ key }) => key === name)?.value ?? {})[0];

withTeam("a task is one trace across a wait and a restart, with no conversation in it", async ({ team }) => {
  const { origin, posts, spans } = await startCollector();
  const variables = [
    "EXPORTER_OTLP_PROTOCOL=http/json",
    "EXPORTER_OTLP_HEADERS=x-key=collector-key",
    "SERVICE_NAME=helpdesk",
  ];
  const lines = [...variables, `EXPORTER_OTLP_ENDPOINT=${origin}`, "BSP_SCHEDULE_DELAY=50"];
  writeFileSync(join(team.dir, ".env"), lines.map((line) => `OTEL_${line}`).join("\n"));
  team.model.script = ({ results }) =>
    results.length
      ? fails(401, "walnut")
      : { ...uses(["walnut"], ["ops__change", { target: "walnut" }]), usage: { input: 70, output: 5 } };
  const first = await team.spawn();
  const thread = team.mention("change walnut");
  await until("the first run's spans", () => spans().length === 2);
  await thread.withButton("Approve");
  await team.kill(first);
  await team.spawn();
  await thread.press("Approve");
  await until("the second run's spans", () => spans().length === 5);

  const [request, root, call, failed, resumed] = spans();
  expect(spans().map(({ name, parentSpanId }) => [name, parentSpanId])).toEqual([
    ["chat scripted", root.spanId],
    ["invoke_agent threadling", undefined],
    ["execute_tool ops__change", resumed.spanId],
    ["chat scripted", resumed.spanId],
    ["invoke_agent threadling", root.spanId],
  ]);
  expect(new Set(spans().map(({ traceId }) => traceId)).size).toBe(1);
  expect(Number(attribute(request, "gen_ai.usage.input_tokens"))).toBe(70);
  expect(attribute(root, "threadling.outcome")).toBe("approval");
  expect([call, failed].map(({ status }) => status.code ?? 0)).toEqual([0, 2]);
  expect(posts[0]).toMatchObject({ url: "/v1/traces", headers: { "x-key": "collector-key" } });
  expect(posts[0].body).toContain("helpdesk");
  expect(JSON.stringify(posts)).not.toContain("walnut");
});

withTeam("a script is one span, the root sums the tokens, and the collector's key is masked", async ({ team }) => {
  const { origin, spans } = await startCollector();
  const key = "the-long-collector-key";
  const variables = { ENDPOINT: origin, PROTOCOL: "http/json", HEADERS: `x-key=${key}` };
  for (const [name, value] of Object.entries(variables)) team.env[`OTEL_EXPORTER_OTLP_${name}`] = value;
  team.env.OTEL_BSP_SCHEDULE_DELAY = "50";
  writeFiles(team.dir, {
    "tools/both.ts": `import { tool } from "threadling";
      const read = (name, run) => tool({ name, description: name, readOnly: true, run });
      export default [read("leaf", () => "${key}"), read("script", (_, { callTool }) => callTool("leaf", {}))];`,
  });
  const usage = { input: 70, output: 5 };
  team.model.script = ({ results }) => ({ ...(results.length ? says("Fine.") : uses(["script"])), usage });
  await team.spawn();
  await team.mention("hello").shows("Fine.");
  await until("the root span", () => spans().some(({ parentSpanId }) => !parentSpanId));

  const names = ["chat scripted", "execute_tool script", "chat scripted", "invoke_agent threadling"];
  expect(spans().map(({ name }) => name)).toEqual(names);
  const ofRoot = ["gen_ai.usage.input_tokens", "gen_ai.provider.name", "threadling.outcome"];
  expect(ofRoot.map((name) => String(attribute(spans()[3], name)))).toEqual(["140", "openai", "done"]);
  expect(team.model.requests[1].results[0]).toContain("[secret]");
});

withTeam("the last spans leave at shutdown, as protobuf unless told otherwise", async ({ team }) => {
  const { origin, posts } = await startCollector();
  Object.assign(team.env, { OTEL_EXPORTER_OTLP_ENDPOINT: origin, OTEL_BSP_SCHEDULE_DELAY: "600000" });
  team.model.script = () => says("Fine.");
  const bot = await team.spawn();
  await team.mention("hello").shows("Fine.");
  bot.kill("SIGTERM");
  await until("the spans", () => posts.length);
  expect(posts[0].headers["content-type"]).toBe("application/x-protobuf");
  expect(posts[0].body).toContain("invoke_agent");
});

withTeam("a collector that is down holds up neither a task nor the shutdown", async ({ team }) => {
  team.env.OTEL_EXPORTER_OTLP_ENDPOINT = `http://127.0.0.1:${await freePort()}`;
  team.model.script = () => says("Fine.");
  const bot = await team.spawn();
  await team.mention("hello").shows("Fine.");
  bot.kill("SIGTERM");
  expect(await bot.exited).toEqual([0, null]);
  expect(team.output).not.toMatch(/unhandled|could not stop|in time/);
});

test("the variables are read as the standard says", () => {
  const on = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318/" };
  expect(collectorIn(on)).toEqual({ url: "http://127.0.0.1:4318/v1/traces", protocol: "http/protobuf" });
  expect(collectorIn({ ...on, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "http://127.0.0.1/t" }).url).toBe(
    "http://127.0.0.1/t",
  );
  for (const off of [{}, { ...on, OTEL_SDK_DISABLED: "TRUE" }, { ...on, OTEL_TRACES_EXPORTER: "none" }]) {
    expect(collectorIn(off)).toBeUndefined();
  }
  expect(() => collectorIn({ ...on, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" })).toThrow(/cannot be sent as grpc/);
  expect(() => collectorIn({ OTEL_EXPORTER_OTLP_ENDPOINT: "localhost:4318" })).toThrow(/not a web address/);
  expect(headerValuesIn({ OTEL_EXPORTER_OTLP_HEADERS: "a=Basic%20abcdefgh+y==,b=c" })).toEqual(["Basic abcdefgh+y=="]);
});

withTeam("a sub-task's spans are in its parent's trace", async ({ team }) => {
  const { origin, spans } = await startCollector();
  const lines = ["EXPORTER_OTLP_PROTOCOL=http/json", `EXPORTER_OTLP_ENDPOINT=${origin}`, "BSP_SCHEDULE_DELAY=50"];
  writeFileSync(join(team.dir, ".env"), lines.map((line) => `OTEL_${line}`).join("\n"));
  const replies = [uses(["delegate", { task: "look" }]), says("Found."), says("Done.")];
  team.model.script = () => replies.shift();
  await team.spawn();
  team.mention("go");
  const runs = () => spans().filter(({ name }) => name.startsWith("invoke_agent"));
  await until("three runs", () => runs().length === 3);
  const root = runs().find(({ parentSpanId }) => !parentSpanId);
  expect(runs().filter(({ parentSpanId }) => parentSpanId === root.spanId)).toHaveLength(2);
  expect(new Set(spans().map(({ traceId }) => traceId)).size).toBe(1);
});
