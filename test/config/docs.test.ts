import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, load } from "./harness.ts";

const read = (path) => readFileSync(path, "utf8");
const pages = ["README.md", ...readdirSync("docs", { recursive: true }).map((name) => `docs/${name}`)];
const blocks = pages
  .filter((page) => page.endsWith(".md") && existsSync(page))
  .flatMap((page) => [...read(page).matchAll(/^ *```jsonc\n(.*?)^ *```/gms)].map(([, text], n) => [page, n + 1, text]));

/** A value for each variable that the text names. */
function environmentFor(text) {
  const named = [...text.matchAll(/\$\{(?:env|input):([\w-]+)\}/g)].map(([, name]) => name);
  const names = ["SECRET_KEY", "HF_TOKEN", ...named.map((name) => name.replaceAll("-", "_").toUpperCase())];
  return Object.fromEntries(
    names.map((name) => [name, /URL$/.test(name) ? "https://example.com" : `hf_value_for_${name}`]),
  );
}

test.each(blocks)("%s: settings block %i loads", (_page, _number, text) => {
  expect(() => load(text, environmentFor(text))).not.toThrow();
});

const agents = readdirSync("examples").filter((name) => existsSync(join("examples", name, "agent.json")));

test.each(agents)("the example %s loads", (name) => {
  const [agent, prompt] = ["agent.json", "AGENTS.md"].map((file) => read(join("examples", name, file)));
  expect(load(agent, environmentFor(agent), { "AGENTS.md": prompt }).prompt).toBe(prompt.trim());
});

test(".env.example changes nothing until it is filled in", () => {
  const [plain, copied] = [load({}), load({}, {}, { ".env": read(".env.example") })];
  expect(copied).toEqual({ ...plain, folder: copied.folder, dataDir: copied.dataDir, botFiles: copied.botFiles });
});

test("agent.schema.json and the generated pages are what `npm run schema` writes", () => {
  const fresh = folderWith();
  execFileSync(process.execPath, ["--import", "tsx", "scripts/schema.ts", fresh]);
  for (const file of ["agent.schema.json", "docs/reference/settings.md", "docs/reference/commands.md"]) {
    expect(read(file), `${file} is stale: run \`npm run schema\``).toBe(read(join(fresh, file)));
  }
});

test("the reference of the settings names every key, and every variable of .env.example", () => {
  const keys = [];
  JSON.parse(read("agent.schema.json"), (key, value) => {
    if (key === "properties")
      keys.push(...Object.keys(value).filter((name) => /^(?!Read by)\w/.test(value[name].description ?? "")));
    return value;
  });
  const variables = read(".env.example").match(/\b[A-Z_]+(?==)/g);
  const named = read("docs/reference/settings.md").split(/[`.]/);
  expect([...variables, ...keys].filter((name) => !named.includes(name))).toEqual([]);
});

test("each page of the manual that the code or a deployment file names exists", () => {
  const sources = ["src", "scripts"].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).flatMap((name) => (name.endsWith(".ts") ? join(folder, name) : [])),
  );
  const files = [...sources, ".env.example", "Dockerfile", "compose.yaml", "compose.shell.yaml"];
  const named = files.flatMap((file) => read(file).match(/\bdocs\/[\w/-]+\.md/g) ?? []);
  expect(named).toContain("docs/reference/settings.md");
  expect(named.filter((page) => !existsSync(page))).toEqual([]);
});
