import { cpSync } from "node:fs";
import { describe, expect } from "vitest";
import { threadling, withoutChat } from "../cli/harness.ts";
import { call, openingPrompt, write } from "../plugins/harness.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms, teamTest } from "../support/team-test.ts";

const GREETER = `import { tool } from "threadling";
import { definePlugin } from "threadling/bot";
import { z } from "zod";

const schema = z.strictObject({ greeting: z.string(), apiKey: z.string().optional(), times: z.int().default(1) });

export default definePlugin({ schema }, (host) => ({
  name: "greeter",
  tools: [tool({ name: "greet", description: "Greets.", readOnly: true, run: () => host.options })],
  check: async () => [{ name: "Greeter", status: "ok", detail: host.options.greeting }],
}));
`;
const greeter = (options) => ({ plugins: [{ use: "./greeter.ts", options }] });
const greet = async (team) => JSON.parse(await call(team, "greet", {}));

onBothPlatforms((test) => {
  test("a plug-in gets its options, and new ones after a reload that passes its schema", async ({ team }) => {
    write(team.dir, { "greeter.ts": GREETER });
    await team.start(greeter({ greeting: "Hello" }));
    expect(await greet(team)).toEqual({ greeting: "Hello", times: 1 });

    expect(await team.reload(greeter({ greeting: "Hi", times: 2 }))).toEqual([]);
    await expect(team.reload({ ...greeter({ greting: "Yo" }), exit: "two-replies" })).rejects.toThrow(
      /plugins\[0\].options.greting is not a setting. Did you mean "greeting"/,
    );
    expect(team.settings.exit).toBe("first-reply");
    expect(await greet(team)).toEqual({ greeting: "Hi", times: 2 });
  });
});

const test = teamTest("slack");

test("a change to the list needs a restart, and is reported until then", async ({ team }) => {
  write(team.dir, { "greeter.ts": GREETER });
  await team.start(greeter({ greeting: "Hello" }));
  expect(await team.reload({ plugins: [] })).toEqual(["plugins"]);
  expect(await team.reload({ plugins: [] })).toEqual(["plugins"]);
  expect(await greet(team)).toMatchObject({ greeting: "Hello" });
});

test("variables in options are filled in, and keys are masked", async ({ team }) => {
  write(team.dir, { "greeter.ts": GREETER, ".env": "WORD=Servus\nOTHER=a-key-that-nobody-may-see" });
  await team.start(greeter({ greeting: "${env:WORD}", apiKey: "${env:OTHER}" }));
  const { greeting, apiKey } = await greet(team);
  expect(greeting).toBe("Servus");
  expect(apiKey).not.toMatch(/nobody|env:/);
});

test.for([
  ["an ES module", { type: "module", exports: { import: "./lib/main.js" } }, "export { default } from './other.js';"],
  ["CommonJS", { main: "lib/main.js" }, "module.exports = require('./other.js');"],
])("an npm package may be %s", async ([, manifest, main], { team }) => {
  const [head, exported] = manifest.type
    ? ['import { tool } from "threadling";', "export default"]
    : ['const { tool } = require("threadling");', "module.exports ="];
  write(`${team.dir}/node_modules/@team/greeter`, {
    "package.json": JSON.stringify({ name: "@team/greeter", ...manifest }),
    "lib/main.js": main,
    "lib/other.js": `${head} ${exported} (host) => ({ name: "greeter",
      tools: [tool({ name: "greet", description: "Greets.", readOnly: true, run: () => host.options })] });`,
  });
  await team.start({ plugins: [{ use: "@team/greeter", options: { nothing: null } }] });
  expect(await greet(team)).toEqual({ nothing: null });
});

test("`use` may name a folder, with an index or a package's `exports`", async ({ team }) => {
  write(team.dir, {
    "plugins/one/index.ts": "export default { name: 'one', prompt: 'First.' };",
    "two/package.json": JSON.stringify({ name: "two", type: "module", exports: "./lib/main.js" }),
    "two/lib/main.js": "export default { name: 'two', prompt: 'Second.' };",
  });
  await team.start({ plugins: [{ use: "plugins/one" }, { use: "./two" }] });
  expect(await openingPrompt(team)).toContain("First.\n\nSecond.");
  for (const use of ["plugins/gone", "gone.ts"])
    await expect(team.start({ plugins: [{ use }] })).rejects.toThrow("It was not found. Give its path");
});

test("a package may bring its own copy of zod", async ({ team }) => {
  const folder = `${team.dir}/node_modules/greeter`;
  cpSync("node_modules/zod", `${folder}/node_modules/zod`, { recursive: true, dereference: true });
  write(folder, {
    "package.json": JSON.stringify({ name: "greeter", type: "module", main: "main.js" }),
    "schema.js": "import { z } from 'zod'; export default z.strictObject({ greeting: z.string() });",
    "main.js": `import { definePlugin, tool } from "threadling/bot"; import schema from "./schema.js";
      export default definePlugin({ schema }, () => ({ name: "greeter",
        tools: [tool({ name: "greet", description: "Greets.", parameters: schema, readOnly: true, run: (args) => args })] }));`,
  });
  const using = (options) => ({ plugins: [{ use: "greeter", options }] });
  await expect(team.start(using({ greting: "Hi" }))).rejects.toThrow('Did you mean "greeting"');
  await team.start(using({ greeting: "Hi" }));
  expect(await call(team, "greet", { greeting: "Yo" })).toBe('{"greeting":"Yo"}');
});

