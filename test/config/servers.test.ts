import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/loader/settings.ts";
import { folderWith, load } from "./harness.ts";

const url = "https://mcp.tracker.example/mcp";
const local = { type: "stdio", scope: "shared", command: "npx", args: ["@playwright/mcp@latest"], env: {} };
const remote = { type: "http", scope: "shared", url, headers: { Authorization: "Bearer the-token" } };
const both = [
  { name: "playwright", ...local },
  { name: "tracker", ...remote },
];
const { command, args } = local;
const bearer = (variable) => ({ Authorization: `Bearer \${${variable}}` });
const inputs = [{ type: "promptString", id: "my-token", description: "The token", password: true }];

test.each(
  Object.entries({
    "tiny-agents": {
      inputs,
      servers: [
        { type: "stdio", command, args },
        { type: "http", url, headers: bearer("input:my-token") },
      ],
    },
    "early tiny-agents": {
      servers: [
        { type: "stdio", config: { command, args } },
        { type: "http", config: { url, options: { requestInit: { headers: bearer("input:my-token") } } } },
      ],
    },
    "Claude Desktop": {
      globalShortcut: "",
      mcpServers: {
        playwright: { command, args, autoApprove: [] },
        tracker: { type: "streamable-http", url, headers: bearer("MY_TOKEN"), env: {} },
        off: { command: "${env:UNSET}", disabled: true },
      },
    },
    Cursor: { mcpServers: { playwright: { command, args }, tracker: { url, headers: bearer("env:MY_TOKEN") } } },
    "Cursor, with keys that have no effect": {
      mcpServers: {
        playwright: { command, args, transport: "stdio" },
        tracker: { url, headers: bearer("env:MY_TOKEN"), env: { UNUSED: "1" } },
      },
    },
    "VS Code": {
      inputs,
      servers: {
        playwright: { command, args, sandboxEnabled: false, dev: { watch: "${other}" } },
        tracker: { type: "http", url, headers: bearer("input:my-token") },
      },
    },
  }),
)("the file of %s is read", (_, agent) => {
  expect(load(agent, { MY_TOKEN: "the-token" }).servers).toEqual(both);
});

test("a VS Code file is read by its path, with its envFile and variables", () => {
  const server = {
    command: "node",
    args: ["${workspaceFolder}${/}main.js", "${userHome}", "${workspace}", "${FOR_THE_SHELL}", 8080],
    envFile: "${workspaceFolder}/tool.env",
    env: { B: "own", C: true },
    cwd: "../tools",
  };
  const cwd = folderWith({ ".vscode/mcp.json": { servers: { "acme/tool": server } }, "tool.env": "A=1\nB=2" });
  expect(loadSettings({ folder: ".vscode/mcp.json", cwd, env: {} }).servers).toMatchObject([
    {
      name: "acme-tool",
      args: [join(cwd, "main.js"), homedir(), "${workspace}", "${FOR_THE_SHELL}", "8080"],
      env: { A: "1", B: "own", C: "true" },
      cwd: join(cwd, "tools"),
    },
  ]);
});

test("absent allowed_tools means all, and an empty list none", () => {
  const servers = [{ url }, { url, allowed_tools: [] }, { url, allowedTools: ["find"] }];
  expect(load({ servers }).servers.map((server) => server.allowedTools)).toEqual([undefined, [], ["find"]]);
});

test.each([
  ["npx -y @modelcontextprotocol/server-filesystem@1.2 /srv", "filesystem"],
  ["uvx --python 3.12 mcp-server-git==1.0", "git"],
  ["/usr/bin/node /srv/weather/dist/index.js", "weather"],
  ["python3 -m mcp_server_time", "time"],
  ["docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1", "github"],
  ["cmd /c npx.cmd --api-key not-a-name notes-mcp", "notes"],
  ["npx mcp-remote https://mcp.linear.example/sse", "linear"],
  ["npx mcp-remote http://127.0.0.1:9000/mcp", "local"],
  ["node index.js", "server"],
])("`%s` is named %s", (line, name) => {
  const [command, ...args] = line.split(" ");
  expect(load({ servers: [{ command, args }] }).servers[0].name).toBe(name);
});

test("a derived name gives way to a chosen one, and is never the reserved one", () => {
  const servers = [{ url }, { url }, { url, name: "tracker" }, { command: "builtin" }];
  expect(load({ servers }).servers.map(({ name }) => name)).toEqual(["tracker-2", "tracker-3", "tracker", "builtin-2"]);
});

test("the browser's program comes from the environment, else from the file", () => {
  const agent = { servers: [{ builtin: "browser", executablePath: "/opt/a", allowHosts: ["wiki"] }] };
  expect(load(agent).servers).toMatchObject([{ options: { executablePath: "/opt/a", allowHosts: ["wiki"] } }]);
  expect(load(agent, { BROWSER_PATH: "/opt/b" }).servers).toMatchObject([{ options: { executablePath: "/opt/b" } }]);
});

test("an address in allowHosts stands for its host and port", () => {
  const allowHosts = ["http://localhost:3000/", "https://wiki.test/page", "wiki:8080"];
  expect(load({ servers: [{ builtin: "browser", allowHosts }] }).servers[0].options.allowHosts).toEqual([
    "localhost:3000",
    "wiki.test:443",
    "wiki:8080",
  ]);
});

test("each form of oauth is read, and only stored sign-ins need SECRET_KEY", () => {
  const oauthOf = (oauth, env) => load({ servers: [{ url, oauth }] }, env).servers[0].oauth;
  const idp = { tokenUrl: url, clientId: "b", idToken: "c" };
  expect(oauthOf("user", { SECRET_KEY: "a-long-enough-secret" })).toEqual({ mode: "user" });
  expect(oauthOf({ clientId: "a", callbackPort: 1 }, { SECRET_KEY: "a-long-enough-secret" })).toEqual({
    mode: "user",
    clientId: "a",
  });
  for (const oauth of [
    { mode: "client", clientId: "a", privateKey: "k" },
    { mode: "exchange", clientId: "a", idp },
  ]) {
    expect(oauthOf(oauth)).toEqual(oauth);
  }
});
