import { join } from "node:path";
import { getProviderHelper, INFERENCE_PROVIDERS } from "@huggingface/inference";
import { expect, test } from "vitest";
import { requireModel } from "../../src/config/index.ts";
import { PROVIDERS } from "../../src/config/model.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { folderWith, load } from "./harness.ts";

const HF_TOKEN = "hf_0123456789abcdef";
const SECRET = "a-long-enough-secret";

test("with no files, the built-in agent has its defaults and asks for a model only when one is needed", () => {
  const cwd = folderWith({ "AGENTS.md": "Notes for another program.", ".env/pyvenv.cfg": "" });
  const settings = loadSettings({ cwd, env: {} });
  expect(settings).toMatchObject({
    model: { id: "openai/gpt-oss-120b", provider: "auto" },
    models: {},
    mentions: "people",
    vision: false,
    contextTokens: 128_000,
    exit: "first-reply",
    followUps: "participants",
    servers: [
      { name: "files", builtin: "files", scope: "channel" },
      { name: "browser", builtin: "browser", scope: "thread", options: { allowHosts: [] } },
      { name: "chat", builtin: "chat" },
      { name: "code", builtin: "code" },
      { name: "web", builtin: "web", options: { allowHosts: [] } },
    ],
    tools: [],
    access: { users: [], channels: [], guilds: [], admins: [], blocked: [], guests: false },
    limits: {
      maxSteps: 25,
      dailyCost: null,
      dailyTokens: null,
      dailyTokensPerUser: null,
      requestsPerMinute: 300,
      concurrentRuns: 250,
      retentionDays: null,
    },
    channels: {},
    plugins: [],
    options: { schedules: [], webhooks: [], watches: [] },
    dataDir: join(cwd, "data"),
    http: { host: "127.0.0.1", port: 8790 },
    logLevel: "info",
    secrets: [],
  });
  expect(() => requireModel(settings)).toThrow("No model is set up");
  expect(() => requireModel(load({}, { HF_TOKEN }))).not.toThrow();
  expect(() => requireModel(load({ endpointUrl: "http://localhost:8080" }))).not.toThrow();
});

test("a misspelt model is refused where it cannot be an id", () => {
  const models = { main: { endpointUrl: "http://localhost:8080" } };
  const inChannel = { models, channels: { C0123456789: { model: "mian" } } };
  for (const agent of [{ models, model: "mian" }, { models, agents: { a: { model: "mian" } } }, inChannel]) {
    expect(() => requireModel(load(agent))).toThrow('"mian" is no name in models');
  }
  expect(() => requireModel(load(inChannel, { HF_TOKEN }))).not.toThrow();
});

test("the environment wins over the agent's .env, that over the current folder's, and that over agent.json", () => {
  const cwd = folderWith({
    ".env": "MODEL_ID=from-cwd\nPORT=1\nHOST=cwd.test\nLOG_LEVEL=DEBUG\nLOG_LEVEL=\nGH_TOKEN=other",
    "bot/.env": "PORT=2\nHOST=agent.test\nMODEL_ID=",
    "bot/agent.json": { model: "from-file", provider: "groq" },
  });
  const before = { ...process.env };
  expect(loadSettings({ folder: "bot", cwd, env: Object.freeze({ PORT: "3", HOST: " " }) })).toMatchObject({
    folder: join(cwd, "bot"),
    model: { id: "from-cwd", provider: "groq" },
    http: { port: 3, host: "agent.test" },
    logLevel: "debug",
  });
  expect({ ...process.env }).toEqual(before);
});

test("AGENTS.md is the prompt, else PROMPT.md", () => {
  expect(load({}, {}, { "AGENTS.md": "First.\n", "PROMPT.md": "Second." }).prompt).toBe("First.");
  expect(load({}, {}, { "PROMPT.md": "Second." }).prompt).toBe("Second.");
});

