import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

/** The table in the manual is the rule: each row has a part of `src/`, and what it may import. */
const rows = readFileSync("docs/architecture.md", "utf8")
  .split("\n")
  .filter((line) => /^\| `[\w/.]+` (\|[^|]*){4}\|$/.test(line))
  .map((line) => line.split("|").map((cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, name]) => name)))
  .map(([, [part], , code, types, packages]) => ({ part, code, types, packages }));

const partOf = (path) => rows.find(({ part }) => path.startsWith(part))?.part;
const files = readdirSync("src", { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => path.endsWith(".ts"));

const IMPORT = /(?:^(?:import|export) (type )?[^;"]*\bfrom |\b(?:import|resolve|url\))\(\s*)"([\w@.][^" ]*)"/gm;

/** Each file of `src/` or package that a file imports, and whether for its types alone. */
function importsOf(file) {
  return [...readFileSync(`src/${file}`, "utf8").matchAll(IMPORT)]
    .filter(([, , name]) => !name.startsWith("node:") && name !== "../../package.json")
    .map(([, type, name]) =>
      name.startsWith(".")
        ? { path: posix.join(posix.dirname(file), name), isType: Boolean(type) }
        : { from: /^(@[^/]+\/)?[^/]+/.exec(name)[0] },
    );
}

test("each file is in a part of the table", () => {
  expect(files.filter((file) => !partOf(file))).toEqual([]);
});

test.each(rows)("$part imports just what the manual says", ({ part, code, types, packages }) => {
  const imports = files.filter((file) => partOf(file) === part).flatMap(importsOf);
  const others = (isType) =>
    new Set(
      imports
        .flatMap((one) => (one.isType === isType ? partOf(one.path) : []))
        .filter((other) => other !== part && other !== "util/"),
    );
  expect(others(false)).toEqual(new Set(code));
  expect([...others(true)].filter((other) => !code.includes(other)).sort()).toEqual(types.toSorted());
  expect(new Set(imports.flatMap(({ from }) => from ?? []))).toEqual(new Set(packages));
});

test("the table lists exactly the dependencies", () => {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  expect([...new Set(rows.flatMap(({ packages }) => packages))].sort()).toEqual(Object.keys(dependencies).sort());
});

test("a plug-in or a platform is known only to the lists that name it", () => {
  const folderOf = (path) => /^(plugins|platforms)\/(?!common\/|formats\/)[\w-]+\//.exec(path ?? "")?.[0];
  const isList = (file) => /^(plugins\/(index|servers)|app)\.ts$|^cli\//.test(file);
  const strangers = files
    .filter((file) => !isList(file))
    .flatMap((file) =>
      importsOf(file).flatMap(({ path }) =>
        folderOf(path) && folderOf(path) !== folderOf(file) ? `${file} imports ${path}` : [],
      ),
    );
  expect(strangers).toEqual([]);
});
