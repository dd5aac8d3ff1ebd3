import { expect, test } from "vitest";
import { z } from "zod";
import { tool } from "../../src/agent/define-tool.ts";
import { agentOf, all, lastOf, resultsIn, says, scripted, uses } from "./rig.ts";

const make = (name, description, more = {}) =>
  tool({
    name,
    description,
    parameters: z.object({ id: z.string().optional() }),
    readOnly: true,
    run: () => `ran ${name}`,
    ...more,
  });
const padding = Array.from({ length: 40 }, (_, n) => ({ ...make(`pad_${n}`, "Lorem ipsum dolor."), bundled: true }));
const TOOLS = [
  ...padding,
  { ...make("stock_note", "Count the stock of a part."), bundled: true },
  make("stock_level", "Count the stock of a part."),
  make("invoice", "Get an invoice, such as INV-1."),
  make("scrap", "Scrap a pallet.", { readOnly: false }),
].map((one) => ({ ...one, id: `${one.bundled ? "kit" : "depot"}/${one.name}` }));
const namesIn = ({ tools }) => tools.map(({ name }) => name);

async function run(replies, requests, { tools = TOOLS, contextTokens = 2800 } = {}) {
  const model = scripted(replies);
  const agent = agentOf(model, tools, { contextTokens });
  for (const request of requests) await all(agent.run(request));
  return model.requests;
}

test.for([2800, 4000, 8000])("definitions take at most a tenth of a window of %i tokens", async (contextTokens) => {
  const [request] = await run([says("Hi.")], ["lorem stock invoice"], { contextTokens });
  expect(
    JSON.stringify(request.tools.map(({ name, description, parameters }) => ({ name, description, parameters })))
      .length / 4,
  ).toBeLessThanOrEqual(contextTokens / 10);
  expect(namesIn(request)).toContain("find_tools");
});

test("while all tools fit, they do not depend on the request", async () => {
  const [first, second] = await run([says("Hi."), says("Hi.")], ["stock", "invoice"], { contextTokens: 100_000 });
  expect(namesIn(first)).toEqual(namesIn(second));
  expect(namesIn(first)).not.toContain("find_tools");
});

test.for([
  ["how are our stocks?", "stock_level"],
  ["who paid INV-2210?", "invoice"],
])("for %j the team's tool that fits comes first, and no write that does not", async ([text, name]) => {
  const [request] = await run([says("Hi.")], [text]);
  expect(namesIn(request)[0]).toBe(name);
  expect(namesIn(request)).not.toContain("scrap");
});

test("where nothing fits, the team's reads come before its writes", async () => {
  const [request] = await run([says("Hi.")], ["hello"]);
  expect(namesIn(request)).toEqual(["stock_level", "invoice", "scrap", "find_tools"]);
});

test.for([
  [8000, [], []],
  [16_000, ["id"], ["task_complete", "ask_question"]],
])("a window of %i tokens gets the rare arguments %j and the exits %j", async ([contextTokens, names, exits]) => {
  const tools = [...TOOLS, make("ledger", "Open the ledger.", { rareArguments: ["id"] })];
  const [request] = await run([says("Hi.")], ["the ledger"], { tools, contextTokens });
  expect(Object.keys(request.tools[0].parameters.properties)).toEqual(names);
  expect(namesIn(request).filter((name) => /^(task|ask)_/.test(name))).toEqual(exits);
});

test("a call of a tool in view moves no tool", async () => {
  const [first, second] = await run([uses(["stock_level"]), says("Nine.")], ["the invoice, please"]);
  expect(namesIn(second)).toEqual(namesIn(first));
});

test("the view holds still through a task, and a used tool stays for the next request", async () => {
  const replies = [uses(["invoice"]), says("Paid."), says("Also.")];
  const [first, second, third] = await run(replies, ["the invoice, please", "and the other?"], { contextTokens: 2000 });
  expect([namesIn(second), namesIn(third)]).toEqual([namesIn(first), namesIn(first)]);
});

test("a tool out of view runs under its rules", async () => {
  const model = scripted([uses(["pad_7"]), uses(["scrap"])]);
  const ending = await lastOf(agentOf(model, TOOLS, { contextTokens: 2000 }).run("the invoice"));
  expect([namesIn(model.requests[0]).includes("pad_7"), resultsIn(model.requests[1])]).toEqual([false, ["ran pad_7"]]);
  expect(ending).toMatchObject({ type: "waiting", wait: { type: "approval" } });
});

test("a tool that is larger than the room is shown once the model finds it", async () => {
  const tools = [...TOOLS, make("ledger", `Open the ledger. ${"Dolor sit amet. ".repeat(100)}`)];
  const [first, second] = await run([uses(["find_tools", { query: "ledger" }]), says("Hi.")], ["ledger"], { tools });
  expect([namesIn(first).includes("ledger"), namesIn(second).includes("ledger")]).toEqual([false, true]);
});

test("a tool that is not offered can still be called", async () => {
  const tools = [make("idle", "Nothing.", { isOffered: async () => false })];
  const [first, second] = await run([uses(["idle"]), says("Hi.")], ["hi"], { tools, contextTokens: 100_000 });
  expect([namesIn(first).includes("idle"), resultsIn(second)]).toEqual([false, ["ran idle"]]);
});