test.each([
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("files with %s, comments and trailing commas read like clean ones", (_, save) => {
  const agent = save('// The agent\n{\n\u00a0\u00a0"model": "modèle", /* all */ "servers": [],\n}\n');
  const settings = load(agent, {}, { ".env": save("PORT=9\nHOST=::\n"), "AGENTS.md": save("Grüße\nan alle\n") });
  expect(settings).toMatchObject({ model: { id: "modèle" }, http: { port: 9, host: "::" }, prompt: "Grüße\nan alle" });
});

test("rules, channels, schedules and webhooks come through, and prompts stay as written", () => {
  const tools = [{ match: "ops/*", policy: "ask", approvers: ["U1"], selfApprove: false }];
  const channels = { C1: { model: "small", prompt: "Explain ${env:HOME}.", tools, limits: { dailyTokens: null } } };
  const agent = {
    provider: null,
    endpointUrl: "",
    tools,
    channels,
    access: { admins: ["${env:ADMIN:-U2}"] },
    limits: { maxSteps: 3 },
    schedules: [{ name: "digest", cron: "*/4 * * * * *", channel: "slack:C1", prompt: "Go." }],
    webhooks: [{ name: "alerts", secret: "${env:HOOK}", channel: "discord:12", prompt: "Go.", threadKey: "a.b" }],
  };
  expect(load(agent, { HOOK: SECRET })).toMatchObject({
    tools,
    channels,
    access: { admins: ["U2"], users: [] },
    limits: { maxSteps: 3, concurrentRuns: 250 },
    options: {
      schedules: [{ name: "digest", timezone: "UTC", place: { platform: "slack", channel: "C1" } }],
      webhooks: [{ secret: SECRET, threadKey: "a.b", place: { platform: "discord", channel: "12" } }],
    },
  });
});

test.each([
  ["https://router.huggingface.co/v1", HF_TOKEN],
  ["https://abc.us-east-1.aws.endpoints.huggingface.cloud", HF_TOKEN],
  ["http://router.huggingface.co/v1", undefined],
  ["https://nothuggingface.co/v1", undefined],
  ["https://huggingface.co.example.com/v1", undefined],
  ["https://example.com/huggingface.co", undefined],
  ["https://someone.hf.space/v1", undefined],
  ["http://localhost:8080/v1", undefined],
])("with the endpoint %s the key is %s", (endpointUrl, apiKey) => {
  expect(load({ endpointUrl, provider: "nebius", model: "m" }, { HF_TOKEN }).model).toEqual({
    id: "m",
    endpointUrl,
    apiKey,
  });
});

test("API_KEY wins over the file's key and HF_TOKEN, except where only a Hugging Face token can work", () => {
  const env = { HF_TOKEN, API_KEY: "sk-own" };
  expect(load({ endpointUrl: "https://example.com", apiKey: "${input:unset}" }, env).model.apiKey).toBe("sk-own");
  expect(load({ provider: "groq" }, env).model.apiKey).toBe("sk-own");
  expect(load({}, env).model.apiKey).toBe(HF_TOKEN);
  expect(load({ apiKey: "${input:hf-token}" }).model.apiKey).toBeUndefined();
});

test("the providers are those of the model client", () => {
  function chats(provider) {
    try {
      return Boolean(getProviderHelper(provider, "conversational"));
    } catch {
      return false;
    }
  }
  expect(PROVIDERS).toEqual(["auto", ...INFERENCE_PROVIDERS.filter(chats)]);
});

test("secrets hold every credential and no ordinary value", () => {
  const hidden = {
    HF_TOKEN: "hf_hidden-1",
    API_KEY: "hidden-2",
    SLACK_BOT_TOKEN: "xoxb-hidden-3",
    SLACK_APP_TOKEN: "xapp-hidden-4",
    SLACK_SIGNING_SECRET: "hidden-5",
    DISCORD_TOKEN: "hidden-6",
    SECRET_KEY: "hidden-7-and-long-enough",
    METRICS_TOKEN: "hidden-8",
    PIN: "hidden-9",
  };
  const env = {
    GITHUB_PERSONAL_ACCESS_TOKEN: "/hidden-10",
    PGPASSWORD: "hidden-11",
    EXTRA_HEADERS: '{"Authorization": "Bearer hidden-12"}',
    CODE: "${input:pin}",
    GOOGLE_APPLICATION_CREDENTIALS: "/etc/plain/key.json",
    TOKEN_URL: "https://plain.example.com/token",
    AUTH_MODE: "plain-mode",
    KEYBOARD: "plain-layout",
    PATH: "/plain/bin",
  };
  const args = ["--api-key", "hidden-13", "--token=hidden-14", "mysql://plain:hidden-15@db/x", "--root", "plain-dir"];
  const headers = { Authorization: "Bearer hidden-16", "X-Api-Key": "hidden-17", Accept: "text/plain" };
  const oauth = { mode: "client", clientId: "plain-client", clientSecret: "hidden-18" };
  const agent = {
    inputs: [{ id: "pin", password: true }],
    servers: [
      { command: "tool", args, env },
      { url: "https://example.com/?plain=1&apiKey=hidden-19", headers, oauth },
    ],
    webhooks: [{ name: "a", secret: "hidden-20-and-long-enough", channel: "slack:C1", prompt: "plain" }],
  };
  const { secrets } = load(agent, { ...hidden, DATABASE_URL: "postgres://plain:hidden%2F21@db/plain" });
  const numbered = [11, 12, 13, 14, 15, 16, 17, 18, 19].map((n) => `hidden-${n}`);
  const others = ["/hidden-10", "hidden-20-and-long-enough", "hidden%2F21", "hidden/21"];
  expect(secrets).toEqual(expect.arrayContaining([...Object.values(hidden), ...numbered, ...others]));
  expect(secrets.filter((secret) => secret.includes("plain"))).toEqual([]);
});

test("a token may be pasted as its header spells it", () => {
  const { discord, model } = load(
    { endpointUrl: "http://127.0.0.1:1" },
    { DISCORD_TOKEN: "Bot a.b.c", API_KEY: "Bearer k" },
  );
  expect([discord.token, model.apiKey]).toEqual(["a.b.c", "k"]);
});

test("such a token is masked bare, also when it is not in use", () => {
  expect(load({ endpointUrl: "http://127.0.0.1:1" }, { HF_TOKEN: `Bearer ${HF_TOKEN}` }).secrets).toContain(HF_TOKEN);
});

test("a budget of cost is refused wherever a model without a price may answer", () => {
  const price = { input: 0, output: 0 };
  const limits = { dailyCost: 5 };
  const read = (agent) => () => {
    const models = { main: { price }, backed: { price, fallback: "spare" }, spare: {} };
    const cwd = folderWith({ "agent.json": JSON.stringify({ model: "main", models, ...agent }) });
    return loadSettings({ cwd, folder: cwd, env: { HF_TOKEN } });
  };
  expect(read({ limits, model: "backed" })).toThrow(/limits.dailyCost cannot count.*: spare. Give each a "price"/);
  expect(read({ limits, channels: { C1: { model: "other" } } })).toThrow("no price: other");
  expect(read({ channels: { C1: { limits } }, agents: { desk: { model: "spare" } } })).toThrow("C1.limits.dailyCost");
  expect(read({ limits })).not.toThrow();
  expect(read({ channels: { C1: { limits }, C2: { model: "spare" } } })).not.toThrow();
  expect(read({ limits: { dailyCost: 0 }, model: "spare" })).not.toThrow();
});
