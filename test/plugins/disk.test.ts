import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FILL, SMALL_QUOTA, wasRefused } from "../../scripts/soak/disk.ts";
import { addQuotas, sizeOf } from "../../src/lib/disk.ts";
import { MB } from "../../src/lib/limits.ts";
import { makeFolderInside, writeInside } from "../../src/lib/workspace.ts";
import { runSandboxed } from "../../src/plugins/shell/sandbox.ts";
import { tempDir } from "../cli/data/harness.ts";
import { says, uses } from "../support/model.ts";
import { testWith } from "../support/programs.ts";
import { onBothPlatforms } from "../support/team-test.ts";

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
]) {
  testWith("bwrap")(`a command is held to the quota, and the next can clean up: ${command}`, async () => {
    const workspace = workspaceOf(2 * MB);
    const run = (text) => runSandboxed(text, workspace, { hidden: [], skills: "/none" }, new AbortController().signal);
    expect((await run(command)).limit).toContain("limits.workspaceMegabytes");
    expect(await run("sleep 0.1; ls > /dev/null")).toEqual({ output: "", status: 0, limit: undefined });
    expect(await run("rm -r -- *; echo fits > next")).toEqual({ output: "", status: 0, limit: undefined });
  });
}

onBothPlatforms((test) => {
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
