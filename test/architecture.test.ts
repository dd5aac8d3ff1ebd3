import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

/** The table in the manual is the rule: each row has a folder, and the folders and packages that it may import. */
const rows = readFileSync("docs/architecture.md", "utf8")
  .split("\n")
  .filter((line) => /^\| `[\w/.]+` \|.*\|.*\|.*\|$/.test(line))
  .map((line) => line.split("|").map((cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, name]) => name)))
  .map(([, [part], , folders, packages]) => ({ part, folders, packages }));

const rowOf = (path) => rows.find(({ part }) => path.startsWith(part));
const files = readdirSync("src", { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => path.endsWith(".ts"));

function importsOf(file) {
  const found = readFileSync(`src/${file}`, "utf8").matchAll(/(?:\bfrom |\bimport\(\s*|\.resolve\()"([\w@.][^" ]*)"/g);
  return [...found].map(([, name]) => name).filter((name) => !name.startsWith("node:"));
}

const packageOf = (name) => /^(@[^/]+\/)?[^/]+/.exec(name)[0];

/** What a file needs from outside its own folder and `core/`: other parts of `src/`, and packages. */
function needsOf(file) {
  const { part } = rowOf(file);
  return importsOf(file)
    .map((name) => (name.startsWith(".") ? posix.join(posix.dirname(file), name) : packageOf(name)))
    .filter((name) => !name.startsWith(part) && !name.startsWith("core/"));
}

test("each file is in a folder of the table", () => {
  expect(files.filter((file) => !rowOf(file))).toEqual([]);
});

test.each(rows)("$part imports just what the manual says", ({ part, folders, packages }) => {
  const needs = files.filter((file) => file.startsWith(part)).flatMap(needsOf);
  const named = needs.map((name) => folders.find((folder) => name.startsWith(folder)) ?? name);
  expect(new Set(named)).toEqual(new Set([...folders, ...packages]));
});

test("the table lists exactly the dependencies", () => {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  expect([...new Set(rows.flatMap(({ packages }) => packages))].sort()).toEqual(Object.keys(dependencies).sort());
});
