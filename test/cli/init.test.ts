import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadSettings } from "../../src/loader/settings.ts";
import { freePort, json, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { isReady } from "../support/team.ts";
import { onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { emptyFolder, start, threadling } from "./harness.ts";

const LOCAL = ["--endpoint-url", "http://127.0.0.1:9/v1", "--model", "local"];
const init = (cwd, args, env) => threadling(["init", "--no-check", ...args], { cwd, env });
const read = (...path) => readFileSync(join(...path), "utf8");

onBothPlatforms((test, platform) => {
  const flags = (team) => [
    "init",
    "bot",
    "--platform",
    platform,
    "--endpoint-url",
    team.model.url,
    "--model",
    "scripted",
  ];

  test("init, doctor and run lead from an empty folder to a first answer", async ({ team }) => {
    team.model.script = ({ tools }) =>
      tools.includes("ping") ? uses(["ping", { word: "hello" }]) : says("A first answer.");
    const made = await threadling([...flags(team), "--tools", "files"], { cwd: team.dir, env: team.chat.env });
    expect(made).toMatchObject({ code: 0, stderr: "" });
    // From here on, the tokens and the API's address come from what init wrote.
    const cwd = join(team.dir, "bot");
    expect(loadSettings({ cwd, env: {} })[platform].apiUrl).toMatch(/^http:\/\/127\.0\.0\.1:/);
    const env = { PORT: String(await freePort()) };
    expect(await threadling(["doctor"], { cwd, env })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Warnings: 0"),
    });
    const bot = start(["run"], { cwd, env });
    await until("the bot to be ready", () => isReady(`http://127.0.0.1:${env.PORT}`));
    await team.mention("hello").shows("A first answer.");
    bot.child.kill("SIGTERM");
    expect((await bot.ended).code).toBe(0);
  });

  test.for([
    ["Yellow, green", true, "The model reads pictures"],
    ["I see no picture.", false, "does not read pictures"],
  ])("a model that answers a picture with %j gets vision: %s", async ([answer, vision, said], { team }) => {
    team.model.script = ({ tools }) => (tools.includes("ping") ? uses(["ping", { word: "hello" }]) : says(answer));
    const { stdout } = await threadling([...flags(team), "--tools", "none"], { cwd: team.dir, env: team.chat.env });
    expect(stdout).toContain(said);
    expect(loadSettings({ cwd: join(team.dir, "bot"), env: {} }).vision).toBe(vision);
  });

  test("a refused token is named, not shown and not written", async ({ team }) => {
    const name = platform === "slack" ? "SLACK_BOT_TOKEN" : "DISCORD_TOKEN";
    const env = { ...team.chat.env, [name]: `${team.chat.env[name]}x` };
    const { code, stdout, stderr } = await threadling(flags(team), { cwd: team.dir, env });
    expect([code, stdout]).toEqual([1, expect.stringMatching(/✗ \w+( bot)? token/)]);
    expect(stdout + stderr).not.toContain(env[name]);
    expect(existsSync(join(team.dir, "bot"))).toBe(false);
  });
});

test("it writes an agent that loads, with its secrets in a private .env that git ignores", async () => {
  const cwd = emptyFolder();
  writeFileSync(join(cwd, ".gitignore"), "node_modules");
  expect((await init(cwd, ["--provider", "groq"], { HF_TOKEN: "hf_example_token" })).code).toBe(0);
  expect(loadSettings({ cwd, env: {} })).toMatchObject({
    model: { provider: "groq", apiKey: "hf_example_token" },
    servers: ["files", "browser", "chat", "code", "web"].map((builtin) => ({ builtin })),
    prompt: expect.stringContaining("colleague"),
    secretKey: expect.stringMatching(/^[0-9a-f]{64}$/),
  });
  expect(statSync(join(cwd, ".env")).mode & 0o777).toBe(0o600);
  expect(read(cwd, ".gitignore")).toBe("node_modules\n.env\n/data/\n");
  expect(resolve(cwd, JSON.parse(read(cwd, "agent.json")).$schema)).toBe(resolve("agent.schema.json"));
});

test.each([
  [["anthropic"], { api: "anthropic", endpointUrl: "https://api.anthropic.com/v1", vision: true }],
  [["OpenAI", "--model", "gpt-5.4"], { api: "responses", id: "gpt-5.4", endpointUrl: "https://api.openai.com/v1" }],
  [["openai", "--model", "openai/gpt-4o"], { provider: "openai", id: "openai/gpt-4o" }],
  [["ollama", "--model", "qwen3:8b"], { id: "qwen3:8b", endpointUrl: "http://localhost:11434/v1" }],
])("--provider %j sets up that provider", async (args, model) => {
  const cwd = emptyFolder();
  expect((await init(cwd, ["--provider", ...args], { API_KEY: "the-provider-key" })).code).toBe(0);
  expect(loadSettings({ cwd, env: {} }).model).toMatchObject({ ...model, apiKey: "the-provider-key" });
  expect(read(cwd, "agent.json")).not.toContain("the-provider-key");
});

test("awkward values read back the same, and a key in an address stays out of agent.json", async () => {
  const cwd = emptyFolder();
  const env = { API_KEY: "a#b$c\\n`d", SECRET_KEY: `it's a "long" key # with \\n in it` };
  const endpointUrl = "http://127.0.0.1:9/v1?api_key=in-the-address&v=1";
  await init(cwd, ["--endpoint-url", endpointUrl, "--tools", "none"], env);
  expect(loadSettings({ cwd, env: {} })).toMatchObject({
    model: { apiKey: env.API_KEY, endpointUrl },
    secretKey: env.SECRET_KEY,
    servers: [],
  });
  expect(read(cwd, "agent.json")).not.toContain("in-the-address");
});

test("it replaces nothing without --force, and with it keeps the rest of .env", async () => {
  const cwd = emptyFolder();
  const earlier = "\ufeff# mine\r\nOTHER=kept\r\nMODEL_ID=old\r\nSECRET_KEY=the-key-of-stored-sign-ins\r\n";
  writeFileSync(join(cwd, ".env"), earlier, { mode: 0o644 });
  expect(await init(cwd, LOCAL)).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  expect([readdirSync(cwd), read(cwd, ".env")]).toEqual([[".env"], earlier]);
  await init(cwd, [...LOCAL, "--force"], { SECRET_KEY: "a-key-from-somewhere-else" });
  expect(read(cwd, ".env")).toContain("\ufeff# mine\r\nOTHER=kept\r\n");
  expect(statSync(join(cwd, ".env")).mode & 0o777).toBe(0o600);
  expect(loadSettings({ cwd, env: {} })).toMatchObject({
    model: { id: "local" },
    secretKey: "the-key-of-stored-sign-ins",
  });
});

test.each([
  ["No model is named", [], {}],
  ["Not set: DISCORD_TOKEN", [...LOCAL, "--platform", "discord"], {}],
  ["swapped", LOCAL, { SLACK_BOT_TOKEN: "xapp-1-2-3", SLACK_APP_TOKEN: "xoxb-1-2-3" }],
  ['Did you mean "files"', [...LOCAL, "--tools", "file"], {}],
  ["is not a web address", ["--endpoint-url", "localhost:8080"], {}],
  ["Not set: API_KEY", ["--provider", "anthropic"], {}],
  ['Did you mean "anthropic"', ["--provider", "antropic"], {}],
  ["has no usual model", ["--provider", "vllm"], {}],
  ["shorter than 16", LOCAL, { SECRET_KEY: "short" }],
])("it writes nothing that would not load: %s", async (words, args, env) => {
  const cwd = emptyFolder();
  const { code, stdout, stderr } = await init(cwd, args, env);
  expect([code, stdout + stderr, readdirSync(cwd)]).toEqual([1, expect.stringContaining(words), []]);
});

test("a second init tries the model that is set up, and gives its key to no other endpoint", async () => {
  const seen = [];
  const server = await listen(({ url, headers }, response, body) => {
    seen.push(`${url} ${headers.authorization} ${body}`);
    json(response, 400, { error: { message: "No." } });
  });
  onTestFinished(() => server.close());
  const cwd = emptyFolder();
  const [first, second] = [`${server.origin}/first`, `${server.origin}/second`];
  await init(cwd, ["--endpoint-url", first, "--model", "chosen"], { API_KEY: "the-first-key" });
  await threadling(["init", "--force"], { cwd });
  expect(seen.splice(0).join()).toMatch(/\/first\S* Bearer the-first-key .*"chosen"/);

  const moving = ["--force", "--endpoint-url", second];
  await threadling(["init", ...moving], { cwd });
  const exported = await threadling(["init", ...moving], { cwd, env: { API_KEY: "the-first-key" } });
  expect(exported.stdout).toContain("API_KEY in the environment");
  expect(seen.join()).toContain("/second");
  expect(seen.join()).not.toContain("the-first-key");
  await init(cwd, moving);
  expect(loadSettings({ cwd, env: {} }).model).toEqual({ id: "chosen", endpointUrl: second });
});

test.each([{ MODEL_ID: "other" }, { ENDPOINT_URL: "http://127.0.0.1:9/other" }])(
  "it writes no model that %j in the environment would override",
  async (env) => {
    const cwd = emptyFolder();
    const { code, stdout } = await init(cwd, LOCAL, env);
    expect([code, stdout, readdirSync(cwd)]).toEqual([1, expect.stringContaining(`${Object.keys(env)} in the`), []]);
  },
);
