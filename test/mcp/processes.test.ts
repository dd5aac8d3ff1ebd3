import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MINUTE, SECOND } from "../../src/lib/limits.ts";
import { channelWorkspace, threadWorkspace } from "../../src/store/place.ts";
import { until } from "../support/until.ts";
import { here, isRunning, program, scopeOf, scripted, skippableTime, start, tempDir, toolServer } from "./rig.ts";

const LONG = 600_000;
/** It ignores the end of its input and SIGTERM, and has a child that does too. */
const STUBBORN = `{ "tools/call": () => {
  const stay = "process.on('SIGTERM', () => {}); setTimeout(() => {}, 120000)";
  eval(stay);
  return text(process.pid + " " + spawn(process.execPath, ["-e", stay], { stdio: "ignore" }).pid);
} }`;

test("a server that dies stays listed and comes back, and the write that it had is not sent again", async () => {
  const { server, journal } = toolServer();
  const { run, names } = await start([server]);
  const call = run("ops__change", { ms: LONG });
  const [{ pid }] = await until("it to start", () => journal("change").length && journal("change"));
  process.kill(pid, "SIGKILL");
  expect(await call).toMatchObject({ outcome: "unknown", text: expect.stringContaining("SIGKILL") });
  expect(await names()).toContain("ops__change");
  expect((await run("ops__lookup", { key: "k" })).text).toBe("value of k");
  expect(journal("change")).toHaveLength(1);
});

test("servers that never start are reported with their last words, masked, and block nothing", async () => {
  const dies = program("dies", ["-e", "throw new Error('bad key ' + process.env.KEY)"], {
    env: { KEY: "sk-12345678" },
  });
  const missing = program("missing", [], { command: "no-such-program-here" });
  const { tools, log, names } = await start([dies, missing, toolServer().server], { secrets: ["sk-12345678"] });
  expect(await names()).toContain("ops__lookup");
  expect((await tools.tools(scopeOf())).problems.map(String)).toEqual([
    expect.stringMatching(/^dies is not available.*code 1.*bad key \[secret\].*agent\.json/),
    expect.stringContaining("no-such-program-here was not found"),
  ]);
  expect((await tools.check()).map((check) => check.status)).toEqual(["fault", "fault", "ok"]);
  expect(log.lines).toContainEqual(
    expect.objectContaining({ server: "dies", problem: expect.stringMatching(/bad key/) }),
  );
  expect(JSON.stringify(log.lines)).not.toContain("sk-12345678");
});

test("a server that hangs is waited for once, and given up after a minute", async () => {
  const skip = skippableTime();
  const { tools } = await start([program("hangs", ["-e", "process.stdin.resume()"])], { ready: false });
  const first = tools.tools(scopeOf());
  await skip(SECOND);
  expect((await first).problems.map(String)).toEqual(["hangs is still starting."]);
  expect((await tools.tools(scopeOf())).problems.map(String)).toEqual(["hangs is still starting."]);
  expect(await tools.tools(scopeOf())).toMatchObject({ starting: true });
  await skip(MINUTE);
  await expect.poll(async () => (await tools.tools(scopeOf())).problems.join()).toContain("did not answer within 60");
  await skip(2 * SECOND);
  expect(await tools.tools(scopeOf())).toMatchObject({ starting: false });
});

test("a failing server is tried again after a pause, and is offered once it works", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const flag = join(tempDir(), "mended");
  const script = `process.getBuiltinModule("fs").existsSync(process.env.FLAG) ? {} : process.exit(3)`;
  const { tools, names } = await start([scripted("s", script, { env: { FLAG: flag } })]);
  writeFileSync(flag, "");
  expect(await tools.check()).toMatchObject([{ status: "fault" }]);
  vi.advanceTimersByTime(2 * SECOND);
  await until("its tools", async () => (await names()).length > 0);
});

test("a server gets its own variables, inherits no secret, and may print a banner", async () => {
  vi.stubEnv("SLACK_BOT_TOKEN", "xoxb-inherited");
  onTestFinished(() => vi.unstubAllEnvs());
  const script = `(console.log("Welcome!\\n42\\nnull"), { "tools/call": () => text(JSON.stringify(process.env)) })`;
  const { run } = await start([scripted("s", script, { env: { OWN: "own-secret" } })]);
  const env = JSON.parse((await run("s__look")).text);
  expect(env).toMatchObject({ OWN: "own-secret", PATH: process.env.PATH });
  expect(env).not.toHaveProperty("SLACK_BOT_TOKEN");
});

