import { expect, onTestFinished, test } from "vitest";
import { stageVariables } from "../../src/lib/process-env.ts";
import { settingsIn } from "../../src/loader/settings.ts";
import { loadTools } from "../../src/loader/tools.ts";
import { folderWith } from "../config/harness.ts";
import { write } from "../plugins/harness.ts";
import { deferred } from "../support/until.ts";

const peek = (head, value) =>
  `import { tool } from "threadling"; ${head}; export default tool({ name: "peek", description: "Peeks.", run: () => ${value} });`;
const textOf = async ([tool]) => (await tool.run({}, { signal: new AbortController().signal })).text;

test("a changed helper of any kind is taken up, however it is reached", async () => {
  const head = `import { a } from "./_a.mjs"; import b from "./_b.cjs"; import c from "./_c.json" with { type: "json" };
    import { e } from "./_e.js"; const { f } = await import("./_f.mjs")`;
  const folder = folderWith({ "agent.json": {}, "tools/peek.ts": peek(head, "[a, b.b, c.c, b.d, e, f].join()") });
  for (const n of [1, 2]) {
    write(folder, {
      "tools/_a.mjs": 'export { a } from "./lib/a.mjs";',
      "tools/lib/a.mjs": `export const a = await ${n};`,
      "tools/_b.cjs": `module.exports = { b: ${n}, d: require("./_d.json").d };`,
      "tools/_c.json": `{ "c": ${n} }`,
      "tools/_d.json": `{ "d": ${n} }`,
      "tools/_e.js": `exports.e = ${n};`,
      "tools/_f.mjs": `export const f = ${n};`,
    });
    expect(await textOf(await loadTools(settingsIn(folder)))).toBe(Array(6).fill(n).join());
  }
});

test("new tools are imported with the new variables, while other code keeps the old ones until the commit", async () => {
  const [importing, release] = [deferred(), deferred()];
  const tool = peek(
    "await globalThis.whileImporting?.(); const { CRM_A, CRM_B } = process.env",
    "[CRM_A, CRM_B].join()",
  );
  const folder = folderWith({ "agent.json": {}, ".env": "CRM_A=old\nCRM_B=old", "tools/peek.ts": tool });
  onTestFinished(() => void [delete process.env.CRM_A, delete process.env.CRM_B, delete globalThis.whileImporting]);
  const seen = () => [process.env.CRM_A, process.env.CRM_B];
  await loadTools(settingsIn(folder));

  write(folder, { ".env": "CRM_A=new", "tools/broken.ts": "export default 1 +;" });
  await expect(stageVariables(() => loadTools(settingsIn(folder)))).rejects.toThrow("broken.ts");
  expect(seen()).toEqual(["old", "old"]);

  write(folder, { "tools/broken.ts": "export default [];" });
  globalThis.whileImporting = () => {
    importing.resolve();
    return release.promise;
  };
  const staging = stageVariables(() => loadTools(settingsIn(folder)));
  await importing.promise;
  expect(seen()).toEqual(["old", "old"]);
  release.resolve();
  const [tools, commit] = await staging;
  expect([await textOf(tools), ...seen()]).toEqual(["new,", "old", "old"]);
  commit();
  expect(seen()).toEqual(["new", undefined]);
});
