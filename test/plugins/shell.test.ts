import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { randomId } from "../../src/lib/ids.ts";
import { here, scopeOf, skippableTime, start, tempDir } from "../mcp/rig.ts";
import { listen } from "../support/loopback.ts";
import { until } from "../support/until.ts";
import { sandboxed, settingsWith, shellOf } from "./shell-rig.ts";

/** A command that sleeps under a name of its own, and how many such processes there are. */
function sleeper() {
  const name = `sleeper-${randomId()}`;
  const isOne = (id) => {
    try {
      return readFileSync(`/proc/${id}/cmdline`, "utf8").startsWith(name);
    } catch {
      return false;
    }
  };
  return {
    sleep: `setsid bash -c 'exec -a ${name} sleep 600'`,
    count: () => readdirSync("/proc").filter(isOne).length,
  };
}

sandboxed("a command runs unasked in the workspace, and gives its output and status", async () => {
  const { sh, find } = await shellOf();
  expect(await find("shell__run")).toMatchObject({ id: "shell/run", policy: "allow", readOnly: false });
  expect(await sh("echo é > a.txt; cat a.txt; echo b > /dev/stderr; awk 'BEGIN { print 3 }'; cat")).toEqual({
    outcome: "ok",
    text: "é\nb\n3\n",
  });
  expect(readFileSync(join(scopeOf().workspace, "a.txt"), "utf8")).toBe("é\n");
  expect(await sh("echo no; exit 3")).toEqual({ outcome: "failed", text: "[Exit status 3]\nno" });
  expect((await sh("ls", { scope: scopeOf({ channel: "C2" }) })).text).toBe("(no output)");
  expect((await sh(`# ${"é".repeat(60_000)}`)).text).toContain("over 100 KB");
});

sandboxed("it writes nowhere else, and has no network, environment or file of the bot", async () => {
  let reached = 0;
  const site = await listen((_request, response) => response.end(String(++reached)));
  onTestFinished(site.close);
  vi.stubEnv("BOT_SECRET", "walnut");
  onTestFinished(() => vi.unstubAllEnvs());
  const { folder, entry } = settingsWith({ ".env": "KEY=walnut" });
  const { sh, dataDir } = await shellOf(entry);
  const tried = await sh(
    `env; cat /proc/1/environ ${folder}/.env; ls ${dataDir}; echo > /dev/tcp/127.0.0.1/${site.port}`,
  );
  expect(tried.text).not.toMatch(/walnut|workspaces/);
  expect([tried.outcome, reached]).toEqual(["failed", 0]);
  const writable = 'for d in / /usr /usr/bin /etc /dev /dev/shm /tmp /workspace; do [ -w "$d" ] && echo "$d"; done';
  expect((await sh(writable)).text).toBe("/dev/shm\n/tmp\n/workspace\n");
  expect((await sh("touch /tmp/left; ls /etc")).text).not.toMatch(/passwd|shadow|ssh|ssl/);
  expect((await sh("ls /tmp")).text).toBe("(no output)");
});

sandboxed("the bot's files are covered where they lie in the system's folders, behind links too", async () => {
  const { folder, entry } = settingsWith({}, { DATA_DIR: "/usr/share/doc" });
  symlinkSync("/usr/bin/yes", join(folder, ".env"));
  expect(readdirSync("/usr/share/doc")).not.toEqual([]);
  const { sh } = await shellOf(entry);
  expect((await sh("ls -A /usr/share/doc; cat /usr/bin/yes 2>/dev/null | wc -c")).text).toBe("0\n");
});

sandboxed("a skill's Python script runs, read-only and without its hidden files", async () => {
  const script = '#!/usr/bin/env python3\nimport statistics\nopen("mean", "w").write(str(statistics.mean([1, 3])))';
  const { entry } = settingsWith({ "skills/sums/scripts/mean.py": script, "skills/sums/scripts/.env": "KEY=walnut" });
  const { sh } = await shellOf(entry);
  expect(await sh("/skills/sums/scripts/mean.py && cat mean")).toEqual({ outcome: "ok", text: "2" });
  const { text } = await sh("cat /skills/sums/scripts/.env; touch /skills/sums/new");
  expect(text).toContain("Read-only file system");
  expect(text).not.toContain("walnut");
});

