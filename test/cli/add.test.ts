// Every address that is tried is on loopback. A catalogue's own addresses are only written, with --no-check.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { checkBuiltins } from "../../src/cli/doctor/builtins.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { json, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { startOAuthServer } from "../support/oauth-server.ts";
import { testWith } from "../support/programs.ts";
import { BUILT_BOT } from "../support/team.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { emptyFolder, start, threadling, withoutChat } from "./harness.ts";

const BUILT_IN = ["files", "browser", "chat", "code", "web"];
const KEY = "the-$&-key#with'odd\\n-characters";
const NOWHERE = "http://127.0.0.1:9";

function folderWith(files = {}) {
  const cwd = emptyFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

/** Standard input stays open unless there is an `input`, as it does under a script. */
async function add(cwd, args, { env = {}, input = undefined } = {}) {
  // No test may reach a public registry.
  const { child, ended } = start(["add", ...args], { cwd, env: { npm_config_registry: NOWHERE, ...env } });
  if (input !== undefined) child.stdin.end(input);
  const { code, stdout, stderr } = await ended;
  return { code, said: stdout + stderr };
}

const read = (cwd, name) => readFileSync(join(cwd, name), "utf8");
const filesIn = (cwd) =>
  Object.fromEntries(
    readdirSync(cwd, { withFileTypes: true }).flatMap((one) => (one.isFile() ? [[one.name, read(cwd, one.name)]] : [])),
  );
const serversIn = (cwd) => loadSettings({ cwd, env: {} }).servers;
const namesIn = (cwd) => serversIn(cwd).map(({ name }) => name);
const worked = (words) => ({ code: 0, said: expect.stringContaining(words) });

async function refuses(cwd, args, words, options = {}) {
  const before = filesIn(cwd);
  const { code, said } = await add(cwd, args, options);
  expect([code, said, filesIn(cwd)]).toEqual([1, expect.stringContaining(words), before]);
  expect(said).not.toContain("    at ");
  return said;
}

async function serve(handle) {
  const server = await listen(handle);
  onTestFinished(server.close);
  return server.origin;
}

/** An MCP server that answers whoever `admits` lets in. */
function serveTools(admits = (_request) => true) {
  const tools = ["get", "search", "save", "deploy", "drop"].map((name) => ({
    name,
    inputSchema: { type: "object" },
    annotations: { readOnlyHint: ["get", "search"].includes(name), openWorldHint: name === "search" },
  }));
  return serve((request, response, body) => {
    if (!admits(request)) return json(response, 401, {});
    if (request.method !== "POST") return json(response, 405, {});
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    const about = { capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } };
    const result = {
      initialize: { ...about, protocolVersion: params?.protocolVersion },
      "tools/list": { tools },
      "tools/call": { content: [{ type: "text", text: "got it" }] },
    }[method];
    json(response, 200, { jsonrpc: "2.0", id, result });
  });
}
const withKey = (value = `Bearer ${KEY}`) => serveTools(({ headers }) => headers.authorization === value);

