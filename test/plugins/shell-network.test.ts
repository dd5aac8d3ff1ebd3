import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { routeTo } from "../../src/lib/addresses.ts";
import { scopeOf, skippableTime, tempDir } from "../mcp/rig.ts";
import { privateAuthority, startProxy } from "../support/company-network.ts";
import { LOOPBACK, stubDns } from "../support/dns.ts";
import { serveRepository } from "../support/git-server.ts";
import { listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { needProgram } from "../support/programs.ts";
import { onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { sandboxed, settingsWith, shellOf } from "./shell-rig.ts";

const entryWith = (options) =>
  settingsWith({ "agent.json": JSON.stringify({ servers: [{ builtin: "shell", ...options }] }) }).entry;
const shellWith = (options) => shellOf(entryWith(options));
const FILES = { "sum.sh": "echo $(($1 - $2))\n", "test.sh": '[ "$(sh sum.sh 2 2)" = 4 ] && echo passed\n' };

function setVariable(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

async function site(handle = (_request, response) => response.end("page")) {
  const seen = [];
  const server = await listen((request, response) => seen.push(request.url) && handle(request, response));
  onTestFinished(server.close);
  return { ...server, seen };
}

onBothPlatforms((test) => {
  test("the agent clones a repository, fixes its test and gets the diff", { timeout: 90_000 }, async ({
    team,
    skip,
  }) => {
    for (const program of ["bwrap", "git"]) needProgram({ skip }, program);
    const { url } = await serveRepository(tempDir(), FILES);
    const replies = [
      uses(["shell__run", { command: `git clone -q ${url} && cd app && sh test.sh` }]),
      uses(["shell__run", { command: "cd app && sed -i 's/ - / + /' sum.sh && sh test.sh && git diff" }]),
      says("Fixed."),
    ];
    team.model.script = () => replies.shift();
    await team.start({ servers: [{ builtin: "shell", allowHosts: [url] }] });
    const thread = team.mention("clone it, fix the failing test and show me the diff");
    await thread.press("Allow in this thread");
    await thread.shows("Fixed.");
    expect(team.model.requests.at(-1).results).toEqual([
      expect.stringContaining("[Exit status 1]"),
      expect.stringMatching(/passed\ndiff --git.*\+echo \$\(\(\$1 \+ \$2\)\)/s),
    ]);
  });
});

sandboxed("git clones over HTTPS, trusts the company's authority and no other, and sees no key", async (_, context) => {
  needProgram(context, "git");
  const folder = tempDir();
  const url = await privateAuthority(folder)((await serveRepository(folder, FILES)).url, "git.company.test");
  stubDns(async () => LOOPBACK);
  const { sh } = await shellWith({ allowHosts: ["git.company.test"] });
  expect((await sh(`git clone ${url}`)).text).toMatch(/Exit status 128.*certificate/s);

  appendFileSync(join(folder, "ca.pem"), readFileSync(join(folder, "ca.key")));
  setVariable("NODE_EXTRA_CA_CERTS", join(folder, "ca.pem"));
  expect(await sh(`git clone -q ${url} && ls app; grep -c KEY- $SSL_CERT_FILE; true`)).toEqual({
    outcome: "ok",
    text: "sum.sh\ntest.sh\n0\n",
  });

  const company = await startProxy();
  for (const name of ["HTTPS_PROXY", "https_proxy"]) setVariable(name, company.url);
  const behind = await sh(`git clone -q ${url} again && env`);
  expect(behind.outcome).toBe("ok");
  expect(behind.text).not.toContain("bot:");
  expect(company.seen).toContain(`${new URL(url).host} tunnel`);
});

sandboxed("a command reaches the listed host and port, and is told what was refused", async (_, context) => {
  needProgram(context, "curl");
  const other = await site();
  const allowed = await site(({ url }, response) =>
    (url === "/moved" ? response.writeHead(302, { location: other.origin }) : response).end("page"),
  );
  const lookup = stubDns(async () => LOOPBACK);
  const { sh } = await shellWith({ allowHosts: [`127.0.0.1:${allowed.port}`] });
  expect(await sh(`curl -s ${allowed.origin}`)).toEqual({ outcome: "ok", text: "page" });
  for (const command of [other.origin, `-p ${other.origin}`, `-L ${allowed.origin}/moved`]) {
    const { text } = await sh(`curl -sf ${command}`);
    expect(text).toContain(`An admin can add "127.0.0.1:${other.port}" to the shell's "allowHosts".]`);
  }
  expect((await sh(`curl -s --noproxy '*' ${allowed.origin}/direct`)).text).toBe("[Exit status 7]");
  expect((await sh(`curl -s https://unlisted.test:${other.port}`)).text).toContain("unlisted.test is not an allowed");
  expect([allowed.seen, other.seen, lookup.mock.calls]).toEqual([["/", "/moved"], [], []]);
  expect((await sh("ls /proc/1/fd /proc/self/fd | grep -cx 5; env | grep -c CHANNEL; true")).text).toBe("0\n0\n");
});

sandboxed("a test's own server on localhost is reached directly, with or without hosts", async (_, context) => {
  needProgram(context, "curl");
  for (const allowHosts of [[], ["git.company.test"]]) {
    const { sh } = await shellWith({ allowHosts });
    expect((await sh("getent hosts localhost >/dev/null && curl -s http://localhost:8000")).text).toBe(
      "[Exit status 7]",
    );
  }
});

sandboxed("a command ends at timeoutSeconds, and its connections with it", async (_, context) => {
  needProgram(context, "curl");
  let open = 0;
  const slow = await site((_request, response) => {
    open++;
    response.on("close", () => open--);
  });
  const skip = skippableTime();
  const { sh } = await shellWith({ allowHosts: [slow.origin], timeoutSeconds: 600 });
  const running = sh(`curl -s ${slow.origin} & curl -sp ${slow.origin}`);
  await until("both to connect", () => open === 2);
  await skip(500_000);
  expect(open).toBe(2);
  await skip(100_000);
  expect((await running).text).toContain("it ran for 600 seconds");
  await until("both to close", () => open === 0);
});

sandboxed("with hosts it asks, is outward, and can send any file of the workspace that it uses", async () => {
  const { find, dataDir } = await shellWith({ allowHosts: ["git.company.test"], scope: "shared" });
  const tool = await find("shell__run");
  expect(tool).toMatchObject({
    policy: "ask",
    outward: true,
    description: expect.stringContaining("git.company.test"),
  });
  const { workspace, paths } = tool.readsFiles({}, scopeOf());
  expect([workspace.startsWith(dataDir), workspace === scopeOf().workspace, paths]).toEqual([true, false, ["."]]);
  expect(await (await shellWith({})).find("shell__run")).toMatchObject({ policy: "allow", outward: false });
});

sandboxed("doctor opens the proxy, and names a host that is not found", async (_, context) => {
  needProgram(context, "git");
  stubDns(async (host) => (host === "git.company.test" ? LOOPBACK : []));
  const { tools } = await shellWith({ allowHosts: ["git.company.test", "gti.company.test", "*.company.test"] });
  expect(await tools.check()).toMatchObject([
    { status: "ok", detail: expect.stringContaining("with a proxy to git.company.test") },
    { status: "warning", detail: "The name gti.company.test was not found." },
  ]);
});

test("a pattern lists many names, but only at public addresses", async () => {
  const decide = (allowHosts, host, address) => {
    const fence = { owner: "the shell", allowHosts, listedOnly: true, resolve: async () => [{ address, family: 4 }] };
    return routeTo(fence, host, 443, false).then(Boolean, () => false);
  };
  const [open, closed] = ["93.184.215.14", "10.0.0.1"];
  expect(await decide(["*.Example.test"], "a.b.example.test.", open)).toBe(true);
  expect(await decide(["*"], "a.test", open)).toBe(true);
  expect(await decide(["a.test"], "a.test", closed)).toBe(true);
  for (const host of ["example.test", "badexample.test"])
    expect(await decide(["*.example.test"], host, open)).toBe(false);
  expect(await decide(["*.example.test:80"], "a.example.test", open)).toBe(false);
  expect(await decide(["a.test"], "b.a.test", open)).toBe(false);
  for (const entry of ["*", "*.test"]) expect(await decide([entry], "a.test", closed)).toBe(false);
});

test("the settings refuse what is no host, and a time out of range", () => {
  for (const host of ["github.com/team/app", "git@github.com:team/app", "git*.com", "a.test, b.test"])
    expect(() => entryWith({ allowHosts: [host] })).toThrow(/allowHosts.*is not a host/s);
  for (const timeoutSeconds of [0, 3601, "long"]) expect(() => entryWith({ timeoutSeconds })).toThrow("timeoutSeconds");
  const hosts = ["*", "*.a.test:443", "::1", "[::1]:80", "10.0.0.1", "bücher.test"];
  expect(entryWith({ allowHosts: hosts }).options.allowHosts).toEqual(hosts);
});
