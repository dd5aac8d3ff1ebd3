// Runs `code__totals` in a child process.
import PQueue from "p-queue";
import { OutOfBounds, runIsolated } from "../../lib/isolate.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { ToolContext } from "../../port/index.ts";
import { findTable, permitFile } from "./access.ts";
import { addressOf } from "./chart/spec.ts";
import { SCRIPT } from "./limits.ts";
import type job from "./totals-job.ts";

const jobs = new PQueue({ concurrency: SCRIPT.atOnce });

export async function totalsOf(given: string, context: ToolContext): Promise<string> {
  const { workspace, signal } = context;
  const file = (await findTable(context, given)) ?? given;
  await permitFile(context, { use: "read", path: addressOf(file).path });
  const bounds = { ms: SCRIPT.ms, memoryBytes: SCRIPT.processBytes, outputBytes: LIMITS.fileBytes, signal };
  const run = (): Promise<string> => runIsolated<typeof job>("plugins/code/totals-job.ts", { workspace, file }, bounds);
  return jobs.add(run, { signal }).catch((error: unknown) => {
    throw error instanceof OutOfBounds
      ? new Error(`The table was not read: ${error.message}. Ask for a part of it.`)
      : error;
  });
}
