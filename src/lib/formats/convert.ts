// Turns a document or picture into what a model takes. A small file can unpack to gigabytes, so that is done in a
// process that may be killed.

import PQueue from "p-queue";
import { OutOfBounds, runIsolated } from "../isolate.ts";
import { unpack } from "../language.ts";
import { LIMITS, MB, MINUTE } from "../limits.ts";
import { type FileContent, unreadable } from "./content.ts";
import type job from "./convert-job.ts";
import type { Conversion } from "./convert-job.ts";
import { READ } from "./phrases.ts";

const BOUNDS = { ms: MINUTE, memoryBytes: 512 * MB, outputBytes: LIMITS.toolResultBytes };
const converters = new PQueue({ concurrency: 2 });

/** Rejects with a sentence or two that say why the file cannot be read, and what to do. */
export async function convert(conversion: Conversion, signal: AbortSignal): Promise<FileContent> {
  const run = (): ReturnType<typeof job> =>
    runIsolated<typeof job>("lib/formats/convert-job.ts", conversion, { ...BOUNDS, signal });
  const converted = await converters.add(run, { signal }).catch((error: unknown) => {
    throw error instanceof OutOfBounds ? unreadable(READ.outOfBounds({ why: error.clause })) : error;
  });
  if ("refusal" in converted) throw unreadable(unpack(converted.refusal));
  return { ...converted.content, problem: converted.problem && unpack(converted.problem) };
}
