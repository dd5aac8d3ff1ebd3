import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import connections from "../../src/plugins/connections/index.ts";
import { scopeAt, sharedWorkspace } from "../../src/store/place.ts";
import { memoryLog } from "../support/log.ts";
import { runTool } from "../support/run-tool.ts";
import { memoryCredentials } from "./credentials.ts";
import { openServers, withPlugins } from "./open.ts";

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
export async function start(entries, { ready = true, secrets = [], ...given } = {}) {
  const log = memoryLog();
  const dataDir = dataDirOfTest();
  const signIn = {
    credentials: memoryCredentials(),
    secretKey: "a key for tests only",
    baseUrl: "http://127.0.0.1:0",
    ...given,
  };
  const tools = openServers(entries, { log, secrets, sharedWorkspace: sharedWorkspace(dataDir), signIn });
  const { commands } = connections({ servers: tools, isAdmin: (person) => person.id === "admin" });
  const update = (next) => tools.update(withPlugins(next));
  onTestFinished(() => tools.stop());
  if (ready) await tools.check();

  const names = async (scope = scopeOf()) => (await tools.tools(scope)).tools.map((tool) => tool.name);
  const find = async (name, scope = scopeOf()) => (await tools.tools(scope)).tools.find((tool) => tool.name === name);
  const run = async (name, args = {}, { scope = scopeOf(), ...context } = {}) => {
    const quiet = { signal: new AbortController().signal, progress() {}, elicit: async () => ({ action: "cancel" }) };
    return runTool(await find(name, scope), args, { ...scope, ...quiet, ...context });
  };
  return { tools, commands, update, log, dataDir, credentials: signIn.credentials, names, find, run };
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
