import { existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { inheritedVariables } from "../../src/lib/process-env.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { loadTools } from "../../src/loader/tools.ts";
import { folderWith } from "../config/harness.ts";

const HEAD = 'import { tool } from "threadling";\nimport { z } from "zod";\n';
const definition = (name, run = '() => "ran"') => `tool({ name: "${name}", description: "Does it.", run: ${run} })`;
const good = (name, run) => `${HEAD}export default ${definition(name, run)};\n`;
const THROWS = 'throw new Error("It was imported.");';

function settingsWith(files, agent = {}, env = {}) {
  const inTools = Object.entries(files).map(([name, content]) => [`tools/${name}`, content]);
  const folder = folderWith({ "agent.json": agent, ...Object.fromEntries(inTools) });
  return loadSettings({ cwd: folder, env });
}

const namesIn = async (...given) => (await loadTools(settingsWith(...given))).map(({ name }) => name);
const run = (tool, args = {}) => tool.run(args, { signal: new AbortController().signal });

/** The error's lines, one for each broken file. */
async function brokenIn(settings, timeoutMs) {
  const error = await loadTools(settings, timeoutMs).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "tools", remedy: expect.stringContaining("tools/") });
  return error.message.split("\n").slice(1);
}

test("there are none without an agent's folder, or without tools/ in it", async () => {
  expect(await loadTools(loadSettings({ cwd: folderWith({ "tools/a.ts": THROWS }), env: {} }))).toEqual([]);
  expect(await namesIn({})).toEqual([]);
  expect(await loadTools(loadSettings({ cwd: folderWith({ "agent.json": {}, tools: "a file" }), env: {} }))).toEqual(
    [],
  );
});

test("a TypeScript tool runs with no node_modules, and nothing is written", async () => {
  const settings = settingsWith({
    "weather.ts": `${HEAD.replace('"zod"', '"zod/v4"')}enum Sky { Clear = "Sunny" }
const sky: Sky = await Promise.resolve(Sky.Clear);
export default tool({
  name: "weather", description: "The weather.", readOnly: true,
  parameters: z.object({ city: z.string() }),
  run: ({ city }) => sky + " in " + city,
});`,
  });
  const [weather] = await loadTools(settings);
  expect(weather).toMatchObject({ id: "local/weather", policy: "allow", parameters: { required: ["city"] } });
  expect(await run(weather, { city: "Oslo" })).toEqual({ outcome: "ok", text: "Sunny in Oslo" });
  expect(readdirSync(settings.folder, { recursive: true })).toHaveLength(3);
});

test("a tool reads its own variables from .env, and their new values after a reload", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ["CRM_TOKEN", "SECRET_KEY"]) vi.stubEnv(name, undefined);
  vi.stubEnv("CRM_REGION", "real");
  const source = `${good("crm", "() => read")}const read = ["CRM_TOKEN", "CRM_REGION", "SECRET_KEY"].map((name) => process.env[name]);`;
  const cwd = folderWith({ "agent.json": {}, "tools/crm.ts": source });
  for (const token of ["first", "second"]) {
    writeFileSync(join(cwd, ".env"), `CRM_TOKEN=${token}\nCRM_REGION=file\nSECRET_KEY=${"k".repeat(40)}`);
    const { CRM_TOKEN, CRM_REGION } = inheritedVariables();
    const [crm] = await loadTools(loadSettings({ cwd, env: { CRM_TOKEN, CRM_REGION } }));
    expect(JSON.parse((await run(crm)).text)).toEqual([token, "real", null]);
  }
});

test("a tool's key in .env is masked, but no short value and no other setting", () => {
  const cwd = folderWith({ "agent.json": {} });
  writeFileSync(join(cwd, ".env"), "CRM_TOKEN=0123456789abcdef\nDB_PASSWORD=postgres\nCRM_REGION=europe-north-west-1");
  expect(loadSettings({ cwd, env: {} }).secrets).toEqual(["0123456789abcdef"]);
});

test("each kind of script loads, in the order of the names", async () => {
  const typed = (name) => `${good(name)}const _: number = 1;`;
  const files = {
    "g.MJS": good("g"),
    "f.TS": typed("f"),
    "e.cjs": `const { tool } = require("threadling");\nmodule.exports = ${definition("e")};`,
    "d.mts": typed("d"),
    "c.mjs": good("c"),
    "b.js": good("b"),
    "a.ts": typed("a"),
  };
  expect(await namesIn(files)).toEqual([..."abcdefg"]);
});

test("helpers, types, tests, folders and other files are skipped", async () => {
  const names = ["_helper.ts", ".hidden.ts", "types.d.ts", "a.test.ts", "a.spec.js", "lib/b.ts", "c.ts/d.ts", "a.ts~"];
  const files = Object.fromEntries([...names, "README.md"].map((name) => [name, THROWS]));
  expect(await namesIn({ ...files, "a.ts": good("a") })).toEqual(["a"]);
});

test.each([
  { command: "node", args: ["tools/server.js"] },
  { command: "node", args: ["${workspaceFolder}/tools/server"] },
  { command: "./tools/server.js" },
  { command: "node", args: ["server.js"], cwd: "tools" },
  { command: "sh", args: ["-c", "exec node 'tools/server.js' --quiet"] },
  { command: "runner", args: ["--script=tools/server.js"] },
])("the script of the server %j is not imported", async (server) => {
  expect(await namesIn({ "server.js": THROWS, "a.ts": good("a") }, { servers: [server] })).toEqual(["a"]);
});

