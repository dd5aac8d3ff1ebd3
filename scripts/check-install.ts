// Installs Threadling as a user would, from a tarball and from a git URL, and tries the bot and the library in each.
// Both come from the last commit. Usage: npx tsx scripts/check-install.ts
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { channelWorkspace } from "../src/store/place.ts";
import { BLOCKS } from "../test/examples/manual.ts";
import { typeCheck, WITH_TSX, writeFiles } from "../test/examples/project.ts";
import { says, startModel, uses } from "../test/support/model.ts";
import { PLATFORMS, Team } from "../test/support/team.ts";

const MOST_MB = 360;
const HAIKU = "A thread in the rain\nthe small bot reads every word\nand writes down just three";
const MANUAL = Object.fromEntries(BLOCKS);
const checkout = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "threadling-install-"));

function run(cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

function pack(): string {
  const clone = join(scratch, "clone");
  run(scratch, "git", "clone", "--quiet", checkout, clone);
  run(clone, "npm", "ci", "--ignore-scripts");
  run(clone, "npm", "pack", "--silent", "--pack-destination", scratch);
  return join(scratch, readdirSync(scratch).find((name) => name.endsWith(".tgz")) ?? "");
}

function megabytesIn(folder: string): number {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return paths.reduce((sum, path) => sum + lstatSync(join(folder, path)).size, 0) / 1e6;
}

async function withTeam(platform: string, work: (team: Team) => Promise<void>): Promise<void> {
  const team = await Team.gather(platform);
  try {
    await work(team);
    assert.deepEqual([...team.chat.refused, ...team.model.refused], []);
  } catch (error) {
    console.error(team.output);
    throw error;
  } finally {
    await team.close();
  }
}

/** With no agent.json, so with the built-in agent and the servers that the install brought. */
async function doTheMainJob(team: Team, entry: string, platform: string): Promise<void> {
  const configure = team.configure.bind(team);
  team.configure = () => configure().finally(() => rmSync(join(team.dir, "agent.json")));
  Object.assign(team.env, { ENDPOINT_URL: team.model.url, MODEL_ID: "scripted" });
  const spec = { data: { values: [{ lines: 3 }] }, mark: "bar", encoding: { y: { field: "lines" } } };
  const calls = [
    ["files__write_file", { path: "haiku.txt", content: HAIKU }],
    ["code__run", { code: 'return files.read("haiku.txt").split("\\n").length' }],
    ["code__chart", { spec }],
  ];
  team.model.script = ({ results }) =>
    calls[results.length] ? uses(calls[results.length]) : says("The haiku is written.");

  const bot = await team.spawn(undefined, { entry });
  const thread = team.mention("Write a haiku to haiku.txt");
  await thread.shows("The haiku is written.");
  assert.equal(team.model.requests.at(-1).results[1], "3");
  assert.match(thread.messages.flatMap(({ files }) => files)[0]?.name ?? thread.text, /\.png$/);
  const workspace = channelWorkspace(team.env.DATA_DIR, { platform, channel: team.chat.channels[0] });
  assert.equal(readFileSync(join(workspace, "haiku.txt"), "utf8"), HAIKU);
  if (process.env.CI) assert.match(JSON.stringify(team.model.requests[0].body.tools), /browser: /, "no browser tools");
  bot.kill("SIGTERM");
  assert.deepEqual(await bot.exited, [0, null]);
}

/** The tutorial's tool. The team's folder is outside the install, so it has no node_modules. */
async function useOwnTool(team: Team, entry: string): Promise<void> {
  writeFiles(team.dir, { "tools/add-todo.ts": MANUAL["tools/add-todo.ts"] });
  team.model.script = ({ results }) =>
    results.length ? says(`Result: ${results[0]}`) : uses(["add_todo", { item: "milk" }]);
  await team.spawn({ servers: [] }, { entry });
  const thread = team.mention("Put milk on the list");
  await thread.press("Approve");
  await thread.shows("Result: Added.");
}

/** The haiku example as it was installed, and the library page's own tool. */
async function useTheLibrary(folder: string): Promise<void> {
  const haiku = readFileSync(join(folder, "node_modules/threadling/examples/haiku.ts"), "utf8");
  const files = { ...MANUAL, "examples/haiku.ts": haiku };
  writeFiles(folder, files);
  run(folder, "npm", "pkg", "set", "type=module");
  run(folder, "npm", "install", "--prefix", folder, "@types/node@20", "zod@4");
  assert.deepEqual(typeCheck(folder, Object.keys(files)), { status: 0, errors: "" });

  const model = await startModel();
  const env = { PATH: process.env.PATH, NODE_OPTIONS: WITH_TSX, ENDPOINT_URL: model.url, MODEL_ID: "scripted" };
  async function printedBy(file: string, call: [string, object]): Promise<string> {
    model.script = ({ results }) => (results.length ? says(results[0]) : uses(call));
    return (await promisify(execFile)(process.execPath, [file], { cwd: folder, env, timeout: 120_000 })).stdout;
  }
  try {
    await printedBy("examples/haiku.ts", ["files__write_file", { path: "haiku.txt", content: HAIKU }]);
    assert.equal(readFileSync(join(folder, "haiku.txt"), "utf8"), HAIKU);
    assert.equal(await printedBy("weather.ts", ["weather", { city: "Oslo" }]), "Sunny in Oslo");
    assert.deepEqual(model.refused, []);
  } finally {
    await model.close();
  }
}

async function check(name: string, source: string): Promise<void> {
  const folder = join(scratch, name);
  mkdirSync(folder);
  run(folder, "npm", "install", "--prefix", folder, source);
  const entry = join(folder, "node_modules/.bin/threadling");
  assert(existsSync(entry), `The ${name} install has no threadling command.`);
  assert.match(run(folder, entry, "audit", "--help"), /--since/);

  const size = megabytesIn(join(folder, "node_modules"));
  console.log(`${name}: ${size.toFixed(1)} MB installed, of at most ${MOST_MB}`);
  assert(size <= MOST_MB, `The ${name} install is too large.`);
  for (const platform of PLATFORMS) await withTeam(platform, (team) => doTheMainJob(team, entry, platform));
  console.log(
    `${name}: a mention had a file written, a script run and a chart drawn, on the stand-ins for ${PLATFORMS.join(" and ")}`,
  );
  await withTeam("slack", (team) => useOwnTool(team, entry));
  console.log(`${name}: a file in tools/ was loaded, approved and run`);
  await useTheLibrary(folder);
  console.log(`${name}: the manual's code compiled, and the library used the built-in files and an own tool`);
}

try {
  await check("tarball", pack());
  await check("git", `git+${pathToFileURL(checkout).href.replace(/\/$/, "")}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