describe("the catalogue", () => {
  test.each([
    [["LINEAR"], "linear", "https://mcp.linear.app/mcp"],
    [["Notion"], "notion", "https://mcp.notion.com/mcp"],
    [["jira"], "atlassian", "https://mcp.atlassian.com/v2/mcp"],
    [["sentry"], "sentry", "https://mcp.sentry.dev/mcp"],
    [["stripe"], "stripe", "https://mcp.stripe.com"],
    [["Hugging", "Face"], "huggingface", "https://huggingface.co/mcp?login"],
  ])("%j gets a sign-in, and the key that encrypts it", async (what, name, url) => {
    const cwd = folderWith();
    const { code, said } = await add(cwd, [...what, "--no-check"]);
    expect([code, said]).toEqual([0, expect.stringMatching(/PUBLIC_URL[\s\S]*Restart the bot/)]);
    expect(namesIn(cwd)).toEqual([...BUILT_IN, name]);
    expect(serversIn(cwd).at(-1)).toMatchObject({ url, oauth: { mode: "user" } });
  });

  test("without its key, it names the variable, takes no other token, and leaves an agent that loads", async () => {
    const cwd = folderWith();
    const { said } = await add(cwd, ["GitHub", "--no-check"], { env: { GITHUB_TOKEN: "my-own-token" } });
    expect(said).toMatch(/set GITHUB_SERVER_KEY[\s\S]*SIGHUP/);
    expect([Object.keys(filesIn(cwd)), namesIn(cwd)]).toEqual([["agent.json"], [...BUILT_IN, "github"]]);
    writeFileSync(join(cwd, ".env"), "GITHUB_SERVER_KEY=later");
    expect(serversIn(cwd).at(-1).headers).toEqual({ Authorization: "Bearer later" });
  });

  test("a service's key goes out in its own scheme", async () => {
    const [cwd, origin] = [folderWith(), await withKey(`Sentry-Bearer ${KEY}`)];
    expect(await add(cwd, ["sentry", "--url", origin, "--env", "MINE"], { env: { MINE: KEY } })).toEqual(
      worked("5 tools"),
    );
  });

  test.each([
    [["linaer"], 'Did you mean "linear"?'],
    [["git-hub-mc"], 'Did you mean "github"?'],
    [["sentri"], "npm:sentri"],
    [["api.yaml"], "neither a file"],
    [["127.0.0.1:9/mcp"], "https://"],
    [["notion", "--env", "A"], "no key"],
    [["github", "--sign-in", "user"], "register"],
    [["github", "--env", "A=secret"], "name alone"],
    [["linear", "--name", "Files"], "built in"],
    [["linear", "--name", "local"], "built in"],
    [["linear", "--name", "a/b"], "letters"],
    [["linear", "--name", "OPS"], "Another server"],
    [["linear", "--name", "old"], "switched off"],
    [["linear", "notion"], "one server at a time"],
    [["linear", "--folder", "missing"], "does not exist"],
  ])("%j is refused: %s", async (args, words) => {
    const servers = [
      { name: "ops", url: NOWHERE },
      { name: "old", disabled: true },
    ];
    await refuses(folderWith({ "agent.json": JSON.stringify({ servers }) }), [...args, "--no-check"], words);
  });
});

describe("agent.json", () => {
  const ENTRY = `"url": "${NOWHERE}/mcp" }`;
  const addOne = (cwd) => add(cwd, [`${NOWHERE}/mcp`, "--name", "new", "--no-check"]);

  test.each([
    [
      '\ufeff{\r\n\t"servers": [\r\n\t\t{ "builtin": "web" }, // ours\r\n\t],\r\n}',
      `\ufeff{\r\n\t"servers": [\r\n\t\t{ "builtin": "web" }, // ours\r\n\t\t{ "name": "new", ${ENTRY},\r\n\t],\r\n}`,
    ],
    [
      '{ "mcpServers": { "a": { "command": "a" } } }',
      `{ "mcpServers": { "a": { "command": "a" }, "new": { ${ENTRY} } }`,
    ],
    ['{\n  "servers": {}\n}\n', `{\n  "servers": {\n    "new": { ${ENTRY}\n  }\n}\n`],
  ])("%j keeps its layout and its servers", async (before, after) => {
    const cwd = folderWith({ "agent.json": before });
    expect(await addOne(cwd)).toEqual(worked("SIGHUP"));
    expect(filesIn(cwd)).toEqual({ "agent.json": after });
  });

  test("a link stays a link, and a variable that only the bot has is no obstacle", async () => {
    const cwd = folderWith({ "real.json": '{ "servers": [{ "name": "ops", "url": "${env:OPS_URL}" }] }' });
    symlinkSync("real.json", join(cwd, "agent.json"));
    expect(await addOne(cwd)).toEqual(worked("needs OPS_URL"));
    expect(read(cwd, "real.json")).toContain('"new"');
  });

  test.each([
    ['{ "model": }', "line 1"],
    ["", "is empty"],
    ["[]", "agent.json"],
    ['{ "servers": [{ "urll": "x" }] }', 'Did you mean "url"'],
    ['{ "servers": "files" }', "no list"],
  ])("%j is left alone", (text, words) => refuses(folderWith({ "agent.json": text }), ["linear", "--no-check"], words));

  test("a file that cannot be written undoes the others", async () => {
    const cwd = folderWith({ ".gitignore": "mine" });
    mkdirSync(join(cwd, ".env"));
    await refuses(cwd, ["linear", "--no-check"], "Could not write");
  });

  test("a second time changes nothing, unless it has another name", async () => {
    const cwd = folderWith();
    await add(cwd, ["linear", "--no-check"]);
    const before = filesIn(cwd);
    for (const what of ["Linear", "https://mcp.linear.app/mcp/"]) {
      expect([await add(cwd, [what, "--no-check"]), filesIn(cwd)]).toEqual([worked('already, as "linear"'), before]);
    }
    await add(cwd, ["linear", "--name", "team", "--sign-in", "shared", "--no-check"]);
    expect([serversIn(cwd).at(-1).oauth, read(cwd, ".env")]).toEqual([{ mode: "shared" }, before[".env"]]);
  });

  teamTest("slack")("doctor warns of a list without built-in servers", async ({ team }) => {
    const { stdout } = await threadling(["doctor"], await withoutChat(team, {}));
    expect(stdout).toMatch(/! Built-in servers: .*files, browser, chat, code, web.*\n.*threadling add files/);
  });

  test("a built-in server is added by its name, once", async () => {
    const cwd = folderWith({ "agent.json": '{ "servers": [] }' });
    expect(await add(cwd, ["files"])).toEqual(worked("read_"));
    expect([await add(cwd, ["files"]), namesIn(cwd)]).toEqual([worked("already"), ["files"]]);
  });

  test.each([
    [{}, []],
    [{ servers: [{ url: NOWHERE }] }, ["warning"]],
    [{ mcpServers: { a: { url: NOWHERE } } }, ["warning"]],
    [{ servers: [{ url: NOWHERE }, { builtin: "files", disabled: true }] }, ["ok"]],
    [{ servers: [{ url: NOWHERE }, { builtin: "files" }] }, ["ok"]],
  ])("doctor says what %j leaves out", (agent, statuses) => {
    const checks = checkBuiltins(loadSettings({ cwd: folderWith({ "agent.json": JSON.stringify(agent) }), env: {} }));
    expect(checks).toMatchObject(statuses.map((status) => ({ status, detail: expect.stringContaining("code, web") })));
  });
});

