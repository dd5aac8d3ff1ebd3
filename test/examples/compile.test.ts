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

const proseOf = (page) => readFileSync(page, "utf8").replace(/^ *```.*?^ *```$/gms, "");

/** As GitHub makes them, where a repeated heading gets a number. */
function anchorsIn(page) {
  const names = [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
  return names.map((name, index) => {
    const earlier = names.slice(0, index).filter((other) => other === name).length;
    return earlier ? `${name}-${earlier}` : name;
  });
}

/** The page's links into the repository. */
function linksIn(page) {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([link, path, anchor]) => ({
    link,
    file: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  }));
}

test.each(PAGES)("each link in %s leads to a file, and to a heading that it has", (page) => {
  const broken = linksIn(page).filter(
    ({ file, anchor }) => !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

test("the manual's index links to every page", () => {
  const listed = ["docs/README.md", ...linksIn("docs/README.md").map(({ file }) => file)];
  expect(PAGES.filter((page) => page.startsWith("docs/") && !listed.includes(page))).toEqual([]);
});