test("stop ends a stubborn server and its children", async () => {
  const { run, tools } = await start([scripted("s", STUBBORN)]);
  const pids = (await run("s__act")).text.split(" ").map(Number);
  await tools.stop();
  expect(isRunning(pids[0])).toBe(false);
  await until("the child to end", () => !isRunning(pids[1]));
  expect(await run("s__act")).toMatchObject({ outcome: "failed" });
});

test("they do not outlive a bot that is killed", async () => {
  const source = `
    const { openServers } = await import(${JSON.stringify(here("open.ts"))});
    const [servers, scope, sharedWorkspace] = JSON.parse(process.argv[1]);
    const mcp = openServers(servers, { sharedWorkspace });
    await mcp.check();
    const [act] = (await mcp.tools(scope)).tools;
    console.log((await act.run({}, { ...scope, signal: new AbortController().signal })).text);`;
  const input = JSON.stringify([[scripted("s", STUBBORN)], scopeOf(), tempDir()]);
  const bot = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", source, input]);
  onTestFinished(() => bot.kill("SIGKILL"));
  const pids = String(await once(bot.stdout, "data"))
    .split(" ")
    .map(Number);
  expect(pids.map(isRunning)).toEqual([true, true]);
  bot.kill("SIGKILL");
  await until("both to end", () => !pids.some(isRunning));
});

const WHERE = `{ "tools/call": () => text(JSON.stringify([process.pid, process.env.DIR])) }`;
const where = async (run, scope) => JSON.parse((await run("s__look", {}, { scope })).text);

test("a channel's threads share a process and a workspace, and other channels have their own", async () => {
  const { run, dataDir } = await start([scripted("s", WHERE, { scope: "channel", env: { DIR: "${workspace}" } })]);
  const [pid, dir] = await where(run, scopeOf());
  expect(dir).toBe(channelWorkspace(dataDir, scopeOf().place));
  expect(existsSync(dir)).toBe(true);
  expect(await where(run, scopeOf({ thread: "2" }))).toEqual([pid, dir]);
  const other = await where(run, scopeOf({ channel: "C2" }));
  expect(new Set([pid, dir, ...other]).size).toBe(4);
});

test("a thread's process starts on first use, ends when idle, and is a new instance afterwards", async () => {
  const { run, find, dataDir } = await start([scripted("s", WHERE, { scope: "thread", env: { DIR: "${workspace}" } })]);
  const skip = skippableTime();
  const scope = scopeOf();
  const tool = await find("s__look");
  expect(tool.instance()).toBeUndefined();
  const [pid, dir] = await where(run, scope);
  expect(dir).toBe(threadWorkspace(dataDir, scope.place, scope.thread));
  const first = tool.instance();
  expect((await find("s__look", scopeOf({ thread: "2" }))).instance()).toBeUndefined();
  await skip(30 * MINUTE);
  await until("it to end", () => !isRunning(pid));
  expect(tool.instance()).toBeUndefined();
  await where(run, scope);
  expect(new Set([first, tool.instance(), undefined]).size).toBe(3);
});

test("past the cap, each thread keeps its process from one call of a step to the next", async () => {
  const { run } = await start([scripted("s", WHERE, { scope: "thread" })]);
  const twice = async (scope) => [(await where(run, scope))[0], (await where(run, scope))[0]];
  const pairs = await Promise.all(Array.from({ length: 18 }, (_, n) => twice(scopeOf({ thread: `${n}` }))));
  expect(pairs.filter(([first, second]) => first !== second)).toEqual([]);
});

test("at the cap a call waits for an idle process to make room, and no call is cut off", async () => {
  const { server, journal } = toolServer({ scope: "thread" });
  const { run } = await start([server]);
  const stops = Array.from({ length: 16 }, () => new AbortController());
  const busy = stops.map(({ signal }, n) =>
    run("ops__wait", { ms: LONG }, { signal, scope: scopeOf({ thread: `${n}` }) }),
  );
  await until("all to start", () => journal("wait").length === 16);
  const late = run("ops__lookup", { key: "k" }, { scope: scopeOf({ thread: "late" }) });
  const never = run("ops__change", {}, { scope: scopeOf({ thread: "never" }), signal: AbortSignal.timeout(200) });
  expect(await never).toEqual({ outcome: "failed", text: "The call was stopped." });
  expect(journal("lookup")).toEqual([]);
  stops[0].abort();
  expect((await late).outcome).toBe("ok");
  await until("one to end", () => journal("wait").filter(({ pid }) => isRunning(pid)).length === 15);
  for (const stop of stops) stop.abort();
  for (const result of await Promise.all(busy)) expect(result.text).toBe("The call was stopped.");
});
