// Installs Threadling as a user would, from a tarball and from a git URL, and has each install do the main job.
// Both come from the last commit. Usage: npx tsx scripts/check-install.ts
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { channelWorkspace } from "../src/bot/place.ts";
import { says, uses } from "../test/support/model.ts";
import { PLATFORMS, Team } from "../test/support/team.ts";

const MOST_MB = 200;
const HAIKU = "A thread in the rain\nthe small bot reads every word\nand writes down just three";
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

/** With no agent.json, so with the built-in agent and the servers that the install brought. */
async function doTheMainJob(entry: string, platform: string): Promise<void> {
  const team = await Team.gather(platform);
  try {
    const configure = team.configure.bind(team);
    team.configure = () => configure().finally(() => rmSync(join(team.dir, "agent.json")));
    Object.assign(team.env, { ENDPOINT_URL: team.model.url, MODEL_ID: "scripted" });
    team.model.script = ({ results }) =>
      results.length
        ? says("The haiku is written.")
        : uses(["files__write_file", { path: "haiku.txt", content: HAIKU }]);

    const bot = await team.spawn(undefined, { entry });
    await team.mention("Write a haiku to haiku.txt").shows("The haiku is written.");
    const workspace = channelWorkspace(team.env.DATA_DIR, { platform, channel: team.chat.channels[0] });
    assert.equal(readFileSync(join(workspace, "haiku.txt"), "utf8"), HAIKU);
    if (process.env.CI) assert(team.model.requests[0].tools.includes("browser__browser_navigate"), "no browser tools");
    assert.deepEqual([...team.chat.refused, ...team.model.refused], []);
    bot.kill("SIGTERM");
    assert.deepEqual(await bot.exited, [0, null]);
  } catch (error) {
    console.error(team.output);
    throw error;
  } finally {
    await team.close();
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
  for (const platform of PLATFORMS) await doTheMainJob(entry, platform);
  console.log(`${name}: a mention had a file written, on the stand-ins for ${PLATFORMS.join(" and ")}`);
}

try {
  await check("tarball", pack());
  await check("git", `git+${pathToFileURL(checkout).href.replace(/\/$/, "")}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
