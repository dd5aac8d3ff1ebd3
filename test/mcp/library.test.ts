// What a program that has no bot relies on.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { json, listen } from "../support/loopback.ts";
import { serveEverything } from "./everything.ts";
import { builtin, openServers } from "./open.ts";
import { here, program, remote, scripted, start, tempDir } from "./rig.ts";

const files = builtin("files");
/** It lists its tools without running this program. */
const browser = builtin("browser", { allowHosts: [], executablePath: "false" });

/** Runs `before` between the start and the stop. It prints whatever would then keep the process alive. */
async function stopAfter(servers, before) {
  const source = `
    const { openServers } = await import(${JSON.stringify(here("open.ts"))});
    const [servers, sharedWorkspace] = JSON.parse(process.argv[1]);
    const tools = openServers(servers, { sharedWorkspace });
    ${before}
    await tools.stop();
    setTimeout(() => console.log(process.getActiveResourcesInfo()), 5000).unref();`;
  const args = ["--import", "tsx", "--input-type=module", "-e", source, JSON.stringify([servers, tempDir()])];
  const running = promisify(execFile)(process.execPath, args);
  onTestFinished(() => running.child.kill("SIGKILL"));
  return running;
}

test.each([
  ["at once", ""],
  ["after the start", "await tools.check();"],
])(
  "stopped %s, servers print nothing and let the process end",
  async (_, before) => {
    const { origin } = await serveEverything();
    const servers = [
      files,
      browser,
      scripted("s", "{}"),
      remote("http", `${origin}/mcp`),
      remote("sse", `${origin}/sse`),
    ];
    expect(await stopAfter(servers, before)).toEqual({ stdout: "", stderr: "" });
  },
  60_000,
);

test("a stop ends a handshake, a TLS connection and a token request that get no answer", async () => {
  const sockets = [];
  const mute = createServer((socket) => sockets.push(socket.on("error", () => {}))).listen(0, "127.0.0.1");
  await once(mute, "listening");
  const asked = new Set();
  const http = await listen(async ({ url }, response) => {
    if (url === "/token-needed") return json(response, 401, {});
    if (url === "/all-waiting") return json(response, 200, sockets.length > 0 && asked.size >= 2);
    asked.add(url);
  });
  onTestFinished(() => Promise.all([http.close(), mute.close(), ...sockets.map((socket) => socket.destroy())]));
  const servers = [
    program("hangs", ["-e", "process.stdin.resume()"]),
    remote("handshake", `${http.origin}/mcp`),
    remote("tls", `https://127.0.0.1:${mute.address().port}`),
    remote("token", `${http.origin}/token-needed`, { oauth: { mode: "client", clientId: "a", clientSecret: "b" } }),
  ];
  const before = `while (!(await (await fetch("${http.origin}/all-waiting")).json())) await new Promise((done) => setTimeout(done, 50));`;
  expect(await stopAfter(servers, before)).toEqual({ stdout: "", stderr: "" });
}, 60_000);

test.each(["user", "shared"])("without a bot, the oauth mode %s is an error with a remedy", (mode) => {
  const servers = [remote("tracker", "http://127.0.0.1:0", { oauth: { mode } })];
  const options = { sharedWorkspace: tempDir() };
  const error = {
    code: "settings",
    message: expect.stringContaining("tracker uses a sign-in"),
    remedy: expect.stringContaining("headers"),
  };
  expect(() => openServers(servers, options)).toThrow(expect.objectContaining(error));
});

test("built-in and configured servers keep their order, and never share a prefix", async () => {
  const { names } = await start([
    scripted("my files", "{}", { allowedTools: ["act"] }),
    builtin("files", { name: "my_files", allowedTools: ["write_file"] }),
  ]);
  expect(await names()).toEqual([expect.stringMatching(/^my_files_\w{8}__act$/), "my_files__write_file"]);
});

test("the browser's check finds a program that does not start", async () => {
  const { tools } = await start([browser], { ready: false });
  expect(await tools.check()).toMatchObject([
    { name: "Tool server browser", status: "ok" },
    { name: "Browser", status: "fault", detail: expect.stringContaining("It does not start") },
  ]);
}, 60_000);
