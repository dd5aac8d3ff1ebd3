import { expect, test } from "vitest";
import { tool } from "../../src/agent/define-tool.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import delegate from "../../src/plugins/delegate/index.ts";
import { deferred } from "../support/until.ts";
import { agentOf, all, journalled, lastOf, resultsIn, says, scripted, throughJson, uses } from "./rig.ts";

const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const isSubtask = (request) => textOf(request).includes("one part of a larger task");

/** The parent delegates each of `parts`, whose values are a sub-task's replies by step. All then repeat their results. */
const modelFor = (parts) =>
  scripted((request, signal) => {
    const step = request.messages.filter(({ role }) => role === "assistant").length;
    const names = Object.keys(parts);
    const replies = isSubtask(request)
      ? parts[names.find((name) => textOf(request).includes(name))]
      : [uses(...names.map((task) => ["delegate", { task }]))];
    const reply = replies[step] ?? says(`Got ${resultsIn(request).join(" | ")}`);
    return typeof reply === "function" ? reply(signal) : reply;
  });

const agentWith = (model, tools = [], more = {}) =>
  agentOf(model, [], { toolboxes: [{ tools }, delegate({ agents: [] })], ...more });

test("sub-tasks run side by side, stream nothing, and count in the task's usage", async () => {
  const met = deferred();
  const model = modelFor({
    "part-a": [() => met.promise.then(() => says("Apples"))],
    "part-b": [() => Promise.resolve(says("Beans")).finally(met.resolve)],
  });
  const events = await all(agentWith(model).run("walnut"));
  const { text, usage } = events.at(-1);
  expect([text, usage]).toEqual([expect.stringMatching(/Apples.*Beans/s), { input: 40, output: 4 }]);
  expect(events.flatMap((event) => (event.type === "text" ? event.text : [])).join("")).toBe(text);
  expect(model.requests.filter(isSubtask).filter((request) => textOf(request).includes("walnut"))).toEqual([]);
});

test("calls past the eighth get their turn", async () => {
  const names = [..."abcdefghij"].map((letter) => `part-${letter}`);
  const model = modelFor(Object.fromEntries(names.map((name) => [name, [says(`${name} is done`)]])));
  const { text } = (await all(agentWith(model).run("go"))).at(-1);
  expect(text.match(/part-. is done/g)).toHaveLength(10);
});

test("their approvals come one at a time, also from a saved history", async () => {
  const { tools, ran } = journalled();
  const model = modelFor({
    "part-a": [uses(["guarded", { to: "a" }])],
    "part-b": [says("Beans")],
    "part-c": [uses(["guarded", { to: "c" }])],
  });
  const first = agentWith(model, tools);
  expect((await lastOf(first.run("go"))).wait).toMatchObject({ type: "approval", args: { to: "a" } });
  const second = agentWith(model, tools, { history: throughJson(first.history) });
  expect((await lastOf(second.resume({ approve: false }))).wait).toMatchObject({ args: { to: "c" } });
  expect((await lastOf(second.resume({ approve: true }))).text).toMatch(/denied.*Beans.*guarded done/s);
  expect([ran, second.history[0].subtasks]).toEqual([[["guarded", { to: "c" }]], undefined]);
});

test("a sub-task's paused call is resumed by its key", async () => {
  const sign = tool({
    name: "sign",
    description: "Signs.",
    policy: "allow",
    run: (_, { pause }) => pause({ label: "legal" }),
  });
  const agent = agentWith(modelFor({ "part-a": [uses(["sign"])] }), [sign]);
  const { calls } = (await lastOf(agent.run("go"))).wait;
  expect(calls.map(({ label }) => label)).toEqual(["legal"]);
  expect((await lastOf(agent.resume({ key: calls[0].key, text: "signed" }))).text).toContain("signed");
});

test("one that fails, asks or reaches its step limit gives what it has", async () => {
  const model = modelFor({
    "part-a": [uses(["read"]), new ThreadlingError("model", "No entry.", "")],
    "part-b": [uses(["ask_question", { question: "Where?" }])],
    "part-c": [uses(["write"]), uses(["read"])],
  });
  const { text } = await lastOf(agentWith(model, journalled().tools, { maxSteps: 2 }).run("go"));
  expect(text).toMatch(/No entry.*read done.*Where\?.*step limit.*write done/s);
});

test("what a sub-task read in private makes its parent's outward call ask", async () => {
  const rules = [
    { match: "local/read", policy: "allow", private: true },
    { match: "local/write", policy: "allow", outward: true },
  ];
  const model = scripted([uses(["delegate", { task: "look" }]), uses(["read"]), says("Found."), uses(["write"])]);
  const { wait } = await lastOf(agentWith(model, journalled().tools, { rules }).run("go"));
  expect(wait).toMatchObject({ type: "approval", tool: "local/write" });
});

test("cancelling ends the sub-tasks, and the agent can go on", async () => {
  const controller = new AbortController();
  const signals = [];
  const hang = (signal) =>
    new Promise((_, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      if (signals.push(signal) === 2) controller.abort();
    });
  const agent = agentWith(modelFor({ "part-a": [hang], "part-b": [hang] }));
  await expect(all(agent.run("go", { signal: controller.signal }))).rejects.toMatchObject({ code: "cancelled" });
  expect([signals.map(({ aborted }) => aborted), agent.history[0].subtasks]).toEqual([[true, true], undefined]);
  expect((await lastOf(agent.run("again"))).type).toBe("done");
});
