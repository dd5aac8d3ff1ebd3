import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { FILL, SMALL_QUOTA, wasRefused } from "../../scripts/soak/disk.ts";
import { addQuotas, sizeOf } from "../../src/lib/disk.ts";
import { MB } from "../../src/lib/limits.ts";
import { makeFolderInside, writeInside } from "../../src/lib/workspace.ts";
import { runSandboxed } from "../../src/plugins/shell/sandbox.ts";
import { tempDir } from "../cli/data/harness.ts";
import { keeper, saveOnce } from "../mcp/keeper.ts";
import { says, uses } from "../support/model.ts";
import { needProgram, testWith } from "../support/programs.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const SANDBOX = { hidden: [], skills: "/none", allowHosts: [], timeoutSeconds: 120 };

function workspaceOf(bytes) {
  const root = tempDir();
  addQuotas({ [root]: bytes });
  return join(root, "channel");
}

test("writes that run at once stay within the quota, and leave no part of a refused file", async () => {
  const workspace = workspaceOf(8 * MB);
  const writes = Array.from({ length: 20 }, (_, n) => writeInside(workspace, `${n}.bin`, Buffer.alloc(1.5 * MB)));
  const refused = (await Promise.allSettled(writes)).flatMap((one) => one.reason?.code ?? []);
  expect(new Set(refused)).toEqual(new Set(["quota"]));
  expect(refused.length).toBeLessThan(20);
  expect(readdirSync(workspace)).toHaveLength(20 - refused.length);
  expect(await sizeOf(workspace)).toBeLessThanOrEqual(8 * MB);
});

test("empty files and folders count, and a file in a full workspace can be emptied", async () => {
  const workspace = workspaceOf(MB);
  await writeInside(workspace, "large", Buffer.alloc(0.9 * MB));
  async function fill(make) {
    for (let n = 0; n < 100; n++) await make(n);
  }
  await expect(fill((n) => writeInside(workspace, `${n}.txt`, ""))).rejects.toMatchObject({ code: "quota" });
  await expect(fill((n) => makeFolderInside(workspace, `${n}`))).rejects.toMatchObject({ code: "quota" });
  await writeInside(workspace, "large", "");
  await writeInside(workspace, "next", "fits");
});

for (const command of [
  "head -c 50M /dev/zero > big",
  "seq 20000 | while read n; do : > $n; done",
  "mkdir $(seq 3000)",
  "for n in $(seq 30); do head -c 1M /dev/zero > $'\\xff'$n & done; wait",
  "mkdir -m 300 shut; for n in $(seq 30); do head -c 1M /dev/zero > shut/$n & done; wait",
]) {
  testWith("bwrap")(`a command is held to the quota, and the next can clean up: ${command}`, async () => {
    const workspace = workspaceOf(2 * MB);
    const run = (text) => runSandboxed(text, workspace, SANDBOX, new AbortController().signal);
    expect((await run(command)).limit).toContain("limits.workspaceMegabytes");
    expect(await sizeOf(workspace)).toBeLessThanOrEqual(2 * MB);
    writeFileSync(join(workspace, "from-a-server"), Buffer.alloc(3 * MB));
    expect(await run("sleep 0.1; ls > /dev/null")).toEqual({ output: "", status: 0, limit: undefined, refusals: [] });
    expect(await run("rm -r -- *; echo fits > next")).toEqual({
      output: "",
      status: 0,
      limit: undefined,
      refusals: [],
    });
  });
}

testWith("bwrap")("only what a command added is taken back, though it moved or grew older files", async () => {
  const workspace = workspaceOf(2 * MB);
  await writeInside(workspace, "moved", Buffer.alloc(MB));
  await writeInside(workspace, "log", "old");
  const command = "mv moved here; head -c 5M /dev/zero >> log";
  const { limit } = await runSandboxed(command, workspace, SANDBOX, new AbortController().signal);
  expect(limit).toContain("Its last writes were undone");
  expect(readFileSync(join(workspace, "here"))).toHaveLength(MB);
  expect(readFileSync(join(workspace, "log"), "utf8")).toBe("old");
});

testWith("bwrap")("files whose paths are too long to be counted do not stay", async () => {
  const workspace = workspaceOf(2 * MB);
  const run = (text) => runSandboxed(text, workspace, SANDBOX, new AbortController().signal);
  const name = "d".repeat(200);
  expect(await run(`for n in $(seq 25); do mkdir ${name}; cd ${name}; done; echo x > hidden`)).toMatchObject({
    status: 0,
  });
  expect(await run("find . -name hidden")).toMatchObject({ output: "", status: 0 });
});

