import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { tool } from "../../src/agent/define-tool.ts";
import { agentOf, all, resultsIn, says, scripted, uses } from "./rig.ts";

const base = { name: "pager", description: "Pages.", run: () => "ok" };
const context = { signal: new AbortController().signal, progress() {} };
const SCHEMAS = {
  zod: z.object({ team: z.string(), level: z.number().default(2) }),
  "zod and an id": z.object({ team: z.string(), level: z.number().default(2) }).meta({ id: "Page" }),
  "JSON Schema": {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: { team: { type: "string" }, level: { type: "number", default: 2 } },
    required: ["team"],
  },
};

test.for(Object.entries(SCHEMAS))("with %s, arguments are checked before anyone is asked", async ([, parameters]) => {
  const pager = tool({ ...base, parameters, run: (args) => args });
  expect(pager.parameters).toMatchObject({ type: "object", required: ["team"] });
  const model = scripted([uses(["pager", { team: 7 }]), uses(["pager", { team: "db" }]), says("Ok")]);
  const agent = agentOf(model, [pager]);
  expect((await all(agent.run("go"))).at(-1).wait.args).toEqual({ team: "db" });
  await all(agent.resume({ approve: true }));
  expect(resultsIn(model.requests[2])).toEqual([
    expect.stringMatching(/not run.*team: .*string/),
    '{"team":"db","level":2}',
  ]);
});

test.for([
  [{ name: undefined }, /A tool has no name/],
  [{ name: "page team" }, /wrong name/],
  [{ name: "ops__page" }, /wrong name/],
  [{ description: "" }, /wrong description/],
  [{ run: undefined, execute() {} }, /unknown option, execute/],
  [{ readOnly: "false" }, /wrong readOnly/],
  [{ policy: "always" }, /wrong policy/],
  [{ timeoutSeconds: 0 }, /wrong timeoutSeconds/],
  [{ parameters: z.string() }, /do not describe an object/],
  [{ parameters: { team: z.string() } }, /cannot be used/],
  [{ parameters: z.object({ at: z.date() }) }, /Date/],
  [{ parameters: z3.object({}) }, /gives no JSON Schema/],
  [{ parameters: { type: "object", properties: { a: { type: "text" } } } }, /cannot be used/],
])("a wrong definition is refused: %o", ([wrong, message]) => {
  expect(() => tool({ ...base, ...wrong })).toThrow(message);
});

test("it gives text for any value, and what it throws fails that call alone", async () => {
  const circular = {};
  circular.self = circular;
  const values = [
    ...["text", { a: [1] }, 0, undefined, new Map([["ids", new Set([1n])]]), circular].map((value) => () => value),
    ...["plain", { message: "No such row." }].map((thrown) => () => Promise.reject(thrown)),
  ];
  const tools = values.map((run, n) => tool({ ...base, name: `t${n}`, readOnly: true, run }));
  const agent = agentOf(scripted([uses(...tools.map(({ name }) => [name])), says("Ok")]), tools);
  const ends = (await all(agent.run("go"))).filter(({ type }) => type === "tool_end");
  expect(ends.map(({ outcome, text }) => `${outcome} ${text}`)).toEqual([
    ...["ok text", 'ok {"a":[1]}', "ok 0", "ok (no output)"],
    ...['ok {"ids":["1"]}', expect.stringMatching(/^ok The tool ran, but .*circular/)],
    ...["failed plain", "failed No such row."],
  ]);
});

test("a call that hangs ends at its deadline, which progress moves", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  let inner;
  const run = (_args, given) => new Promise(() => Object.assign(inner, given));
  inner = {};
  const write = tool({ ...base, timeoutSeconds: 10, run }).run({}, context);
  await vi.advanceTimersByTimeAsync(9000);
  inner.progress("half");
  await vi.advanceTimersByTimeAsync(9000);
  expect(inner.signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1000);
  expect([await write, inner.signal.aborted]).toEqual([
    { outcome: "unknown", text: expect.stringContaining("10 seconds") },
    true,
  ]);

  const read = expect(tool({ ...base, readOnly: true, run }).run({}, context)).rejects.toThrow("5 minutes");
  await vi.advanceTimersByTimeAsync(300_000);
  await read;
  expect(vi.getTimerCount()).toBe(0);
});
