import { readdirSync, readFileSync } from "node:fs";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const list = (folder) => readdirSync(new URL(`../../${folder}`, import.meta.url), { recursive: true });

/** The programs in examples/, by path. */
export const EXAMPLES = Object.fromEntries(
  list("examples")
    .filter((name) => name.endsWith(".ts"))
    .map((name) => `examples/${name.replaceAll("\\", "/")}`)
    .map((path) => [path, read(path)]),
);

export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  "examples/README.md",
  ...list("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name.replaceAll("\\", "/")}`),
];

export const blocksIn = (page, language) =>
  [...read(page).matchAll(new RegExp(`^ *\`\`\`(?:${language})\\n(.*?)^ *\`\`\`$`, "gms"))].map(([, code]) => code);

/** A block opens with its file's name, or else equals a file in examples/. */
function fileOf(code, page) {
  const file = /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? Object.keys(EXAMPLES).find((path) => EXAMPLES[path] === code);
  if (!file) throw new Error(`This block of ${page} names no file, and equals no example:\n${code}`);
  return file;
}

/** Every TypeScript block as `[file, code]`. The architecture page only quotes the source. */
export const BLOCKS = PAGES.filter((page) => page !== "docs/architecture.md").flatMap((page) =>
  blocksIn(page, "ts|typescript").map((code) => [fileOf(code, page), code]),
);
