import { expect, test } from "vitest";
import { tool } from "../../src/agent/define-tool.ts";
import { agentOf, all, lastOf, resultsIn, says, scripted, throughJson, uses } from "./rig.ts";

const pausing = (pause, more = {}) =>
  tool({
    name: "job",
    description: "A job.",
    policy: "allow",
    run: (_args, context) => context.pause(pause()),
    ...more,
  });

test("paused calls end a run, and take their results by key from a saved history", async () => {
  const model = scripted([uses(["job"], ["job"]), says("Both.")]);
  const tools = [pausing(() => ({ label: "legal" }))];
  const first = agentOf(model, tools, { secrets: ["a-long-secret"] });
  const { wait } = await lastOf(first.run("go"));
  expect(wait).toEqual({ type: "paused", calls: Array(2).fill({ key: expect.any(String), label: "legal" }) });
  const [a, b] = wait.calls.map(({ key }) => key);

  const agent = agentOf(model, tools, { history: throughJson(first.history), secrets: ["a-long-secret"] });
  expect((await lastOf(agent.resume())).wait.calls).toHaveLength(2);
  expect((await lastOf(agent.resume({ key: b, text: "b a-long-secret" }))).wait.calls).toMatchObject([{ key: a }]);
  await expect(all(agent.resume({ key: b, text: "again" }))).rejects.toMatchObject({ code: "wrong-answer" });
  expect((await lastOf(agent.resume({ key: a, text: "a" }))).text).toBe("Both.");
  expect(resultsIn(model.requests[1]).toSorted()).toEqual(["a", expect.stringMatching(/^b (?!a-long)/)]);
});

test("a run sleeps through a pause that its tool checks on", async () => {
  const model = scripted([uses(["job"]), says("Done.")]);
  const wake = (_args, { pause }, { state }) =>
    state < 3 ? pause({ label: "it", checkAt: 0, state: state + 1 }) : `after ${state}`;
  const events = await all(
    agentOf(model, [pausing(() => ({ label: "it", checkAt: 0, state: 1 }), { wake })]).run("go"),
  );
  expect(events.map(({ type }) => type)).toEqual(["tool_start", "tool_end", "text", "done"]);
  expect(resultsIn(model.requests[1])).toEqual(["after 3"]);
});

test("resume with no answer sleeps until the time runs out", async () => {
  const model = scripted([uses(["job"]), says("Too late.")]);
  const agent = agentOf(model, [pausing(() => ({ label: "it", until: Date.now() + 50 }))]);
  await all(agent.run("go"));
  await all(agent.resume());
  expect(resultsIn(model.requests[1])[0]).toContain("time ran out");
});

test.for(["a signal", "a new request"])("%s ends a pause, and its tool is told", async (how) => {
  const stop = new AbortController();
  let cancel: (state: unknown) => void;
  const cancelled = new Promise((resolve) => {
    cancel = resolve;
  });
  const checkAt = how === "a signal" ? 0 : undefined;
  const job = pausing(() => ({ label: "it", checkAt, state: 7 }), { wake: () => stop.abort(), cancel });
  const model = scripted([uses(["job"]), says("Ok.")]);
  const agent = agentOf(model, [job]);
  await all(agent.run("go", { signal: stop.signal })).catch((error) => expect(error.code).toBe("cancelled"));
  expect([(await lastOf(agent.run("never mind"))).text, await cancelled]).toEqual(["Ok.", 7]);
});

test("a read that pauses beside a cancelled one leaves no pause behind", async () => {
  const stop = new AbortController();
  const slow = tool({
    name: "slow",
    description: "Slow.",
    readOnly: true,
    run: () => new Promise(() => setImmediate(() => stop.abort())),
  });
  const model = scripted([uses(["slow"], ["job"]), says("Ok.")]);
  const agent = agentOf(model, [slow, pausing(() => ({ label: "it" }), { readOnly: true })]);
  await expect(all(agent.run("go", { signal: stop.signal }))).rejects.toMatchObject({ code: "cancelled" });
  expect(await lastOf(agent.run("never mind"))).toMatchObject({ type: "done", text: "Ok." });
});

test("a check of a denied tool is refused during another server's outage, whatever the tool's name", async () => {
  const read = tool({ name: "status", description: "A status.", readOnly: true, run: () => "up" });
  const status = { ...read, id: "my.ci/status", name: "my_ci__status" };
  const wake = async (_args, context) => (await context.callTool(status.name, {})).text;
  const tools = [status, pausing(() => ({ label: "it", checkAt: 0 }), { wake })];
  const model = scripted([uses(["job"]), says("Refused.")]);
  const toolboxes = [{ tools: () => ({ tools, problems: ["Another server is down."] }) }];
  await all(agentOf(model, [], { toolboxes, rules: [{ match: "my.ci/*", policy: "deny" }] }).run("go"));
  expect(resultsIn(model.requests[1])[0]).toContain("There is no tool named my_ci__status");
});