describe("an address", () => {
  test("its tools are listed by the agent's rules", async () => {
    const tools = [
      { match: "ops/drop", policy: "deny" },
      { match: "ops/deploy", when: { target: "staging" }, policy: "allow" },
    ];
    const agent = { tools, channels: { C1: { tools: [{ match: "ops/*", policy: "deny" }] } } };
    const { said } = await add(folderWith({ "agent.json": JSON.stringify(agent) }), [
      await serveTools(),
      "--name",
      "ops",
    ]);
    expect(said).toContain(
      "Run unasked (1): get\nAsk first (2): save, search\nDepend on their arguments (1): deploy\nDenied (1): drop\n",
    );
    expect(said).toContain("of their own for them: C1");
  });

  teamTest("slack")("its key goes to .env alone, and a reload gives the bot its tools", async ({ team }) => {
    const bot = await team.spawn({ servers: [] });
    writeFileSync(join(team.dir, ".env"), "# mine\r\nOTHER=kept", { mode: 0o644 });
    const { code, said } = await add(team.dir, [await withKey(), "--name", "ops", "--key-stdin"], {
      input: `${KEY}\n`,
    });
    expect([code, (said + read(team.dir, "agent.json")).includes("odd")]).toEqual([0, false]);
    expect(read(team.dir, ".env")).toMatch(/^# mine\r\nOTHER=kept\r\nOPS_SERVER_KEY=.*\r\n$/);
    expect([statSync(join(team.dir, ".env")).mode & 0o777, read(team.dir, ".gitignore")]).toEqual([
      0o600,
      ".env\n/data/\n",
    ]);
    bot.kill("SIGHUP");
    await until("the reload", () => /reloaded/i.test(team.output));
    team.model.script = ({ results }) => (results.length ? says(`It ${results[0]}.`) : uses(["ops__get", {}]));
    await team.mention("go").shows("It got it.");
  });

  test("a key that is missing or refused, and a server that is down, change no file", async () => {
    const [cwd, origin] = [folderWith({ "agent.json": "{}", ".env": "A=1" }), await withKey()];
    await refuses(cwd, [origin, "--name", "ops"], "Set OPS_SERVER_KEY");
    await refuses(cwd, [origin, "--name", "ops"], "refuses the key", { env: { OPS_SERVER_KEY: "wrong" } });
    await refuses(cwd, [origin, "--key-stdin"], "valid HTTP header", { input: "two\nlines" });
    const echo = await serve((request, response) => json(response, 500, request.url));
    expect(await refuses(cwd, [`${echo}/mcp?token=hidden-value`], "HTTP 500")).not.toContain("hidden-value");
  });

  test.each([
    ["/mcp?v=1&api_key=s3cret%2Fvalue", "s3cret"],
    ["/s/Zk3c9Qp1s3cretLm7Xw2Vb8N/mcp", "s3cret"],
  ])("the key in %s goes to .env", async (path, part) => {
    const [cwd, origin] = [folderWith(), await serveTools(({ url }) => url === path)];
    const { code, said } = await add(cwd, [origin + path]);
    expect([code, serversIn(cwd).at(-1).url]).toEqual([0, origin + path]);
    expect(said + read(cwd, "agent.json")).not.toContain(part);
    expect(await add(cwd, [origin + path])).toEqual(worked("already"));
  });

  test("a password in it becomes a header", async () => {
    const [cwd, origin] = [folderWith(), await withKey(`Basic ${btoa("bot:p@ss")}`)];
    expect(await add(cwd, [origin.replace("//", "//bot:p%40ss@")])).toEqual(worked("5 tools"));
    expect(read(cwd, "agent.json")).not.toMatch(/bot:|Ym90/);
  });

  test("a server that offers a sign-in gets one, once its issuer is as expected", async () => {
    const server = await startOAuthServer({ issuer: `${NOWHERE}/issuer` });
    onTestFinished(server.close);
    const cwd = folderWith({ ".env": "SECRET_KEY=the-key-of-stored-sign-ins\nPUBLIC_URL=http://127.0.0.1:9" });
    await refuses(cwd, [server.url], "--issuer");
    const { said } = await add(cwd, [server.url, "--issuer", `${NOWHERE}/issuer`]);
    expect(said).toMatch(/after a sign-in[\s\S]*Wrote agent.json in[\s\S]*SIGHUP/);
    expect(serversIn(cwd).at(-1).oauth).toEqual({ mode: "user", issuer: `${NOWHERE}/issuer` });
  });

  test("Ctrl-C while it is tried changes no file", async () => {
    let isAsked = false;
    const [cwd, origin] = [folderWith(), await serve(() => (isAsked = true))];
    const { child, ended } = start(["add", `${origin}/mcp?key=abc`], { cwd });
    await until("the first request", () => isAsked);
    child.kill("SIGINT");
    expect([await ended, readdirSync(cwd)]).toMatchObject([
      { code: 1, stderr: "Cancelled. Nothing was written.\n" },
      [],
    ]);
  });

  testWith("script")("in a terminal, it asks for the key until one works, and shows none", async () => {
    const [cwd, origin] = [folderWith(), await withKey("Bearer right-key")];
    const command = `stty cols 100 rows 30; '${process.execPath}' '${BUILT_BOT}' add ${origin} --name ops`;
    const inTerminal = `require("child_process").spawnSync("script", ["-qec", process.argv[1], "/dev/null"], { stdio: "inherit" })`;
    const { child, shows, printed, ended } = start([command], { cwd, node: ["-e", inTerminal] });
    await shows("Paste the key of ops");
    child.stdin.write("wrong-key\r");
    await until("a second question", () => /refuses that key[\s\S]*Paste/.test(printed.stdout));
    child.stdin.write("right-key\r");
    expect((await ended).stdout).toContain("Run unasked (1): get");
    expect([printed.stdout.includes("-key\r"), read(cwd, ".env")]).toEqual([false, "OPS_SERVER_KEY=right-key\n"]);
  });
});

describe("an OpenAPI document", () => {
  const responses = { 200: { description: "ok" } };
  const paths = { "/notes": { get: { operationId: "list", responses }, post: { operationId: "make", responses } } };
  const document = (url, more = {}) => ({
    openapi: "3.1.0",
    info: { title: "CRM API" },
    servers: [{ url }],
    paths,
    ...more,
  });
  const secured = (scheme) => ({ security: [{}, { it: [] }], components: { securitySchemes: { it: scheme } } });

  test.each([
    [{ type: "http", scheme: "Bearer" }, { headers: { Authorization: "Bearer a:b&c" } }],
    [{ type: "http", scheme: "basic" }, { headers: { Authorization: `Basic ${btoa("a:b&c")}` } }],
    [{ type: "apiKey", in: "header", name: "X-Key" }, { headers: { "X-Key": "a:b&c" } }],
    [{ type: "apiKey", in: "query", name: "k" }, { url: `${NOWHERE}/v1?k=a%3Ab%26c` }],
  ])("a file with %j gets its key there", async (scheme, expected) => {
    const cwd = folderWith({ "api.json": JSON.stringify(document(`${NOWHERE}/v1`, secured(scheme))) });
    await add(cwd, ["api.json", "--key-stdin", "--no-check"], { input: "a:b&c" });
    expect(serversIn(cwd).at(-1)).toMatchObject({ name: "crm", openapi: join(cwd, "api.json"), ...expected });
    expect(read(cwd, "agent.json")).toContain('"./api.json"');
  });

  test("an address that turns out to be one has its operations listed", async () => {
    const origin = await serve(({ method }, response) => json(response, method === "GET" ? 200 : 405, document("/v2")));
    const cwd = folderWith();
    expect(await add(cwd, [`${origin}/spec`])).toEqual(worked("Run unasked (1): list\nAsk first (1): make"));
    expect(serversIn(cwd).at(-1)).toMatchObject({ openapi: `${origin}/spec`, url: `${origin}/v2` });
  });

  test("the key goes to the document's address only if the API is there too", async () => {
    const seen = [];
    const origin = await serve(({ headers }, response) => {
      seen.push(headers.authorization);
      json(response, 200, document(NOWHERE));
    });
    const args = [`${origin}/api.json`, "--key-stdin", "--no-check"];
    for (const more of [[], ["--url", `${origin}/v1`]]) await add(folderWith(), [...args, ...more], { input: "k" });
    expect(seen).toEqual([undefined, "Bearer k"]);
  });

  test.each(["/v1", `${NOWHERE}/\${env:HOME}`])("with the address %s, it needs --url", async (url) => {
    const cwd = folderWith({ "api.json": JSON.stringify(document(url)) });
    await refuses(cwd, ["api.json", "--no-check"], "--url");
    await add(cwd, ["api.json", "--no-check", "--url", `${NOWHERE}/mine`]);
    expect(serversIn(cwd).at(-1).url).toBe(`${NOWHERE}/mine`);
  });
});

describe("an npm package", () => {
  async function serveRegistry() {
    const folder = emptyFolder();
    const manifest = { name: "@team/notes-mcp", version: "1.2.3", bin: { "notes-mcp": "server.mjs" } };
    const guard = 'if (process.env.NOTES_TOKEN !== "right") throw "NOTES_TOKEN is wrong";';
    mkdirSync(join(folder, "package"));
    writeFileSync(join(folder, "package/package.json"), JSON.stringify(manifest));
    const code = `#!/usr/bin/env node\n${guard}\n${readFileSync("test/support/tool-server.mjs")}`;
    writeFileSync(join(folder, "package/server.mjs"), code, { mode: 0o755 });
    const tarball = execFileSync("tar", ["cz", "package"], { cwd: folder });
    const origin = await serve(({ url }, response) => {
      if (url === "/notes.tgz") return response.end(tarball);
      if (decodeURIComponent(url) !== `/${manifest.name}`) return json(response, 404, {});
      const versions = { "1.2.3": { ...manifest, dist: { tarball: `${origin}/notes.tgz` } } };
      json(response, 200, { name: manifest.name, "dist-tags": { latest: "1.2.3" }, versions });
    });
    return { npm_config_registry: origin };
  }

  testWith("npm", "tar")("it is pinned to the version that was tried, with its secrets in .env", async () => {
    const [cwd, env] = [folderWith(), await serveRegistry()];
    await refuses(cwd, ["@team/other"], "npm cannot find", { env });
    await refuses(cwd, ["@team/notes-mcp"], "NOTES_TOKEN is wrong", { env });
    const args = ["@team/notes-mcp", "--env", "NOTES_TOKEN", "--", "--api-key", "in-an-argument"];
    expect(await add(cwd, args, { env: { ...env, NOTES_TOKEN: "right" } })).toEqual(worked("Ask first (1): change"));
    expect(serversIn(cwd).at(-1)).toMatchObject({
      name: "notes",
      command: "npx",
      args: ["-y", "@team/notes-mcp@1.2.3", "--api-key", "in-an-argument"],
      env: { ...env, NOTES_TOKEN: "right" },
    });
    expect(read(cwd, "agent.json")).not.toMatch(/right|in-an-argument/);
    expect(await add(cwd, ["@team/notes-mcp@2"], { env })).toEqual(worked("already"));
  });

  test.each(["figma", "npm:figma"])("with --no-check, npm is not run for %s", async (what) => {
    const cwd = folderWith();
    expect(await add(cwd, [what, "--no-check"])).toEqual(worked("none is pinned"));
    expect([serversIn(cwd).at(-1).args, existsSync(join(cwd, ".npm"))]).toEqual([["-y", "figma"], false]);
  });
});