test("tools share a helper, which runs once", async () => {
  const counts = (name) => `import { next } from "./_count.js";\n${good(name, "next")}`;
  const helper = "let count: number = 0;\nexport const next = () => ++count;";
  const [a, b] = await loadTools(settingsWith({ "a.ts": counts("a"), "b.ts": counts("b"), "_count.ts": helper }));
  expect([(await run(a)).text, (await run(b)).text]).toEqual(["1", "2"]);
});

test.each([
  ["LF", (text) => text],
  ["a byte order mark and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("with %s, one error names each broken file, its line and the cause", async (_, save) => {
  const files = {
    "_bad.ts": "\nconst = ;",
    "_fails.mjs": '\n\n\n\nthrow new Error("The helper failed.");',
    "_fails.ts": '\nthrow new Error("The helper failed.");',
    "a.ts": good("taken"),
    "b.ts": `${HEAD}\nconst = 1;`,
    "c.mjs": `${HEAD}\n\nthrow new Error("No database.");`,
    "d.ts": `${HEAD}import "./_fails.ts";\nexport default ${definition("d")};`,
    "e.ts": `${HEAD}\nimport "./_fails.ts";\nexport default ${definition("e")};`,
    "f.ts": `${HEAD}import { x } from "not-installed";\nexport default x;`,
    "g.ts": `${HEAD}\nexport default tool({ name: "g", run() {} });`,
    "h.ts": `${HEAD}export const h = ${definition("h")};`,
    "i.ts": good("taken"),
    "j.ts": `${HEAD}import "./_bad.ts";`,
    "k.js": '\nthrow "Plain text.";',
    "l.ts": "\nexport default { name: 'l' };",
    "m.mjs": `${HEAD}import "./_fails.mjs";`,
    "n.js": `${HEAD}\nlet a; let a;`,
  };
  const saved = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, save(text)]));
  const settings = settingsWith(saved);
  const broken = await brokenIn(settings);
  expect(broken).toEqual(
    [
      /^- tools\/b.ts:4: .*Unexpected token/,
      /^- tools\/c.mjs:5: No database.$/,
      /^- tools\/d.ts:3: The helper failed. \(in tools\/_fails.ts:2\)$/,
      /^- tools\/e.ts:4: The helper failed. \(in tools\/_fails.ts:2\)$/,
      /^- tools\/f.ts:3: Cannot find module 'not-installed'$/,
      /^- tools\/g.ts:4: .*no description/,
      /^- tools\/h.ts:1: It has no default export/,
      /^- tools\/i.ts:3: tools\/a.ts has a tool named taken too/,
      /^- tools\/j.ts:3: .*Unexpected token.*\(in tools\/_bad.ts:2\)$/,
      /^- tools\/k.js:\d: Plain text.$/,
      /^- tools\/l.ts:2: It has no default export that is a tool/,
      /^- tools\/m.mjs:3: The helper failed. \(in tools\/_fails.mjs:5\)$/,
      /^- tools\/n.js:4: .*already been declared/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(broken.join()).not.toContain(settings.folder);
});

test("a file that cannot be read is a broken one", async () => {
  const settings = settingsWith({ "a.ts": Buffer.from("// modèle", "latin1") });
  symlinkSync("gone.ts", join(settings.folder, "tools", "b.ts"));
  expect(await brokenIn(settings)).toEqual([
    "- tools/a.ts:1: It is not UTF-8 text. Save it as UTF-8.",
    expect.stringMatching(/^- tools\/b.ts:1: .*no such file/),
  ]);
});

test("an import that never finishes is given up, and the files after it are still tried", async () => {
  const marks = 'import { writeFileSync } from "node:fs";\nwriteFileSync(__dirname + "/mark", "");';
  const settings = settingsWith({ "a.ts": `await new Promise(() => {});\n${good("a")}`, "b.ts": marks + good("b") });
  expect(await brokenIn(settings, 200)).toEqual([expect.stringMatching(/^- tools\/a.ts:\d: .*did not finish/)]);
  expect(existsSync(join(settings.folder, "tools", "mark"))).toBe(true);
});

test("a secret in the cause is masked", async () => {
  const settings = settingsWith(
    { "a.ts": 'throw new Error("Refused: the-model-key");' },
    {},
    { API_KEY: "the-model-key" },
  );
  expect(await brokenIn(settings)).toEqual(["- tools/a.ts:1: Refused: [secret]"]);
});

test("a file may export a list, in which every item must be a tool", async () => {
  const list = (...items) => `${HEAD}export default [${items.join(", ")}];\n`;
  expect(await namesIn({ "a.ts": list(definition("oak"), definition("elm")), "b.ts": list() })).toEqual(["oak", "elm"]);
  expect(await brokenIn(settingsWith({ "a.ts": list(definition("oak"), "{}") }))).toEqual([
    expect.stringMatching(/^- tools\/a.ts:3: .*a list of tools/),
  ]);
  expect(await brokenIn(settingsWith({ "a.ts": list(definition("oak"), definition("oak")) }))).toEqual([
    expect.stringContaining("has a tool named oak too"),
  ]);
});
