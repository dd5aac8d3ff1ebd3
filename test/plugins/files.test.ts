import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { builtin } from "../mcp/open.ts";
import { scopeOf, start, tempDir } from "../mcp/rig.ts";

async function filesWith(given = {}, settings = {}) {
  const rig = await start([builtin("files", settings)]);
  const at = (path) => join(scopeOf().workspace, path);
  mkdirSync(at("."), { recursive: true });
  for (const [path, content] of Object.entries(given)) {
    mkdirSync(join(at(path), ".."), { recursive: true });
    writeFileSync(at(path), content);
  }
  const call = (name, args) => rig.run(`files__${name}`, args);
  return { ...rig, at, call, text: async (name, args) => (await call(name, args)).text };
}

test("four tools are offered, the rest are in a group, and those that write are not read-only", async () => {
  const { tools } = await (await filesWith()).tools.tools(scopeOf());
  const ids = (keep) => tools.filter(keep).map(({ id }) => id.replace("files/", ""));
  expect(tools).toHaveLength(11);
  expect(ids((tool) => !tool.group)).toEqual(["edit_file", "list_directory", "read_text_file", "write_file"]);
  expect(ids((tool) => !tool.readOnly)).toEqual(["edit_file", "write_file", "create_directory", "move_file"]);
});

test("files are written, read, moved and described", async () => {
  const { text, at } = await filesWith({ "cafe\u0301.txt": "accent" });
  expect(await text("write_file", { path: "a/b/c.txt", content: "1\n2\n3\n" })).toBe("Successfully wrote to a/b/c.txt");
  expect(await text("read_text_file", { path: at("a/b/c.txt"), head: 2 })).toBe("1\n2");
  expect(await text("read_text_file", { path: "a/b/c.txt", tail: 2 })).toBe("2\n3");
  expect(await text("read_multiple_files", { paths: ["caf\u00e9.txt", "none"] })).toBe(
    "caf\u00e9.txt:\naccent\n\n---\nnone: Error - none: no such file or directory (ENOENT).",
  );
  expect(await text("create_directory", { path: "a/d/e" })).toBe("Successfully created directory a/d/e");
  expect(await text("move_file", { source: "a/b/c.txt", destination: "a/d" })).toBe("Destination already exists: a/d");
  await text("move_file", { source: "a/b/c.txt", destination: "a/c.txt" });
  expect(await text("list_directory", { path: "a" })).toBe("[DIR] b\n[FILE] c.txt\n[DIR] d");
  expect(await text("get_file_info", { path: "a/c.txt" })).toMatch(/^size: 6\n.*isFile: true/s);
  expect(await text("get_file_info", { path: "." })).toContain("isDirectory: true");
  expect(await text("write_file", { path: "x" })).toMatch(/^The arguments do not fit:.*content/);
  expect(await text("write_file", { path: ".", content: "" })).toContain("not a file");
});

test("UTF-16 is read as text, and a binary file is not", async () => {
  const { text } = await filesWith({ "a.txt": Buffer.from("\ufeffKöln\nRom", "utf16le"), "a.xlsx": Buffer.alloc(99) });
  expect(await text("read_text_file", { path: "a.txt", head: 1 })).toBe("Köln");
  expect(await text("read_text_file", { path: "a.xlsx" })).toContain("`a.xlsx`. It is not text");
});

test("head and tail refuse a binary file too, and pass over the NULs of a truncated log", async () => {
  const binary = Buffer.from(Array.from({ length: 999 }, (_, n) => n % 32));
  const { text } = await filesWith({ "a.bin": binary, "a.log": `${"\0".repeat(5001)}one\ntwo\n` });
  for (const lines of [{ head: 1 }, { tail: 1 }])
    expect(await text("read_text_file", { path: "a.bin", ...lines })).toContain("`a.bin`. It is not text");
  expect(await text("read_text_file", { path: "a.log", tail: 2 })).toBe("one\ntwo");
});

test("a tree and a search leave out what they are told to", async () => {
  const { text, at } = await filesWith({ "a.csv": "", "in/b.csv": "", "in/old/c.csv": "" });
  expect(JSON.parse(await text("directory_tree", { path: ".", excludePatterns: ["old"] }))).toEqual([
    { name: "a.csv", type: "file" },
    { name: "in", type: "directory", children: [{ name: "b.csv", type: "file" }] },
  ]);
  expect(await text("search_files", { path: "in", pattern: "**/*.csv", excludePatterns: ["old"] })).toBe(
    at("in/b.csv"),
  );
  expect(await text("search_files", { path: ".", pattern: "*.txt" })).toBe("No matches found");
});

