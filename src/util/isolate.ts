import { execFile } from "node:child_process";
import { MB, SECOND } from "./limits.ts";

export interface Bounds {
  ms: number;
  memoryBytes: number;
  outputBytes: number;
  signal: AbortSignal;
}

/**
 * V8's own limit does not count buffers, and a busy script cannot watch itself. So a second thread watches the whole
 * process. It also ends a process whose parent has died.
 */
const watchdog = (memoryBytes: number): string => `
  const parent = process.ppid;
  setInterval(() => {
    if (process.memoryUsage.rss() > ${memoryBytes} || process.ppid !== parent) process.kill(process.pid, "SIGKILL");
  }, 5);`;

/** Runs a CommonJS script in a process of its own, with no environment. Resolves with what it printed. */
export function runIsolated(script: string, args: string[], bounds: Bounds): Promise<string> {
  const { ms, memoryBytes, outputBytes, signal } = bounds;
  const source = `
    const watchdog = new (require("node:worker_threads").Worker)(${JSON.stringify(watchdog(memoryBytes))}, { eval: true });
    watchdog.once("online", () => {
      watchdog.unref();
      (async () => { ${script} })().catch((error) => {
        console.error(error.message);
        process.exit(1);
      });
    });`;
  const options = { env: {}, signal, timeout: ms, killSignal: "SIGKILL", maxBuffer: outputBytes } as const;
  return new Promise((resolve, reject) => {
    execFile(process.execPath, ["-e", source, "--", ...args], options, (error, output, complaint) => {
      if (!error) resolve(output);
      else if (signal.aborted) reject(signal.reason);
      else if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
        reject(new Error(`it gives over ${outputBytes / MB} MB`));
      else if (error.killed) reject(new Error(`it takes over ${ms / SECOND} seconds`));
      else if (error.signal) reject(new Error(`it needs over ${memoryBytes / MB} MB of memory`));
      else reject(new Error(complaint.trim().split("\n").at(-1)?.slice(0, 200)));
    });
  });
}
