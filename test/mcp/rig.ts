import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import { createTools } from "../../src/mcp/index.ts";
import { memoryLog } from "../support/log.ts";
import { memoryCredentials } from "./credentials.ts";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const personOf = (id) => ({ id, name: id, standing: "member", groups: [] });

export function scopeOf({ channel = "C1", thread = "1", person = "member" } = {}) {
  const place = { platform: "slack", channel, thread };
  const starter = person ? personOf(person) : undefined;
  return { thread: `slack:${channel}:${thread}`, place, person: starter, unattended: !person, tainted: false };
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

/** Starts the tool layer for one test, and waits for each server's first start unless `ready` is false. */
export async function start(servers, { ready = true, credentials = memoryCredentials(), resolve, ...settings } = {}) {
  const log = memoryLog();
  const dataDir = tempDir();
  const defaults = { secrets: [], secretKey: "a key for tests only", http: { host: "127.0.0.1", port: 0 } };
  const isAdmin = (person) => person.id === "admin";
  const tools = createTools({ servers, dataDir, ...defaults, ...settings }, { log, credentials, isAdmin, resolve });
  onTestFinished(() => tools.stop());
  if (ready) await tools.check();

  const names = async (scope = scopeOf()) => (await tools.open(scope)).tools.map((tool) => tool.name);
  const find = async (name, scope = scopeOf()) => (await tools.open(scope)).tools.find((tool) => tool.name === name);
  const run = async (name, args = {}, { scope = scopeOf(), ...context } = {}) => {
    const quiet = { signal: new AbortController().signal, progress() {}, elicit: async () => ({ action: "cancel" }) };
    return (await find(name, scope)).run(args, { ...scope, ...quiet, ...context });
  };
  return { tools, log, dataDir, credentials, names, find, run };
}

/** Time runs as usual, and the returned function skips ahead. */
export function skippableTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true });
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
