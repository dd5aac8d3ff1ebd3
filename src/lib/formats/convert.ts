// Turns a document or picture into what a model takes. A small file can unpack to gigabytes, so that is done in a
// process that may be killed.
import PQueue from "p-queue";
import { OutOfBounds, runIsolated } from "../isolate.ts";
import { LIMITS, MB, MINUTE } from "../limits.ts";
import type { FileContent } from "./content.ts";
import type job from "./convert-job.ts";
import type { Conversion } from "./convert-job.ts";

const BOUNDS = { ms: MINUTE, memoryBytes: 512 * MB, outputBytes: LIMITS.toolResultBytes };
const converters = new PQueue({ concurrency: 2 });

/** Rejects with a sentence or two that say why the file cannot be read, and what to do. */
export async function convert(conversion: Conversion, signal: AbortSignal): Promise<FileContent> {
  const run = (): Promise<FileContent> =>
    runIsolated<typeof job>(new URL("./convert-job.ts", import.meta.url), conversion, { ...BOUNDS, signal });
  try {
    return await converters.add(run, { signal });
  } catch (error) {
    if (!(error instanceof OutOfBounds)) throw error;
    throw new Error(
      `It is too large, too complex or damaged: ${error.message}. Split it, or export the part that matters.`,
    );
  }
}
