import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, threadling } from "./cli/harness.ts";
import { says } from "./support/model.ts";
import { teamTest } from "./support/team-test.ts";

/** The manual's table is the rule: it lists the layers of `src/`, lowest first. */
const LAYERS = [...readFileSync("docs/architecture.md", "utf8").matchAll(/^\| `([\w.]+\/|\w+\.ts)` \|/gm)].map(
  ([, layer]) => layer,
);
const LISTS = ["plugins/agent.ts", "plugins/index.ts", "plugins/library.ts", "plugins/servers.ts"];
const IMPORT = /(?:\bfrom |\bimport |\b(?:import|URL)\(\s*)"(\.[^"]*\.ts)"/g;

const files = readdirSync("src", { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => path.endsWith(".ts"));
const textOf = (file) => readFileSync(`src/${file}`, "utf8");
/** Type imports and dynamic imports count too. */
const imports = files.flatMap((from) =>
  [...textOf(from).matchAll(IMPORT)].map(([, path]) => ({ from, to: posix.join(posix.dirname(from), path) })),
);
const layerOf = (file) => LAYERS.findIndex((layer) => file.startsWith(layer));
const folderOf = (file, parent) => new RegExp(`^${parent}/[\\w-]+/`).exec(file)?.[0];
const importsWhere = (isWrong) => imports.filter(isWrong).map(({ from, to }) => `${from} imports ${to}`);

test("each file is in a layer", () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
});

test("no layer imports one above it", () => {
  expect(importsWhere(({ from, to }) => layerOf(to) > layerOf(from))).toEqual([]);
});

test("a plug-in imports only its own folder, the port and lib/", () => {
  const isOpenTo = (own, to) => to.startsWith(own) || to === "port/index.ts" || to.startsWith("lib/");
  expect(importsWhere(({ from, to }) => folderOf(from, "plugins") && !isOpenTo(folderOf(from, "plugins"), to))).toEqual(
    [],
  );
});

test("only the lists import a plug-in", () => {
  const isStranger = ({ from, to }) => folderOf(to, "plugins") && folderOf(to, "plugins") !== folderOf(from, "plugins");
  expect(importsWhere((one) => isStranger(one) && !LISTS.includes(one.from))).toEqual([]);
});

test("no platform imports another", () => {
  const folder = (file) => folderOf(file, "platforms");
  const isOther = ({ from, to }) =>
    folder(from) && folder(to) && ![folder(from), "platforms/common/"].includes(folder(to));
  expect(importsWhere(isOther)).toEqual([]);
});

test("the package exports all that the built-in plug-ins use of the port", () => {
  expect(textOf("bot.ts")).toContain('export * from "./port/index.ts";');
});

teamTest("slack")("with every plug-in's folder and line deleted, the bot compiles and answers", async ({ team }) => {
  const copy = emptyFolder();
  for (const path of ["src", "scripts/bundle.ts", "package.json", "tsconfig.json"])
    cpSync(path, join(copy, path), { recursive: true });
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
  for (const list of LISTS) writeFileSync(join(copy, "src", list), "export {};\n");
  for (const folder of new Set(files.flatMap((file) => folderOf(file, "plugins") ?? []))) {
    rmSync(join(copy, "src", folder), { recursive: true });
  }
  execFileSync("npx", ["tsc", "--noEmit"], { cwd: copy, stdio: "inherit" });
  execFileSync("npx", ["tsx", "scripts/bundle.ts"], { cwd: copy, stdio: "inherit" });

  const entry = join(copy, "dist/cli/main.js");
  team.model.script = () => says("Still here.");
  await team.spawn({ servers: undefined }, { entry });
  await team.mention("hello").shows("Still here.");
  expect((await threadling(["--help"], { cwd: team.dir, node: [entry] })).stdout).not.toContain("console");
});
