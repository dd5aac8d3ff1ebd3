import { expect, test } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { folderWith, load, problemsOf } from "./harness.ts";

const url = "https://example.com/mcp";
const servers = (...list) => ({ servers: list });
const job = { name: "a", channel: "slack:C1", prompt: "Go." };
const schedule = (fields) => ({ schedules: [{ ...job, cron: "0 9 * * *", ...fields }] });
const hook = { ...job, secret: "a-long-enough-secret" };
const only = (pattern) => [expect.stringMatching(pattern)];

test.each([
  [/modle is not a setting. Did you mean "model"/, { modle: "x" }],
  [/endpoint_url .* "endpointUrl"/, { endpoint_url: url }],
  [/channels.C1.limits.maxStep .* "maxSteps"/, { channels: { C1: { limits: { maxStep: 1 } } } }],
  [/servers.a.comand .* "command"/, { servers: { a: { comand: "x" } } }],
  [/__proto__ is not a setting/, '{"__proto__": {"vision": true}}'],
  [/tools\[0\].policy .* "allow"/, { tools: [{ match: "*", policy: "alow" }] }],
  [/tools\[0\].policy is missing/, { tools: [{ match: "*" }] }],
  [/tools\[0\].match .*SERVER\/TOOL/, { tools: [{ match: "ops__deploy", policy: "deny" }] }],
  [/access.users\[0\] .*double quotes.*digits/, '{"access": {"users": [81384788765712384]}}'],
  [/channels.#general .*not a name/, { channels: { "#general": {} } }],
  [/limits.maxSteps .*at least 1/, { limits: { maxSteps: 0 } }],
  [/vision .*true or false/, { vision: "yes" }],
  [/access.users is given twice/, '{"access": {"users": ["U1"], "users": []}}'],
  [/line 3, column 1: comma expected/, '{\n"vision": true\n"model": "x"}'],
  [/line 1, column 2.*straight double quotes/, "{“model”: “x”}"],
  [/backslash twice/, String.raw`{"servers": [{"command": "C:\Users\x"}]}`],
  [/command is a Windows path/, String.raw`{"servers": [{"command": "C:\tools\node"}]}`],
  [/is not valid. Give an object/, "[]"],
  [/is empty/, "\n"],
  [/Markdown fence/, "```json\n{}\n```"],
  [/nested too deeply/, "[".repeat(500_000)],
  [/not UTF-8/, Buffer.from('{"model": "modèle"}', "latin1")],
  [/larger than 1 MB/, " ".repeat(LIMITS.settingsFileBytes + 1)],
  [/provider is nebius, which .* no longer/, { provider: "nebius" }],
  [/provider .* "together"/, { provider: "togther" }],
  [/endpointUrl is not a web address/, { endpointUrl: "localhost:8080" }],
  [/apiKey needs MY_KEY/, { endpointUrl: url, apiKey: "${input:my-key}" }],
  [/servers\[0\].command is missing/, servers({ name: "a" })],
  [/servers\[0\].headers does not apply/, servers({ command: "x", headers: { A: "b" } })],
  [/servers\[0\] is named "builtin"/, servers({ url, name: "builtin" })],
  [/servers\[1\] has the name "files"/, servers({ builtin: "files" }, { url, name: "files" })],
  [/servers\[0\].url needs TOOL_URL/, servers({ url: "${env:TOOL_URL}" })],
  [/url cannot hold \$\{workspace\}/, servers({ url: `${url}/\${workspace}` })],
  [/args\[0\] .*Did you mean \$\{workspace\}/, servers({ command: "x", args: ["${workspce}"] })],
  [/envFile names no file/, servers({ command: "x", envFile: "gone.env" })],
  [/headers.A is not a valid HTTP header/, servers({ url, headers: { A: "b\nc" } })],
  [/oauth needs SECRET_KEY/, servers({ url, oauth: "shared" })],
  [/oauth .*"user", "shared"/, servers({ url, oauth: true })],
  [/oauth.clientSecret is missing/, servers({ url, oauth: { mode: "client", clientId: "a" } })],
  [/cron cannot be read.*minute/, schedule({ cron: "61 * * * *" })],
  [/cron does not have five or six/, schedule({ cron: "2030-01-01T09:00" })],
  [/cron names a time that never comes/, schedule({ cron: "0 0 31 2 *" })],
  [/timezone .* "Europe\/Berlin"/, schedule({ timezone: "Europe/Berln" })],
  [/channel .*slack:CHANNEL_ID/, schedule({ channel: "C1" })],
  ...["slak", "slakc", "Slack", "discrod", "dicord"].map((name) => [
    /channel .*slack:CHANNEL_ID/,
    schedule({ channel: `${name}:C1` }),
  ]),
  [/webhooks\[1\].name is "a" a second time/, { webhooks: [hook, hook] }],
])("agent.json: %s", (pattern, agent) => {
  const problems = problemsOf(() => load(agent));
  expect(problems).toEqual(only(pattern));
  expect(problems[0]).toContain("agent.json");
});

test.each([
  [/SLACK_APP_TOKEN is missing/, "SLACK_BOT_TOKEN=xoxb-1"],
  [/SLACK_BOT_TOKEN is missing/, "SLACK_APP_TOKEN=xapp-1"],
  [/are swapped/, "SLACK_BOT_TOKEN=xapp-1\nSLACK_APP_TOKEN=xoxb-1"],
  [/SLACK_BOT_TOKEN is not a bot token/, "SLACK_BOT_TOKEN=xoxp-1\nSLACK_SIGNING_SECRET=abc"],
  [/DISCORD_TOKEN is not a Discord bot token/, "DISCORD_TOKEN=81384788765712384"],
  [/DISCORD_BOT_TOKEN .*Did you mean DISCORD_TOKEN/, "DISCORD_BOT_TOKEN=abc"],
  [/ENDPIONT_URL .*Did you mean ENDPOINT_URL/, `ENDPIONT_URL=${url}`],
  [/hf_token .*Did you mean HF_TOKEN/, "hf_token=hf_1"],
  [/HF_TOKEN does not start with hf_/, "HF_TOKEN=sk-1\nPROVIDER=groq"],
  [/API_KEY holds a space/, "API_KEY=my key abc"],
  [/API_KEY is cut off at its #/, "API_KEY=abc#def"],
  [/MODEL_ID is in curly quotes/, "MODEL_ID=“x”"],
  [/PORT is on a line that cannot be read/, "set PORT=1"],
  [/PORT is not a port/, "PORT=70000"],
  [/HOST is not a host/, "HOST=0.0.0.0:80"],
  [/PUBLIC_URL is not a web address/, "PUBLIC_URL=bot.example.com"],
  [/ENDPOINT_URL holds a user name/, "ENDPOINT_URL=https://a:b@example.com"],
  [/DATABASE_URL is not a PostgreSQL address/, "DATABASE_URL=mysql://db/x"],
  [/DATABASE_URL cannot be read/, "DATABASE_URL=postgres://a:b/c@db/x"],
  [/SECRET_KEY is shorter/, "SECRET_KEY=short"],
  [/LOG_LEVEL .* "debug"/, "LOG_LEVEL=debg"],
])(".env: %s", (pattern, text) => {
  const problems = problemsOf(() => load({}, {}, { ".env": text }));
  expect(problems).toEqual(only(pattern));
  expect(problems[0]).toContain(".env: ");
});

test("a short webhook secret is refused only where other machines can reach the bot", () => {
  const agent = { webhooks: [{ ...hook, channel: "slack:C0CH00000", secret: "short" }] };
  expect(load(agent).options.webhooks).toMatchObject([{ secret: "short", place: { channel: "C0CH00000" } }]);
  for (const env of [{ HOST: "0.0.0.0" }, { PUBLIC_URL: url }]) {
    expect(problemsOf(() => load(agent, env))).toEqual(only(/agent.json.*secret is shorter than 16/));
  }
});

test("a schedule's name may be any words, but a webhook's must fit its path", () => {
  expect(load(schedule({ name: "Daily digest" })).options.schedules[0].name).toBe("Daily digest");
  expect(problemsOf(() => load({ webhooks: [{ ...hook, name: "a b" }] }))).toEqual(only(/name is not valid/));
});

test.each(["matrix", "flock", "discourse", "irc-2"])("a channel may be on the further platform %s", (platform) => {
  expect(load(schedule({ channel: `${platform}:C1` })).options.schedules[0].place).toEqual({ platform, channel: "C1" });
});

test("agent.json cannot hand HF_TOKEN to another host", () => {
  const agent = { endpointUrl: url, apiKey: "${input:hf-token}" };
  expect(problemsOf(() => load(agent, { HF_TOKEN: "hf_0123456789" }))).toEqual(only(/apiKey is HF_TOKEN.*API_KEY/));
});

test("one error lists the problems of every source, and shows no secret", () => {
  const agent = { visoin: true, ...schedule({ cron: "0 9 * * ${env:API_KEY}" }) };
  const problems = problemsOf(() => load(agent, { PORT: "x", API_KEY: "0123456789" }, { ".env": "LOG_LEVEL=x" }));
  expect(problems.map((line) => line.match(/: (\S+)/)[1])).toEqual([
    "visoin",
    "LOG_LEVEL",
    "PORT",
    "schedules[0].cron",
  ]);
  expect(problems.join()).not.toContain("0123456789");
});

test("a long list of problems is cut", () => {
  const agent = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`key${n}`, 1]));
  expect(problemsOf(() => load(agent)).slice(50)).toEqual(["- and 4950 more."]);
});

test.each([
  ["gone", {}, /gone does not exist/],
  [".", {}, /agent.json does not exist/],
  [undefined, { "agent.json.txt": "{}" }, /Rename agent.json.txt/],
])("a missing agent is named (%s)", (folder, files, pattern) => {
  expect(problemsOf(() => loadSettings({ folder, cwd: folderWith(files), env: {} }))).toEqual(only(pattern));
});
