import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import { startServers } from "../../src/mcp/servers.ts";
import { connections } from "../../src/plugins/connections/index.ts";
import { scopeAt, sharedWorkspace } from "../../src/store/place.ts";
import { memoryLog } from "../support/log.ts";
import { memoryCredentials } from "./credentials.ts";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const personOf = (id) => ({ id, name: id, standing: "member", groups: [] });

/** Each test has one data folder, so that its replicas and scopes agree on the workspaces. */
let dataDir;
function dataDirOfTest() {
  if (!dataDir)
    onTestFinished(() => {
      dataDir = undefined;
    });
  dataDir ??= tempDir();
  return dataDir;
}

/** With `person: null`, a task that a schedule started for nobody. */
export function scopeOf({ channel = "C1", thread = "1", person = "member" } = {}) {
  const starter = person ? personOf(person) : { ...personOf("schedule"), standing: "bot" };
  return { ...scopeAt(dataDirOfTest(), { platform: "slack", channel, thread }, starter), unattended: !person };
}

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), "threadling-tools-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export const program = (name, args, more = {}) => ({
  name,
  scope: "shared",
  type: "stdio",
  command: process.execPath,
  args,
  env: {},
  ...more,
});

export const remote = (name, url, more = {}) => ({ name, scope: "shared", type: "http", url, headers: {}, ...more });

/** The project's tool server, and the calls that reached it. */
export function toolServer(more = {}) {
  const file = join(tempDir(), "journal");
  const lines = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : []);
  const journal = (tool) =>
    lines()
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.tool === tool);
  return { server: program("ops", [here("../support/tool-server.mjs"), file], more), journal };
}

/** A server from `scripted-server.mjs`. The script is an object of methods, and runs in the server's process. */
export const scripted = (name, script, more = {}) => program(name, [here("scripted-server.mjs"), script], more);

/** Starts the servers for one test, and waits for each one's first start unless `ready` is false. */
export async function start(servers, { ready = true, secrets = [], resolve, ...given } = {}) {
  const log = memoryLog();
  const dataDir = dataDirOfTest();
  const signIn = {
    credentials: memoryCredentials(),
    secretKey: "a key for tests only",
    baseUrl: "http://127.0.0.1:0",
    ...given,
  };
  const { mcp, plugins, update } = startServers(servers, {
    log,
    secrets,
    sharedWorkspace: sharedWorkspace(dataDir),
    signIn,
    resolve,
  });
  const fromAll = (method, ...args) => Promise.all(plugins.map((plugin) => plugin[method](...args)));
  const tools = {
    ...mcp,
    commands: connections({ mcp, isAdmin: (person) => person.id === "admin" }).commands,
    check: async () => (await fromAll("check")).flat(),
    stop: () => fromAll("stop"),
    async open(scope) {
      const kits = await fromAll("tools", scope);
      return Object.fromEntries(
        ["tools", "instructions", "problems"].map((key) => [key, kits.flatMap((kit) => kit[key])]),
      );
    },
  };
  onTestFinished(() => tools.stop());
  if (ready) await tools.check();

  const names = async (scope = scopeOf()) => (await tools.open(scope)).tools.map((tool) => tool.name);
  const find = async (name, scope = scopeOf()) => (await tools.open(scope)).tools.find((tool) => tool.name === name);
  const run = async (name, args = {}, { scope = scopeOf(), ...context } = {}) => {
    const quiet = { signal: new AbortController().signal, progress() {}, elicit: async () => ({ action: "cancel" }) };
    return (await find(name, scope)).run(args, { ...scope, ...quiet, ...context });
  };
  return { tools, mcp, plugins, update, log, dataDir, credentials: signIn.credentials, names, find, run };
}

/** Time runs as usual, and the returned function skips ahead. */
export function skippableTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date", "performance"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  return (ms) => vi.advanceTimersByTimeAsync(ms);
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
