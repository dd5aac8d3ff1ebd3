import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, expect, test, vi } from "vitest";
import { tool } from "../../src/agent/define-tool.ts";
import { readOptions as readWith } from "../../src/config/options.ts";
import { BUILTIN_SERVERS } from "../../src/plugins/defaults.ts";
import { folderWith } from "./harness.ts";

const endpointUrl = "http://127.0.0.1:1/v1";
const url = "https://mcp.tracker.example/mcp";
const HF_TOKEN = "hf_0123456789abcdef";
const ping = tool({ name: "ping", description: "Takes ${anything}.", run: () => "pong" });
const readOptions = (options) => readWith(options, { servers: BUILTIN_SERVERS, plugins: {} });
const servers = (...list) => ({ servers: list });

afterEach(() => vi.unstubAllEnvs());

function problemsOf(options) {
  try {
    readOptions(options);
  } catch (error) {
    expect(error).toMatchObject({ code: "options", remedy: expect.stringContaining("docs/reference/library.md") });
    expect(error.message).not.toMatch(/agent\.json|\.env\b(?!File)|ENDPOINT_URL|API_KEY|SECRET_KEY|setting/);
    return error.message.split("\n").slice(1);
  }
  return [];
}

test("undefined is absent, and there are no servers unless they are given", () => {
  expect(readOptions({ endpointUrl, apiKey: undefined, servers: undefined, tools: undefined, x: undefined })).toEqual({
    catalog: {
      model: { id: "openai/gpt-oss-120b", endpointUrl },
      models: {},
      server: { endpointUrl },
      vision: false,
      contextTokens: 128_000,
    },
    servers: [],
    tools: [],
    rules: [],
    maxSteps: 25,
    secrets: [],
  });
});

test("a tiny-agents file may be spread in, with variables from the environment", () => {
  vi.stubEnv("MY_KEY", HF_TOKEN);
  vi.stubEnv("TRACKER_TOKEN", "tracker-token");
  const file = {
    $schema: "agent.schema.json",
    model: "m",
    provider: "groq",
    apiKey: "${input:my-key}",
    inputs: [{ id: "my-key", password: true }],
    servers: [{ type: "http", config: { url, headers: { Authorization: "Bearer ${env:TRACKER_TOKEN}" } } }],
  };
  const rules = [{ match: "local/ping", policy: "allow", when: { host: "*.example.com" }, private: true }];
  const read = readOptions({ ...file, tools: [ping], rules, prompt: "Say ${env:HOME}.", history: { text: "${x}" } });
  expect(read).toMatchObject({
    catalog: { model: { id: "m", provider: "groq", apiKey: HF_TOKEN } },
    servers: [{ name: "tracker", headers: { Authorization: "Bearer tracker-token" } }],
    rules,
    prompt: "Say ${env:HOME}.",
    secrets: expect.arrayContaining([HF_TOKEN, "tracker-token"]),
  });
  expect(read.tools[0]).toBe(ping);
});

test("the environment overrides nothing, and gives no key", () => {
  const env = { MODEL_ID: "x", PROVIDER: "groq", ENDPOINT_URL: url, API_KEY: "k", HF_TOKEN, BROWSER_PATH: "/opt/b" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const router = "https://router.huggingface.co/v1";
  const read = readOptions({ model: "m", endpointUrl: router, workspace: "work", ...servers({ builtin: "browser" }) });
  expect(read.catalog.model).toEqual({ id: "m", endpointUrl: router });
  expect([read.workspace, read.servers[0].executablePath]).toEqual([resolve("work"), undefined]);
  expect(problemsOf({})).toEqual([expect.stringMatching(/^- apiKey is missing/)]);
});

test("HF_TOKEN goes to Hugging Face only", () => {
  vi.stubEnv("HF_TOKEN", HF_TOKEN);
  expect(readOptions({ apiKey: HF_TOKEN }).catalog.model.apiKey).toBe(HF_TOKEN);
  expect(problemsOf({ apiKey: HF_TOKEN, endpointUrl })).toEqual([expect.stringMatching(/apiKey is HF_TOKEN/)]);
});

const cyclic = {};
cyclic.self = cyclic;

test.each([
  [/^- modle is not an option. Did you mean "model"/, { modle: "x" }],
  [/limits is not an option/, { limits: {} }],
  [/model is not valid. Give a string/, { model: cyclic }],
  [/model is an address.*`endpointUrl`/, { model: url }],
  [/endpointUrl is not valid. Give a string/, { endpointUrl: new URL(url) }],
  [/maxSteps .*at least 1/, { maxSteps: 0 }],
  [/provider is nebius.*`apiKey`/, { endpointUrl: undefined, provider: "nebius", apiKey: "k" }],
  [/apiKey does not start with hf_/, { endpointUrl: undefined, apiKey: "sk-own" }],
  [/apiKey needs UNSET_KEY.*in the environment/, { endpointUrl: undefined, apiKey: "${env:UNSET_KEY}" }],
  [/tools is not valid. Give an array/, { tools: ping }],
  [/tools\[0\] is not a tool/, { tools: [{ name: "a", run() {} }] }],
  [/tools\[1\] is a rule.*`rules`/, { tools: [ping, { match: "*", policy: "allow" }] }],
  [/tools\[1\].name is "ping" a second time/, { tools: [ping, ping] }],
  [/rules\[0\].approvers .*no people/, { rules: [{ match: "*", policy: "ask", approvers: ["U1"] }] }],
  [/rules\[0\].selfApprove .*no people/, { rules: [{ match: "*", policy: "ask", selfApprove: false }] }],
  [/servers\[0\] needs a folder.*`workspace`/, servers({ builtin: "files" })],
  [/servers\[0\] needs a folder.*`workspace`/, servers({ command: "x", args: ["${workspace}/a"] })],
  [/servers\[0\].oauth has the mode "shared"/, servers({ url, oauth: "shared" })],
  [/servers\[0\].oauth has the mode "user"/, servers({ url, oauth: { clientId: "a" } })],
  [/servers\[0\].builtin is for the bot/, { workspace: ".", ...servers({ builtin: "chat" }) }],
  [/servers\[0\].envFile is not read/, servers({ command: "x", envFile: "tool.txt" })],
  [/servers\[0\].headers .*plain object/, servers({ url, headers: new Headers({ a: "b" }) })],
])("%s", (pattern, options) => {
  expect(problemsOf({ endpointUrl, ...options })).toEqual([expect.stringMatching(pattern)]);
});

test.each([[undefined], [null], ["model"], [[]]])("%j is not options", (options) => {
  expect(problemsOf(options)).toEqual([expect.stringMatching(/^- options is (missing|not an object)/)]);
});

test("one error lists every problem", () => {
  expect(problemsOf({ visoin: true, maxSteps: "3", tools: [1] })).toHaveLength(4);
});

test("importing it loads nothing that only the bot needs", () => {
  const hooks = `export function resolve(name, context, next) {
    if (/^(dotenv|kysely|croner|libsql|pg|bullmq|jiti|discord.js|@slack)/.test(name)) throw new Error(name);
    return next(name, context);
  }`;
  const hooksUrl = pathToFileURL(join(folderWith({ "hooks.mjs": hooks }), "hooks.mjs"));
  const script = `(await import("node:module")).register("${hooksUrl}");
    console.log(Object.keys(await import("./src/config/options.ts")).join());`;
  const printed = execFileSync(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", script]);
  expect(String(printed)).toBe("readOptions\n");
});