testWith("bwrap")("files that replaced an older one are kept past the quota", async () => {
  const workspace = workspaceOf(2 * MB);
  await writeInside(workspace, "archive", "the only copy");
  const command = "mkdir out; mv archive /tmp; truncate -s 1500K out/a out/b";
  const { limit } = await runSandboxed(command, workspace, SANDBOX, new AbortController().signal);
  expect(limit).toContain("limits.workspaceMegabytes");
  expect(readdirSync(join(workspace, "out"))).toEqual(["a", "b"]);
});

testWith("bwrap")("commands that fill a disk between two checks leave the reserve whole", (_, context) => {
  const unshare = needProgram(context, "unshare");
  const root = tempDir();
  const onSmallDisk = ["-Urm", "sh", "-c", 'mount -t tmpfs -o size=40m tmpfs "$0" && exec "$@"', root];
  if (spawnSync(unshare, [...onSmallDisk, "true"]).status !== 0) context.skip("a small disk needs a mount namespace");
  const source = (path) => JSON.stringify(new URL(`../../src/${path}`, import.meta.url));
  const script = `
    import { addQuotas, readDisk } from ${source("lib/disk.ts")};
    import { runSandboxed } from ${source("plugins/shell/sandbox.ts")};
    const root = ${JSON.stringify(root)};
    addQuotas({ [root]: 1e9 });
    const command = "for n in $(seq 60); do fallocate -l $((n < 9 ? 8000 : 60))K $RANDOM$n & done; wait";
    for (let n = 0; n < 3; n++) {
      const { limit } = await runSandboxed(command, root + "/channel", ${JSON.stringify(SANDBOX)}, new AbortController().signal);
      console.log(JSON.stringify({ limit, ...readDisk(root) }));
    }`;
  const lines = execFileSync(unshare, [
    ...onSmallDisk,
    process.execPath,
    "--import=tsx",
    "--input-type=module",
    "-e",
    script,
  ]);
  const runs = String(lines)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(runs[0].limit).toContain("reserved for conversations");
  expect(runs.map(({ free, reserve }) => free >= reserve)).toEqual([true, true, true]);
});

onBothPlatforms((test) => {
  test("a full workspace refuses the writes of a server that is given it", async ({ team }) => {
    team.model.script = saveOnce;
    await team.start({ ...keeper({ cwd: "${workspace}" }), limits: { workspaceMegabytes: 1 } });
    const big = join(team.env.DATA_DIR, "workspaces", "shared", "big");
    mkdirSync(dirname(big), { recursive: true });
    writeFileSync(big, Buffer.alloc(2 * MB));
    await team.mention("save").shows("its quota is 1 MB");
    rmSync(big);
    await team.mention("save").shows("kept");
  });

  test("an attachment past the quota is not saved, and its sender is told", async ({ team }) => {
    team.model.script = () => says("Seen.");
    await team.start({ limits: { workspaceMegabytes: 1 } });
    const thread = team.mention("read this", { files: [{ name: "big.txt", data: "word ".repeat(0.3 * MB) }] });
    await thread.shows("Seen.");
    expect(thread.text).toContain("its quota is 1 MB");
    expect(await sizeOf(join(team.env.DATA_DIR, "workspaces"))).toBeLessThan(0.1 * MB);
  });

  test("where admins are listed, only they delete a channel's files", async ({ team }) => {
    const { member, admin } = team.people;
    const replies = [uses(["files__write_file", { path: "plan.md", content: "x" }]), says("Written.")];
    team.model.script = () => replies.shift();
    await team.start({ servers: [{ builtin: "files" }], access: { admins: [admin] } });
    const thread = team.mention("write it");
    await thread.shows("Written.");
    thread.mention("disk");
    await thread.press("Delete plan.md");
    await team.note(member, /Only an admin/);
    await thread.press("Delete plan.md", admin);
    await team.note(admin, /Deleted/);
  });

  test("a script meets the quota, and people get back under it with `disk`", async ({ team }) => {
    const write = ["code__run", { code: 'files.write("note.txt", "x".repeat(300_000)); return "saved"' }];
    const replies = [uses(FILL), uses(write), says("Full."), uses(write), says("Written.")];
    team.model.script = () => replies.shift();
    await team.start({ servers: [{ builtin: "code" }], limits: SMALL_QUOTA });
    const thread = team.mention("fill it");
    await thread.shows("Full.");
    expect(team.model.requests.at(-1).results.map(wasRefused)).toEqual([true, true]);
    thread.mention("disk");
    await thread.shows("of 4 MB");
    await thread.press("Delete fill");
    await team.note(team.people.member, /Deleted/);
    thread.mention("again");
    await thread.shows("Written.");
    expect(team.model.requests.at(-1).results.at(-1)).toContain("saved");
  });
});