test("an option past a limit of its schema is told that limit", async ({ team }) => {
  const limited = "z.string().min(5), apiKey: z.string().max(3), times: z.int().max(9)";
  write(team.dir, { "greeter.ts": GREETER.replace(/z\.string\(\), .*default\(1\)/, limited) });
  await expect(team.start(greeter({ greeting: "Hi", apiKey: "long", times: 10 }))).rejects.toThrow(
    /at least 5 characters.*at most 3 characters.*at most 9\./s,
  );
});

test("a declared secret is masked in a failed start, and in `doctor`'s findings", async ({ team }) => {
  const withPin = (create) => ({
    "own.ts": `import { definePlugin } from "threadling/bot";
      export default definePlugin({ secrets: ({ pin }) => [pin] }, ({ options: { pin } }) => ${create});`,
  });
  const agent = { plugins: [{ use: "./own.ts", options: { pin: "open-sesame" } }], servers: [] };
  write(team.dir, withPin("{ throw new Error('Refused ' + pin); }"));
  await expect(team.start(agent)).rejects.toThrow(/Refused (?!open)/);
  const finding = "{ name: 'Pin', status: 'warning', detail: 'Tried ' + pin, remedy: 'Change ' + pin }";
  write(team.dir, withPin(`({ name: 'x', check: () => [${finding}], tools() { throw new Error('No ' + pin); } })`));
  const { stdout } = await threadling(["doctor"], await withoutChat(team, agent));
  expect(stdout).toMatch(/Pin: Tried.*The plug-in x failed: `tools`: No/s);
  expect(stdout).not.toContain("sesame");
});

test("a plug-in's collection is apart from a built-in one of that name", async ({ team }) => {
  write(team.dir, {
    "peek.ts": `import { tool } from "threadling";
      export default (host) => ({ name: "peek",
        tools: [tool({ name: "peek", description: "Lists.", readOnly: true, run: () => host.collection("notes").list() })] });`,
  });
  await team.start({ plugins: [{ use: "peek.ts" }] });
  await call(team, "remember", { note: "Lunch is at noon." });
  expect(await call(team, "peek", {})).toBe("[]");
});

test("`chat`, `doctor` and `rules` load it too", async ({ team }) => {
  write(team.dir, { "greeter.ts": GREETER });
  const agent = { ...greeter({ greeting: "Hello" }), tools: [{ match: "local/greet", policy: "allow" }] };
  const where = await withoutChat(team, agent);
  team.model.script = ({ results }) => (results.length ? says(`Got ${results[0]}`) : uses(["greet", {}]));
  expect((await threadling(["chat"], { ...where, input: "greet me" })).stdout).toContain('"greeting":"Hello"');
  expect((await threadling(["rules", "local/greet"], where)).stdout).toMatch(/allow.*Decided by tools\[0\]/s);
  team.model.script = () => says("Hello.");
  const { checks } = JSON.parse((await threadling(["doctor", "--json"], where)).stdout);
  expect(checks).toContainEqual({ name: "Greeter", status: "ok", detail: "Hello" });
  expect(JSON.stringify(checks)).not.toContain("local/greet");
});

describe("a broken plug-in stops the start, and `doctor` reports it", () => {
  test.for([
    ["a syntax error", "\nexport default { name: 'x' ;", /\.\/own.ts, at own.ts:2: .*Unexpected token/],
    ["a throw on import", "\n\nthrow new Error('No luck.');", /own.ts:3: No luck/],
    ["a missing import", "\nimport 'not-installed';", /own.ts:2: Cannot find module 'not-installed'/],
    ["no default export", "export const plugin = { name: 'x' };", /own.ts:1: It has no default export/],
    ["a factory that throws", "export default () => {\n  throw new Error('No luck.');\n};", /own.ts:2: No luck/],
    ["an async factory", "\nexport default async () => ({ name: 'x' });", /own.ts:2: A plug-in is a promise/],
    [
      "a tool",
      "import { tool } from 'threadling'; export default tool({ name: 'x', description: 'X.', run() {} });",
      /own.ts:1: x is a tool, and not a plug-in/,
    ],
    [
      "a prompt that is a list",
      "export default { name: 'x', prompt: ['a'] };",
      /own.ts:1: The prompt of x is not text/,
    ],
    ["a lone command", "export default { name: 'x', commands: { word: 'x' } };", /own.ts:1: .* are not a list/],
    ["a wrong hook", "export default { name: 'x', aroundTool: true };", /own.ts:1: `aroundTool` .* is not a function/],
    [
      "a word that is taken",
      "export default { name: 'x', commands: [{ word: 'help' }] };",
      /own.ts:1: .*"help" is taken/,
    ],
  ])("%s", async ([, source, message], { team }) => {
    write(team.dir, { "own.ts": source });
    const agent = { plugins: [{ use: "./own.ts" }], servers: [] };
    await expect(team.start(agent)).rejects.toThrow(message);
    const { code, stdout } = await threadling(["doctor"], await withoutChat(team, agent));
    expect([code, stdout]).toEqual([1, expect.stringMatching(message)]);
  });

  test("so does one that is missing, or whose `start` rejects", async ({ team }) => {
    await expect(team.start({ plugins: [{ use: "./gone.ts" }, { use: "gone-package" }] })).rejects.toThrow(
      /2 plug-ins.*\.\/gone.ts: It was not found.*npm install gone-package/s,
    );
    await expect(team.start({ plugins: ["./own.ts"] })).rejects.toThrow('Write { "use": "./FILE.ts" }');
    write(team.dir, { "own.ts": "export default { name: 'x', async start() {\n throw new Error('No luck.'); } };" });
    await expect(team.start({ plugins: [{ use: "./own.ts" }] })).rejects.toThrow(/own.ts:2: No luck/);
  });
});