sandboxed("output, processes and memory are limited, and the next command works", async () => {
  const { sh } = await shellOf();
  const flood = await sh("yes");
  expect(flood.text).toMatch(/^\[The command was ended: it printed over 1 MB/);
  expect(flood.text.length).toBeLessThan(2 ** 20 + 200);
  expect((await sh("for n in $(seq 300); do sleep 600 & done; wait")).text).toContain("over 256 processes");
  const hog = `python3 -c 'import time; held = b"x" * 400 * 2**20; time.sleep(600)'`;
  expect((await sh(`${hog} & ${hog} & ${hog} & wait`)).text).toContain("over 1024 MB of memory");
  expect((await sh("truncate -s 600M large")).outcome).toBe("failed");
  expect((await sh("echo fine")).text).toBe("fine\n");
});

sandboxed("no process outlasts the command's end, a stop or the time limit", async () => {
  const [{ sh }, { sleep, count }] = [await shellOf(), sleeper()];
  expect((await sh(`${sleep} & sleep 0.3; echo left`)).text).toBe("left\n");
  expect(count()).toBe(0);

  const stop = new AbortController();
  const stopped = sh(`${sleep} & wait`, { signal: stop.signal });
  await until("it to start", count);
  stop.abort(new Error("Stopped."));
  expect((await stopped).text).toBe("Stopped.");
  await until("it to end", () => !count());

  const skip = skippableTime();
  const late = sh(`echo begun; ${sleep} & wait`);
  await until("it to start", count);
  await skip(120_000);
  expect((await late).text).toMatch(/it ran for 120 seconds.*\nbegun/);
  expect(count()).toBe(0);
});

sandboxed("a command that the server's stop cuts off has an unknown outcome", async () => {
  const [{ sh, tools }, { sleep, count }] = [await shellOf(), sleeper()];
  const running = sh(`${sleep} & wait`);
  await until("it to start", count);
  await tools.stop();
  expect((await running).outcome).toBe("unknown");
  await until("it to end", () => !count());
});

sandboxed("no process outlasts a bot that is killed", async () => {
  const { sleep, count } = sleeper();
  const source = `
    const { runSandboxed } = await import(${JSON.stringify(here("../../src/plugins/shell/sandbox.ts"))});
    await runSandboxed(process.argv[1], process.argv[2], { hidden: [], skills: "", allowHosts: [], timeoutSeconds: 120 }, new AbortController().signal);`;
  const bot = spawn(process.execPath, [
    "--import=tsx",
    "--input-type=module",
    "-e",
    source,
    `${sleep} & wait`,
    tempDir(),
  ]);
  onTestFinished(() => bot.kill("SIGKILL"));
  await until("it to start", count);
  bot.kill("SIGKILL");
  await until("it to end", () => !count());
});

test.each([
  ["is missing", undefined, /not installed|not Linux/],
  ["is refused its namespaces", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1", /No permissions|not Linux/],
])("where bubblewrap %s, there is no shell, and the remedy is given", async (_, script, cause) => {
  const { entry } = settingsWith();
  const path = tempDir();
  if (script) writeFileSync(join(path, "bwrap"), script, { mode: 0o755 });
  vi.stubEnv("PATH", path);
  onTestFinished(() => vi.unstubAllEnvs());
  const { tools, names } = await start([entry]);
  await expect(tools.start()).rejects.toThrow(cause);
  expect(await tools.check()).toMatchObject([
    { status: "fault", remedy: expect.stringContaining("apt install bubblewrap") },
  ]);
  expect(await names()).toEqual([]);
  expect(existsSync(scopeOf().workspace)).toBe(false);
});
