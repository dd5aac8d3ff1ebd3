import { expect, test } from "vitest";
import { tool } from "../../src/agent/define-tool.ts";
import { Outage, OVERFLOW } from "../../src/agent/model.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import { agentOf, all, resultsIn, says, scripted, throughJson, uses } from "./rig.ts";

const pageOf = ({ n, chars = 6000, fill = "x" }) => `start-${n} ${fill.repeat(chars)} end-${n}`;
const tools = [tool({ name: "page", description: "A page.", readOnly: true, run: pageOf })];
const SMALL = { contextTokens: 16_000 };
const isSummary = (request) => !request.tools.length;
const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const bytesOf = (request) => Buffer.byteLength(textOf(request));

/** Takes these steps, and gives a summary when asked for one. */
const taking = (...steps) =>
  scripted((request) => (isSummary(request) ? says("Gist.") : (steps.shift() ?? says("Done."))));
const pages = (count) => Array.from({ length: count }, (_, n) => uses(["page", { n }]));

/** What `read_more` gives an agent that is made from this one's saved history. */
async function readLater(agent, args) {
  const history = throughJson(agent.history);
  const events = await all(agentOf(taking(uses(["read_more", args])), tools, { ...SMALL, history }).run("more"));
  return events.find(({ type }) => type === "tool_end").text;
}

test.for(["x", "字"])("one step's results of %s share the window, and a short one stays whole", async (fill) => {
  const large = Array.from({ length: 8 }, (_, n) => ["page", { n, chars: n % 2 ? 7000 : 60_000, fill }]);
  const model = taking(uses(...large, ["page", { n: 8, chars: 900 }]));
  const agent = agentOf(model, tools, SMALL);
  await all(agent.run("compare"));
  expect(model.requests).toHaveLength(2);
  expect(bytesOf(model.requests[1])).toBeLessThan(16_000 * 3 * 0.8);
  const results = resultsIn(model.requests[1]);
  expect(results[8]).toBe(pageOf({ n: 8, chars: 900 }));
  for (const n of [0, 1]) {
    const [, start, id, offset] = results[n].match(/^(.*)\n.*id "(\w+)" and offset (\d+)/);
    const [rest] = (await readLater(agent, { id, offset: Number(offset) })).split("\n");
    expect(rest.length).toBeGreaterThan(3000);
    expect(pageOf(large[n][1]).startsWith(start + rest)).toBe(true);
  }
});

test("old results are set aside in rare batches, with no summary, and can be read again", async () => {
  const model = taking(...pages(20));
  const agent = agentOf(model, tools, SMALL);
  await all(agent.run("read on"));
  const { requests } = model;
  expect(requests).toHaveLength(21);
  for (const [n, request] of requests.slice(1).entries()) expect(resultsIn(request).at(-1)).toBe(pageOf({ n }));
  expect(Math.max(...requests.map(bytesOf))).toBeLessThan(16_000 * 3 * 0.8);
  const breaks = requests.filter((request, n) => n && !textOf(request).startsWith(textOf(requests[n - 1])));
  expect(breaks.length).toBeLessThanOrEqual(4);
  const [, id] = resultsIn(requests.at(-1))[0].match(/Set aside.*id "(\w+)"/);
  expect(await readLater(agent, { id })).toBe(pageOf({ n: 0 }));
});

test("reading again what was set aside is no circle", async () => {
  const model = taking(...pages(10), ...pages(2));
  await all(agentOf(model, tools, SMALL).run("read on"));
  expect(textOf(model.requests.at(-1))).not.toMatch(/You repeated|No more calls/);
});

test("summaries keep the ids, and the results stay within reach", async () => {
  const model = taking(uses(["page", { n: 0 }], ["page", { n: 1, chars: 30_000 }]));
  const agent = agentOf(model, tools, SMALL);
  await all(agent.run("read"));
  for (let n = 0; n < 8; n++) await all(agent.run("boxes and bags ".repeat(700)));
  expect(agent.history.filter(({ kind }) => kind === "result")).toEqual([]);
  expect(model.requests.filter(isSummary).length).toBeGreaterThan(1);
  const ids = [...textOf(model.requests.at(-1)).matchAll(/(\w{8}): page/g)].map(([, id]) => id);
  expect(await readLater(agent, { id: ids[0] })).toBe(pageOf({ n: 0 }));
  expect(await readLater(agent, { id: ids[1], search: "end-" })).toContain("end-1");
});

test("a summary never takes results that the model has yet to see", async () => {
  const model = taking(says("Ok."), says("Ok."), uses(...[0, 1, 2, 3, 4].map((n) => ["page", { n }])));
  const agent = agentOf(model, tools, SMALL);
  for (let n = 0; n < 3; n++) await all(agent.run("boxes and bags ".repeat(600)));
  expect(model.requests.filter(isSummary).map(textOf).join()).toMatch(/boxes/);
  expect(model.requests.filter(isSummary).map(textOf).join()).not.toMatch(/start-/);
  expect(textOf(model.requests.at(-1)).match(/start-\d/g)).toHaveLength(5);
});

test("a server with a smaller window than it was said to have gets shorter results, and no summary", async () => {
  const steps = [uses(...[0, 1, 2, 3].map((n) => ["page", { n, chars: 20_000 }]))];
  const overflow = new ThreadlingError(OVERFLOW, "Too long.", "");
  const model = scripted((request) => (bytesOf(request) > 15_000 ? overflow : (steps.shift() ?? says("Done."))));
  await all(agentOf(model, tools).run("compare"));
  expect(model.requests.filter(isSummary)).toEqual([]);
  expect(textOf(model.requests.at(-1)).match(/start-\d/g)).toHaveLength(4);
});

test("a smaller fallback sets results aside only for itself", async () => {
  const main = scripted([...pages(10), new Outage("model-unavailable", "Down.", "Wait."), says("Back.")]);
  const spare = taking();
  const agent = agentOf(main, tools, { fallback: { model: spare, modelId: "spare", ...SMALL } });
  await all(agent.run("read on"));
  await all(agent.run("and now?"));
  expect(spare.requests.map(textOf)).toEqual([expect.stringContaining("Set aside")]);
  expect(textOf(main.requests.at(-1)).match(/end-\d/g)).toHaveLength(10);
});

test("without read_more, nothing is set aside", async () => {
  const model = taking(...pages(10));
  await all(
    agentOf(model, tools, { ...SMALL, rules: [{ match: "builtin/read_more", policy: "deny" }] }).run("read on"),
  );
  expect(model.requests.some(isSummary)).toBe(true);
  expect(model.requests.map(textOf).join()).not.toContain("read_more");
});
