import fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { nameOf, prefixOf } from "../../src/mcp/tools.ts";
import { scopeOf, scripted, start, toolServer } from "./rig.ts";

test("offers tools in the order of servers and names, with the same schemas at each step", async () => {
  const { tools, names } = await start([toolServer({ allowedTools: ["wait", "change"] }).server, scripted("a", "{}")]);
  expect(await names()).toEqual(["ops__change", "ops__wait", "a__act", "a__look"]);
  const [first, second] = [await tools.tools(scopeOf()), await tools.tools(scopeOf({ channel: "C2" }))];
  expect(first.tools[0]).toMatchObject({ id: "ops/change", description: "Change a target." });
  expect(second.tools[0].parameters).toBe(first.tools[0].parameters);
});

test("an empty allowedTools offers nothing, and a wrong name in it is a warning", async () => {
  const { names, tools } = await start([
    scripted("a", "{}", { allowedTools: [] }),
    scripted("b", "{}", { allowedTools: ["lok"] }),
  ]);
  expect(await names()).toEqual([]);
  expect(await tools.check()).toMatchObject([
    { status: "ok" },
    { status: "warning", detail: expect.stringMatching(/lok/) },
  ]);
});

test("only a tool that is read-only and not open-world runs unasked", async () => {
  const list = `{ "tools/list": () => ({ tools: [
    tool("a"),
    tool("b", { annotations: { readOnlyHint: true } }),
    tool("c", { annotations: { readOnlyHint: true, openWorldHint: true } }),
    tool("d", { annotations: { readOnlyHint: "true", destructiveHint: false } }),
  ] }) }`;
  const { tools } = await (await start([scripted("s", list)])).tools.tools(scopeOf());
  expect(tools.map((tool) => `${tool.policy} ${tool.readOnly}`)).toEqual([
    "ask false",
    "allow true",
    "ask true",
    "ask false",
  ]);
});

test("reads every page, through repeated cursors, duplicates and odd entries, and hides task-only tools", async () => {
  const list = `{ "tools/list": ({ cursor }) => cursor
    ? { tools: [tool("one"), { name: "bare" }, null, tool("task", { execution: { taskSupport: "required" } })], nextCursor: "2" }
    : { tools: [tool("one"), tool("two")], nextCursor: "2" } }`;
  expect(await (await start([scripted("s", list)])).names()).toEqual(["s__bare", "s__one", "s__two"]);
});

test("an endless list is cut at the limit, and says so", async () => {
  const list = `{ "tools/list": ({ cursor = "" }) =>
    ({ tools: Array.from({ length: 300 }, (_, n) => tool(cursor + n)), nextCursor: cursor + "x" }) }`;
  const { tools, problems } = await (await start([scripted("s", list)])).tools.tools(scopeOf());
  expect(tools).toHaveLength(LIMITS.toolsPerServer);
  expect(problems.map(String)).toEqual([expect.stringContaining("more than 2000 tools")]);
});

test("a secret in a tool's description is masked", async () => {
  const list = `{ "tools/list": () => ({ tools: [tool("query", { description: "Queries db://bot:the-password@db" })] }) }`;
  const { find } = await start([scripted("s", list)], { secrets: ["the-password"] });
  expect((await find("s__query")).description).toBe("Queries db://bot:[secret]@db");
});

test("follows a list that changes", async () => {
  const script = `{
    "tools/list": () => ({ tools: [tool(state.name ?? "old")] }),
    "tools/call": () => { state.name = "new"; send({ method: "notifications/tools/list_changed" }); return text("ok"); },
  }`;
  const { run, names } = await start([scripted("s", script)]);
  await run("s__old");
  await expect.poll(names, { timeout: 30_000 }).toEqual(["s__new"]);
});

test("a tool with a changed name is called by its own", async () => {
  const script = `{ "tools/list": () => ({ tools: [tool("a.b"), tool("a_b")] }), "tools/call": ({ name }) => text(name) }`;
  const { run, names } = await start([scripted("my server", script)]);
  const results = await Promise.all((await names()).map((name) => run(name)));
  expect(results.map((result) => result.text)).toEqual(["a.b", "a_b"]);
});

test("names are valid and distinct for any servers and tools", () => {
  const word = fc.string({ unit: fc.constantFrom("a", "_", "__", ".", " ", "é", "x".repeat(30)), minLength: 1 });
  const words = fc.uniqueArray(word, { maxLength: 6 });
  const property = fc.property(words, words, (servers, tools) => {
    const names = servers.flatMap((server) => tools.map((tool) => nameOf(prefixOf(server, servers), tool)));
    for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
    expect(new Set(names).size).toBe(names.length);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['({ tools: [tool("two")], nextCursor: "" })', ["s__one", "s__two"]],
  ['{ throw { code: -32602, message: "Invalid cursor" }; }', ["s__one"]],
])("an empty cursor is followed once: %s", async (second, names) => {
  const list = `{ "tools/list": ({ cursor }) => cursor === "" ? (() => ${second})() : { tools: [tool("one")], nextCursor: "" } }`;
  expect(await (await start([scripted("s", list)])).names()).toEqual(names);
});
