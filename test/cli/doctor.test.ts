import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { describe, expect, onTestFinished } from "vitest";
import { putMessage } from "../../src/store/outbox.ts";
import { touchThread } from "../../src/store/threads.ts";
import { freePort, json, listen } from "../support/loopback.ts";
import { fails, says, uses } from "../support/model.ts";
import { testWith } from "../support/programs.ts";
import { Team } from "../support/team.ts";
import { inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { threadling } from "./harness.ts";

const pings = () => uses(["ping", { word: "hello" }]);

/** What is not in order, a line each. It also holds every run to its exit code, its remedies and its secrets. */
async function findings(team) {
  // The team's agent has no built-in server on purpose.
  const env = await team.configure({ servers: [...team.agent.servers, { builtin: "files", disabled: true }] });
  const { code, stdout, stderr } = await threadling(["doctor", "--json"], { cwd: team.dir, env });
  const { ok, checks } = JSON.parse(stdout);
  const found = checks.filter(({ status }) => status !== "ok");
  const healthy = found.every(({ status }) => status === "warning");
  expect([code, ok, stderr]).toEqual([healthy ? 0 : 1, healthy, ""]);
  expect(found.filter(({ remedy }) => !remedy)).toEqual([]);
  for (const [name, value] of Object.entries(env)) if (/TOKEN|KEY/.test(name)) expect(stdout).not.toContain(value);
  return found.map(({ status, name, detail, remedy }) => `${status} ${name}: ${detail} ${remedy}`);
}

const env = (values) => (team) => Object.assign(team.env, values);
const agent = (values) => (team) => Object.assign(team.agent, values);
const model = (script) => (team) => Object.assign(team.model, { script });

async function takePort(team) {
  const other = await listen((_request, response) => json(response, 200, { ok: true }));
  onTestFinished(other.close);
  await inStore(team, async () => {});
  team.env.PORT = String(other.port);
}

async function loseMessage(db) {
  await touchThread(db, { id: "thread", place: { platform: "slack", channel: "C1", thread: "1" }, createdAt: 1 });
  await putMessage(db, "thread", "marker", { text: "lost" });
  await db.updateTable("outbox").set({ state: "undeliverable" }).execute();
}

function write(path, text) {
  mkdirSync(join(path, ".."), { recursive: true });
  writeFileSync(path, text);
}

const toolNamed = (name) =>
  `import { tool } from "threadling";\nexport default tool({ name: "${name}", description: "Pings.", run() {} });`;

const ownTool = (source, match) => (team) => {
  write(join(team.dir, "tools", "ping.ts"), source);
  team.agent.tools = [{ match, policy: "allow" }];
};

const BROKEN = {
  slack: [
    [/^fault Settings.*modle.*Did you mean "model"/s, agent({ modle: "x" })],
    [
      /^fault Settings.*swapped/s,
      (team) => env({ SLACK_BOT_TOKEN: team.env.SLACK_APP_TOKEN, SLACK_APP_TOKEN: team.env.SLACK_BOT_TOKEN })(team),
    ],
    [/^fault Slack bot token.*invalid_auth/, env({ SLACK_BOT_TOKEN: "xoxb-revoked" })],
    [/^fault Slack scopes.*chat:write/, (team) => team.chat.scopes.delete("chat:write")],
    [/^fault Model.*API_KEY/, model(() => fails(401, "the-model-key is wrong"))],
    [/^fault Model.*No model is set up/, (team) => [agent({ endpointUrl: undefined })(team), delete team.env.API_KEY]],
    [/^fault Model/, async (team) => agent({ endpointUrl: `http://127.0.0.1:${await freePort()}/v1` })(team)],
    [/^fault Tool calling/, model(() => says("I cannot."))],
    [
      /^fault Tool server ops/,
      agent({ servers: [{ name: "ops", command: "no-such-program" }], tools: [{ match: "ops/x", policy: "ask" }] }),
    ],
    [
      /^fault Tool server browser.*no program/,
      agent({ servers: [{ builtin: "browser", executablePath: "./missing" }] }),
    ],
    [/^fault Browser: It does not start/, agent({ servers: [{ builtin: "browser", executablePath: "false" }] })],
    [
      /^fault Store.*newer Threadling/,
      (team) => inStore(team, (db) => sql`insert into format values (99)`.execute(db)),
    ],
    [
      /^fault Store.*restore a backup/,
      (team) => write(join(team.env.DATA_DIR, "threadling.db"), "no database ".repeat(100)),
    ],
    [
      /^fault Store: Could not open PostgreSQL/,
      async (team) => env({ DATABASE_URL: `postgres://bot@127.0.0.1:${await freePort()}/bot` })(team),
    ],
    [/^fault Data folder.*DATA_DIR/, (team) => env({ DATA_DIR: join(team.dir, "agent.json", "data") })(team)],
    [/^fault Port.*another PORT/, takePort],
    [
      /^fault Schedule digest.*discord/,
      agent({
        schedules: [{ name: "digest", cron: "0 9 * * *", channel: "discord:100000000000000001", prompt: "Go." }],
      }),
    ],
    [/^warning Outbox.*delivered: 1/, (team) => inStore(team, loseMessage)],
    [/^warning Tool rules.*no tool.*"ops\/change"/, agent({ tools: [{ match: "ops/chnage", policy: "deny" }] })],
    [
      /^warning Tool rules.*no server/,
      agent({ channels: { C012AB3CD: { tools: [{ match: "tracker/*", policy: "ask" }] } } }),
    ],
    [
      /^warning Schedule digest.*matrix.*startBot/,
      agent({ schedules: [{ name: "digest", cron: "0 9 * * *", channel: "matrix:1", prompt: "Go." }] }),
    ],
    [/^fault Own tools.*tools\/ping.ts:2: No database/s, ownTool('\nthrow new Error("No database.");', "local/ping")],
    [/^fault Own tools.*Two tools are named read_more/, ownTool(toolNamed("read_more"), "local/read_more")],
    [/^warning Tool rules.*no tool.*"local\/ping"/, ownTool(toolNamed("ping"), "local/pimg")],
    [/^fault Settings.*dailyCost cannot count.*scripted/s, agent({ limits: { dailyCost: 5 } })],
    [
      /^warning Watch alerts.*access.channels/,
      agent({ access: { channels: ["C1"] }, watches: [{ name: "alerts", channel: "slack:C2", prompt: "Go." }] }),
    ],
    [/^warning skills.release/, (team) => write(join(team.dir, "skills", "release", "SKILL.md"), "No front matter.")],
  ],
  discord: [
    [/^fault Discord token/, (team) => env({ DISCORD_TOKEN: `${team.env.DISCORD_TOKEN}x` })(team)],
    [/^fault Discord intent/, (team) => Object.assign(team.chat.application, { flags: 0 })],
    [/^fault Discord invites/, (team) => Object.assign(team.chat.application, { bot_public: true })],
    [
      /^fault Webhook alerts.*slack/,
      agent({ webhooks: [{ name: "alerts", secret: "0123456789abcdef", channel: "slack:C012AB3CD", prompt: "Go." }] }),
    ],
  ],
};

onBothPlatforms((test, platform) => {
  test.for(BROKEN[platform])("doctor finds %s", async ([finding, spoil], { team }) => {
    team.model.script = pings;
    await spoil(team);
    expect(await findings(team)).toEqual([expect.stringMatching(finding)]);
  });

  test("a healthy set-up passes, and no data folder is made for it", async ({ team }) => {
    team.model.script = pings;
    team.agent.servers.push({ builtin: "files" });
    team.agent.tools = ["ops/change", "files/*", "builtin/remember", "*/ask_question"].map((match) => ({
      match,
      policy: "deny",
    }));
    expect(await findings(team)).toEqual([]);
    expect(existsSync(team.env.DATA_DIR)).toBe(false);
  });
});

teamTest("slack")("own tools are counted, and their rules are known", async ({ team }) => {
  team.model.script = pings;
  ownTool(toolNamed("ping"), "local/ping")(team);
  const { stdout } = await threadling(["doctor"], { cwd: team.dir, env: await team.configure() });
  expect(stdout).toMatch(/✓ Own tools: 1 loaded\n✓ Tool rules/);
});

describe("the store", () => {
  const test = teamTest("slack");

  test("is read while the bot holds it and the port", async ({ team }) => {
    team.model.script = pings;
    team.env.PORT = String(await freePort());
    await team.spawn();
    const { code, stdout } = await threadling(["doctor"], { cwd: team.dir, env: team.env });
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/✓ Store: .* has format.*✓ Port: A Threadling is running/s),
    ]);
  });

  test("is not migrated", async ({ team }) => {
    team.model.script = pings;
    const file = join(team.env.DATA_DIR, "threadling.db");
    write(file, "");
    expect(await findings(team)).toEqual([]);
    expect(readFileSync(file)).toHaveLength(0);
  });
});

testWith(
  "chromium",
  "chromium-browser",
  "google-chrome",
)("a real browser passes", async () => {
  const team = await Team.gather("slack");
  onTestFinished(() => team.close());
  team.model.script = pings;
  const env = await team.configure({ servers: [{ builtin: "browser" }] });
  expect((await threadling(["doctor"], { cwd: team.dir, env })).stdout).toContain("✓ Browser: It starts.");
});
