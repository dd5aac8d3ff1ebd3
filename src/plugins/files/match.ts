// A pattern with many stars can run for hours, and only killing its process interrupts the match.
import PQueue from "p-queue";
import { OutOfBounds, runIsolated } from "../../lib/isolate.ts";
import { LIMITS, MB, SECOND } from "../../lib/limits.ts";
import type job from "./match-job.ts";
import type { Matching } from "./match-job.ts";

const BOUNDS = { ms: 10 * SECOND, memoryBytes: 512 * MB, outputBytes: LIMITS.toolResultBytes };
const matchers = new PQueue({ concurrency: 4 });

export async function match(matching: Matching, signal: AbortSignal): Promise<string> {
  const run = (): Promise<string> =>
    runIsolated<typeof job>("plugins/files/match-job.ts", matching, { ...BOUNDS, signal });
  try {
    return await matchers.add(run, { signal });
  } catch (error) {
    if (!(error instanceof OutOfBounds)) throw error;
    throw new Error(`The search was ended: ${error.message}. Look for something simpler, or in less.`);
  }
}