test("edits are made all or not at all, and keep indentation, line ends and permissions", async () => {
  const { text, at } = await filesWith({ "latin.txt": Buffer.from([0x61, 0xe9]) });
  const source = "if a:\r\n    if b:\r\n        go()\r\n";
  writeFileSync(at("a.py"), source, { mode: 0o700 });
  const edits = [{ oldText: "if b:\n    go()", newText: "if c:\n    stay('$&')" }];
  expect(await text("edit_file", { path: "a.py", edits, dryRun: true })).toMatch(/^```diff\n.*\n\+ {4}if c:/s);
  const absent = { oldText: "absent", newText: "" };
  expect(await text("edit_file", { path: "a.py", edits: [...edits, absent] })).toContain("Could not find");
  expect(readFileSync(at("a.py"), "utf8")).toBe(source);
  await text("edit_file", { path: "a.py", edits });
  expect(readFileSync(at("a.py"), "utf8")).toBe("if a:\r\n    if c:\r\n        stay('$&')\r\n");
  expect(statSync(at("a.py")).mode & 0o777).toBe(0o700);
  expect(await text("edit_file", { path: "latin.txt", edits })).toContain("not UTF-8");
});

test("a large file, a pipe and a runaway search are refused", async () => {
  const { text, at } = await filesWith({ "large.log": "first\n", ["a".repeat(200)]: "a".repeat(3e6) });
  truncateSync(at("large.log"), 2 ** 30);
  expect(await text("read_text_file", { path: "large.log" })).toContain("over the limit of 25 MB");
  expect(await text("read_text_file", { path: "large.log", head: 1 })).toBe("first");
  execFileSync("mkfifo", [at("pipe")]);
  for (const name of ["read_text_file", "read_media_file", "write_file"])
    expect(await text(name, { path: "pipe", content: "" })).toContain("not a file");
  expect(await text("list_directory", { path: "pipe" })).toContain("not a directory");
  const runaway = text("search_files", { path: ".", pattern: `${"*a".repeat(20)}*b` });
  const other = text("search_files", { path: ".", pattern: "*.log" });
  expect(await Promise.race([runaway, other])).toBe(at("large.log"));
  expect(await runaway).toContain("takes over 10 seconds");
});

test("no path leads outside, and a link inside works", async () => {
  const [{ text, at }, outside] = [await filesWith({ "own.txt": "own" }), tempDir()];
  writeFileSync(join(outside, "key"), "walnut");
  const links = {
    folder: outside,
    file: join(outside, "key"),
    dangling: join(outside, "new"),
    loop: "loop",
    near: "own.txt",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, at(name));
  for (const path of [
    "..",
    "../x",
    "~/x",
    outside,
    "folder",
    "folder/key",
    "folder/new/deep",
    "file",
    "dangling",
    "loop",
  ]) {
    const args = { path, content: "x", edits: [], pattern: "*", source: "own.txt", destination: path };
    const names = ["read_text_file", "write_file", "edit_file", "create_directory", "list_directory", "move_file"];
    for (const name of [...names, "get_file_info", "search_files"])
      expect(await text(name, args), `${name} ${path}`).toContain("leads outside the workspace");
  }
  expect(await text("directory_tree", { path: "." })).not.toContain("key");
  expect(readdirSync(outside)).toEqual(["key"]);
  expect(await text("read_text_file", { path: "near" })).toBe("own");
});

test.runIf(process.platform === "linux")(
  "a folder that is swapped for a link during a call leads nowhere",
  async () => {
    const [{ text, at }, outside] = [await filesWith({ "real/key": "own" }), tempDir()];
    writeFileSync(join(outside, "key"), "walnut");
    symlinkSync(outside, at("link"));
    const swap = `console.log(); for (;;) for (const name of ["real", "link"]) try {
    fs.renameSync(name, "swapped"); fs.renameSync("swapped", name);
  } catch { try { fs.rmSync("swapped", { recursive: true }); } catch {} }`;
    const swapper = spawn(process.execPath, ["-e", swap], { cwd: at(".") });
    onTestFinished(() => swapper.kill("SIGKILL") && once(swapper, "exit"));
    await once(swapper.stdout, "data");
    for (let n = 0; n < 400; n++) expect(await text("read_text_file", { path: "swapped/key" })).not.toBe("walnut");
    for (let n = 0; n < 200; n++) await text("write_file", { path: "swapped/new", content: "" });
    expect(readdirSync(outside)).toEqual(["key"]);
  },
  60_000,
);

test("the scope `shared` gives every channel one folder, and `allowedTools` is kept and checked", async () => {
  const allowedTools = ["write_file", "read_text_file", "wirte_file"];
  const { run, names, tools } = await filesWith({}, { scope: "shared", allowedTools });
  await run("files__write_file", { path: "a", content: "both" });
  expect((await run("files__read_text_file", { path: "a" }, { scope: scopeOf({ channel: "C2" }) })).text).toBe("both");
  expect(await names()).toHaveLength(2);
  expect(await tools.check()).toMatchObject([{ status: "warning", detail: "It has no tool named wirte_file." }]);
});
