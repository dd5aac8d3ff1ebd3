import { test as base, expect } from "vitest";
import { Agent, tool } from "../../src/index.ts";
import { says, startModel, uses } from "../support/model.ts";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  model: async ({}, use) => {
    const model = await startModel();
    await use(model);
    await model.close();
  },
});

const plain = (name, options = {}) => tool({ name, description: name, readOnly: true, run: () => name, ...options });

/** Lets the model make these calls, one a step, and resolves with the agent. */
async function run(model, options, ...calls) {
  model.script = ({ results }) => (results.length < calls.length ? uses(calls[results.length]) : says("Done."));
  const agent = new Agent({ model: "scripted", endpointUrl: model.url, apiKey: "key", ...options });
  for await (const _ of agent.run("go"));
  await agent.close();
  return agent;
}

test("a group is offered once it is opened, after all else, and can be called before", async ({ model }) => {
  const group = { name: "sea", summary: "Tides and winds." };
  const tools = [{ ...plain("tide"), group }, plain("time")];
  await run(model, { tools }, ["tide", {}], ["open_tools", { group: "sea" }], ["open_tools", { group: "air" }]);
  const [first, second, third, last] = model.requests;
  expect(first.tools).not.toContain("tide");
  expect(second.body.tools).toEqual(first.body.tools);
  expect(third.body.tools).toEqual([...first.body.tools, expect.anything()]);
  expect(last.results).toEqual(["tide", "You can now call: tide.", "Give one of these groups: sea, delegate."]);
});

test("a tool may call only what is read-only and would run unasked, and each such call is on record", async ({
  model,
}) => {
  const names = ["fetch", "salary", "fetch", "write", "asks", "denied", "script"];
  const script = plain("script", {
    async run(_args, { callTool }) {
      const lines = [];
      for (const name of names)
        lines.push(
          await callTool(name, {}).then(
            ({ text }) => text,
            ({ message }) => message,
          ),
        );
      return lines;
    },
  });
  const tools = [script, ...["fetch", "salary", "denied"].map((name) => plain(name))];
  tools.push(plain("write", { readOnly: false, policy: "allow" }), plain("asks", { policy: "ask" }));
  const rules = [
    { match: "local/salary", policy: "allow", private: true },
    { match: "local/fetch", policy: "allow", outward: true },
    { match: "local/denied", policy: "deny" },
  ];
  const agent = await run(model, { tools, rules }, ["script", {}], ["fetch", {}]);
  expect(JSON.parse(model.requests[1].results[0])).toEqual([
    "fetch",
    "salary",
    "fetch needs an approval, so it cannot run here.",
    "write may change things, so it cannot run here.",
    "asks needs an approval, so it cannot run here.",
    "There is no tool named denied here.",
    "script cannot call itself.",
  ]);
  const inner = agent.history.filter(({ kind }) => kind === "inner").map(({ outcome }) => outcome);
  expect(inner).toEqual(["ok", "ok", "not-run", "not-run", "not-run"]);
  expect(agent.wait).toMatchObject({ type: "approval", tool: "local/fetch" });
});
