// The program that isolate.ts starts. It never ends by itself: its parent or its watchdog kills it.
import { once } from "node:events";
import { readSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { serialize } from "node:v8";
import { Worker } from "node:worker_threads";
import { addQuotas } from "./disk.ts";
import { explain } from "./errors.ts";
import type { Order, Reply, Report } from "./isolate.ts";

/**
 * V8's own limit does not count buffers, and a busy job cannot watch itself. So a second thread watches the whole
 * process. It also ends a process whose parent has died.
 */
const WATCHDOG = `
  const { memoryBytes, parent } = require("node:worker_threads").workerData;
  setInterval(() => {
    if (process.memoryUsage.rss() > memoryBytes || process.ppid !== parent) process.kill(process.pid, "SIGKILL");
  }, 5);`;

const parent = process.ppid;
const [{ module, input, memoryBytes, outputBytes, quotas }] = (await once(process, "message")) as [Order];
addQuotas(quotas);
new Worker(WATCHDOG, { eval: true, execArgv: [], workerData: { memoryBytes, parent } });

function report(message: Report): void {
  process.send?.(serialize(message).length > outputBytes ? { tooLarge: true } : message);
}

const waiting = new Map<number, (reply: Reply) => void>();
let asked = 0;
process.on("message", (reply: Reply) => waiting.get(reply.id)?.(reply));

async function ask(question: unknown): Promise<unknown> {
  const id = asked++;
  report({ id, question });
  const reply = await new Promise<Reply>((resolve) => waiting.set(id, resolve));
  waiting.delete(id);
  if ("error" in reply) throw new Error(reply.error);
  return reply.value;
}

const PERMIT_PIPE = 4;

function requirePermit(request: unknown): void {
  writeFileSync(PERMIT_PIPE, `${JSON.stringify(request)}\n`);
  let line = Buffer.alloc(0);
  while (line.at(-1) !== 0x0a) {
    const chunk = Buffer.alloc(1024);
    const length = readSync(PERMIT_PIPE, chunk);
    if (!length) throw new Error("The bot has gone.");
    line = Buffer.concat([line, chunk.subarray(0, length)]);
  }
  const refusal: string | null = JSON.parse(line.toString());
  if (refusal !== null) throw new Error(refusal);
}

const fail = (error: unknown): void => report({ error: explain(error) });
process.on("uncaughtException", fail);
try {
  const { default: job } = await import(pathToFileURL(module).href);
  report({ value: await job(input, ask, requirePermit) });
} catch (error) {
  fail(error);
}
