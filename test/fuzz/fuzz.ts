import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const HANG_MS = 45_000;

export interface Outcome {
  failures: string[];
  /** The CPU time of each target's slowest case. */
  slowestMs: Record<string, number>;
}

/** Gives each target `count` hostile texts, in a process of its own, so that a hang or a crash is only a failure. */
export async function fuzz(seed: number, count: number): Promise<Outcome> {
  const folder = mkdtempSync(join(tmpdir(), "threadling-fuzz-"));
  const args = [folder, String(seed), String(count)];
  const child = fork(new URL("child.ts", import.meta.url), args, { execArgv: ["--import", "tsx"] });
  const watchdog = setTimeout(() => child.kill("SIGKILL"), HANG_MS);
  const outcome: Outcome = { failures: [], slowestMs: {} };
  let running = "The start";
  child.on("message", ({ starts, target, ms, problem }) => {
    watchdog.refresh();
    running = starts ?? running;
    if (problem) outcome.failures.push(`${running} ${problem}`);
    if (target) outcome.slowestMs[target] = Math.max(outcome.slowestMs[target] ?? 0, Math.ceil(ms));
  });
  const [status] = await once(child, "close");
  clearTimeout(watchdog);
  rmSync(folder, { recursive: true });
  if (status !== 0) outcome.failures.push(`${running} ${child.killed ? "hung" : "ended the process"}`);
  return outcome;
}
