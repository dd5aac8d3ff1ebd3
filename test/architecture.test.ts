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

test("each folder imports only what the manual allows", () => {
  const faults = files.flatMap((file) => {
    const row = rowOf(file);
    if (!row) return [`${file} is in no folder of the table`];
    const allowed = (name) =>
      name.startsWith(".")
        ? [row.part, "core/", ...row.folders].some((folder) => posix.join(posix.dirname(file), name).startsWith(folder))
        : row.packages.includes(packageOf(name));
    return importsOf(file).flatMap((name) => (allowed(name) ? [] : [`${file} imports ${name}`]));
  });
  expect(faults).toEqual([]);
});

test("the table lists exactly the dependencies", () => {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  expect([...new Set(rows.flatMap(({ packages }) => packages))].sort()).toEqual(Object.keys(dependencies).sort());
});
