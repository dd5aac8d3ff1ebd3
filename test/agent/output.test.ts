import { expect, test } from "vitest";
import { z } from "zod";
import { agentOf, all, journalled, lastOf, says, scripted, throughJson, uses } from "./rig.ts";

const city = z.object({ city: z.string(), population: z.number() });
const OSLO = { city: "Oslo", population: 717_000 };
const json = (value) => says(JSON.stringify(value));

test.for([
  ["zod", city],
  ["JSON Schema", z.toJSONSchema(city)],
])("a wrong answer goes back with its reasons, for a schema of %s", async ([, output]) => {
  const model = scripted([says("It is large."), json({ city: "Oslo" }), json(OSLO)]);
  const events = await all(agentOf(model).run("How large?", { output }));
  expect(events.filter(({ type }) => type !== "text")).toMatchObject([
    { type: "retract" },
    { type: "retract" },
    { type: "done", output: OSLO, usage: { input: 30 } },
  ]);
  expect(model.requests.map(({ messages }) => messages.at(-1).text)).toEqual([
    expect.stringMatching(/How large.*"population"/s),
    expect.stringContaining("not JSON"),
    expect.stringMatching(/does not fit: .*population.*Give your/),
  ]);
});

test.for([
  ["a code block", city, says(`\`\`\`json\n${JSON.stringify(OSLO)}\n\`\`\``), OSLO],
  ["task_complete", city, uses(["task_complete", { summary: OSLO }]), OSLO],
  ["a list", z.array(z.number()), says("[1, 2]"), [1, 2]],
  ["false", z.boolean(), says("false"), false],
  ["null", z.null(), says("null"), null],
  ["a transform", z.object({ n: z.string().transform(Number) }), json({ n: "4" }), { n: 4 }],
])("the output may be %s", async ([, output, reply, value]) => {
  expect((await lastOf(agentOf(scripted([reply])).run("go", { output }))).output).toEqual(value);
});

test("the fourth wrong answer is an error, and the next task has no schema", async () => {
  const model = scripted(() => says("No."));
  const agent = agentOf(model);
  await expect(all(agent.run("go", { output: city }))).rejects.toMatchObject({ code: "output" });
  expect(model.requests).toHaveLength(4);
  expect(await lastOf(agent.run("just talk"))).toEqual({ type: "done", text: "No.", usage: expect.anything() });
});

test.for([
  ["an approval", uses(["guarded"]), { approve: true }],
  ["a question", uses(["ask_question", { question: "Which?" }]), { text: "Oslo" }],
])("the schema holds across %s, also in another process", async ([, reply, answer]) => {
  const { tools } = journalled();
  const first = agentOf(scripted([reply]), tools);
  await all(first.run("go", { output: city }));
  const history = throughJson(first.history);
  const resumed = (options, ...replies) =>
    lastOf(agentOf(scripted(replies), tools, { history }).resume(answer, options));
  expect((await resumed({}, json({}), json(OSLO))).output).toEqual(OSLO);
  const output = city.refine(({ population }) => population > 0);
  expect((await resumed({ output }, json({ ...OSLO, population: 0 }), json(OSLO))).output).toEqual(OSLO);
});

test("wrong answers count across the step limit", async () => {
  const agent = agentOf(
    scripted(() => says("No.")),
    [],
    { maxSteps: 2 },
  );
  expect(await lastOf(agent.run("go", { output: city }))).toMatchObject({ wait: { type: "limit" } });
  await expect(all(agent.resume())).rejects.toMatchObject({ code: "output" });
});

test.for([null, "json", [], { type: "nonsense" }, z.date()].map((one) => [one]))(
  "a wrong schema is refused: %#",
  async ([output]) => {
    const agent = agentOf(scripted([]));
    await expect(all(agent.run("go", { output }))).rejects.toMatchObject({ code: "options" });
    expect(agent.history).toEqual([]);
  },
);
