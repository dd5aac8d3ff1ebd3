import { existsSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BLOCKS, EXAMPLES, PAGES } from "./manual.ts";
import { createProject, typeCheck } from "./project.ts";

const PROGRAMS = { ...EXAMPLES, ...Object.fromEntries(BLOCKS) };

function check(files) {
  const project = createProject(files);
  onTestFinished(project.remove);
  return typeCheck(project.path(), Object.keys(files));
}

test("the examples and the manual's code compile strictly, with the package's declarations", () => {
  expect(check(PROGRAMS)).toEqual({ status: 0, errors: "" });
});

test("a tool's arguments are inferred, and a wrong use does not compile", () => {
  expect(check({ "types.ts": readFileSync("test/examples/types.ts", "utf8") })).toEqual({ status: 0, errors: "" });
});

test.each(Object.entries(PROGRAMS))("%s imports only public names", (file, code) => {
  const names = [...code.matchAll(/\b(?:from|import|require)\s*\(?\s*["'`]([^"'`]+)/g)].map(([, name]) => name);
  const isPublic = (name) => /^(threadling|threadling\/bot|zod|node:.+)$/.test(name);
  const isExample = (name) => name.startsWith("./") && posix.join(posix.dirname(file), name) in EXAMPLES;
  expect(names.some((name) => name.startsWith("threadling"))).toBe(true);
  expect(names.filter((name) => !isPublic(name) && !isExample(name))).toEqual([]);
});

test("the haiku example is ten lines, and the README shows it", () => {
  const code = EXAMPLES["examples/haiku.ts"];
  expect(code.trimEnd().split("\n")).toHaveLength(10);
  expect(readFileSync("README.md", "utf8")).toContain(code);
});

test.each(PAGES)("each link in %s leads to a file, and to a heading that it has", (page) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const anchorsIn = (file) => [...readFileSync(file, "utf8").matchAll(/^#+ (.+)$/gm)].map(([, text]) => anchorOf(text));
  const prose = readFileSync(page, "utf8").replace(/`!\[[^`]*`/g, "");
  const links = [...prose.matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const file = path ? posix.join(posix.dirname(page), path) : page;
    return !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
