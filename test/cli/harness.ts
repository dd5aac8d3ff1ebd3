import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { BUILT_BOT } from "../support/team.ts";
import { until } from "../support/until.ts";

export function emptyFolder() {
  const folder = mkdtempSync(join(tmpdir(), "threadling-cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** Starts the built command with only the given environment. `node` holds what comes before its arguments. */
export function start(args, { cwd, env = {}, node = [BUILT_BOT] }) {
  const child = spawn(process.execPath, [...node, ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, ...env },
  });
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      printed[name] += text;
    });
  }
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
  onTestFinished(() => void child.kill("SIGKILL"));
  const shows = (part) =>
    until(part, () => (printed.stdout + printed.stderr).includes(part)).catch(() => {
      throw new Error(`It never printed ${part}. It printed:\n${printed.stdout}${printed.stderr}`);
    });
  return { child, printed, ended, shows, type: (line) => child.stdin.write(`${line}\n`) };
}

/** Runs it to its end. */
export function threadling(args, { input = "", ...options }) {
  const { child, ended } = start(args, options);
  child.stdin.end(input);
  return ended;
}

/** The team's folder and environment, with no chat token. */
export async function withoutChat(team, agent) {
  const env = Object.entries(await team.configure(agent)).filter(([name]) => !/^(SLACK|DISCORD)_.*TOKEN/.test(name));
  return { cwd: team.dir, env: Object.fromEntries(env) };
}
