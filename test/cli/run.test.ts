import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished } from "vitest";
import { WITH_TSX } from "../examples/project.ts";
import { says, uses } from "../support/model.ts";
import { BUILT_BOT, isReady } from "../support/team.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { emptyFolder, start, threadling, withoutChat } from "./harness.ts";

const test = teamTest("slack");
const STACK = /\n\s+at /;

async function running(team, node) {
  const bot = start(["run"], { cwd: team.dir, env: await team.configure(), node });
  await until("the bot to be ready", () => isReady(team.url));
  await bot.shows("Threadling is running");
  return bot;
}

test("--version, --help, and a slip in a command", async () => {
  const cwd = emptyFolder();
  const [version, help, slip] = await Promise.all(
    [["--version"], ["--help"], ["docter"]].map((args) => threadling(args, { cwd })),
  );
  expect(version.stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
  for (const name of ["run", "chat", "init", "manifest", "doctor", "audit"])
    expect(help.stdout).toContain(`  ${name} `);
  expect(slip).toMatchObject({ code: 1, stderr: expect.stringContaining("Did you mean doctor?") });
});

test("with no model, or a wrong folder, it says what to do and shows no stack", async () => {
  const cwd = emptyFolder();
  const [bare, lost] = await Promise.all([threadling(["run"], { cwd }), threadling(["run", "nowhere"], { cwd })]);
  expect(bare).toMatchObject({ code: 1, stderr: expect.stringMatching(/\.env.*HF_TOKEN=.*ENDPOINT_URL=/s) });
  expect(lost).toMatchObject({ code: 1, stderr: expect.stringContaining("nowhere does not exist") });
  expect(bare.stderr + lost.stderr).not.toMatch(STACK);
});

test("with no chat token it is the terminal chat, and with no input either it says what to set", async ({ team }) => {
  team.model.script = () => says("Hello from the model.");
  const options = await withoutChat(team);
  expect(await threadling(["run"], { ...options, input: "hello\n" })).toMatchObject({
    code: 0,
    stdout: "Hello from the model.\n\n",
  });
  const { code, stderr } = await threadling(["run"], options);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/SLACK_BOT_TOKEN.*DISCORD_TOKEN.*no input/s)]);
});

test.for(["SIGTERM", "SIGINT"])("it logs what it serves, and %s ends it with 0", async (signal, { team }) => {
  const bot = await running(team);
  bot.child.kill(signal);
  const { code, stdout } = await bot.ended;
  expect(code).toBe(0);
  const lines = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(expect.objectContaining({ platforms: ["slack"], model: "scripted", servers: ["ops"] }));
});

test("a signal during a start that fails later ends it with 0", async ({ team }) => {
  const sockets = [];
  const database = createServer((socket) => sockets.push(socket)).listen(0, "127.0.0.1");
  onTestFinished(() => void database.close());
  await until("the port", () => database.listening);
  const env = { ...(await team.configure()), DATABASE_URL: `postgres://bot@127.0.0.1:${database.address().port}/bot` };
  const bot = start(["run"], { cwd: team.dir, env });
  await until("the start to reach the database", () => sockets.length);
  bot.child.kill("SIGTERM");
  await bot.shows("Stopping");
  for (const socket of sockets) socket.destroy();
  expect(await bot.ended).toMatchObject({ code: 0, stderr: "" });
});

test("SIGHUP does not end a bot that is still loading", async ({ team }) => {
  const hooks = `export function load(url, context, next) {
    if (url.endsWith("/cli/run.js")) process.kill(process.pid, "SIGHUP");
    return next(url, context);
  }`;
  writeFileSync(join(team.dir, "hooks.mjs"), hooks);
  const register = join(team.dir, "register.mjs");
  writeFileSync(register, 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);');
  const node = ["--import", pathToFileURL(register).href, BUILT_BOT];
  const bot = start(["run"], { cwd: team.dir, env: await team.configure(), node });
  await until("it to run or end", () => bot.printed.stdout.includes("is running") || bot.child.signalCode);
  expect(bot.child.signalCode).toBeNull();
});

test("a second signal does not wait for a running tool", async ({ team }) => {
  team.model.script = () => uses(["ops__wait", { ms: 600_000 }]);
  const bot = await running(team);
  team.mention("wait");
  await until("the call", () => team.calls("wait").length);
  bot.child.kill("SIGTERM");
  await bot.shows("Stopping");
  // Signals that come together count as one, so the second is repeated until it counts.
  await until("the exit", () => !bot.child.kill("SIGTERM"));
  expect((await bot.ended).code).toBe(0);
  expect(team.calls("cancelled")).toEqual([]);
});

test("a part that never stops does not keep the process", async () => {
  const lifetime = new URL("../../src/cli/lifetime.ts", import.meta.url);
  const script = `import { mock } from "node:test";
    import { Lifetime } from "${lifetime}";
    setInterval(() => {}, 1000);
    mock.timers.enable({ apis: ["setTimeout"] });
    const { ended } = new Lifetime();
    process.kill(process.pid, "SIGTERM");
    await ended;
    mock.timers.tick(20_000);
    console.log("still waiting");
    mock.timers.tick(5000);
    process.exit(1);`;
  const node = [WITH_TSX, "--input-type=module", "-e", script];
  const ended = await threadling([], { cwd: emptyFolder(), node });
  expect(ended).toMatchObject({ code: 0, stdout: "still waiting\n" });
});

test("it outlives a stray rejection, and its log's reader", async ({ team }) => {
  team.model.script = () => says("Still here.");
  const stray = join(team.dir, "stray.mjs");
  writeFileSync(stray, 'process.on("SIGUSR2", () => void Promise.reject(new Error("stray the-model-key")));');
  const bot = await running(team, ["--import", stray, BUILT_BOT]);
  bot.child.kill("SIGUSR2");
  await bot.shows('"problem":"stray [secret]"');
  bot.child.stdout.destroy();
  bot.child.stderr.destroy();
  for (const text of ["one", "two"]) await team.mention(text).shows("Still here.");
  bot.child.kill("SIGTERM");
  expect((await bot.ended).code).toBe(0);
});
