import PQueue from "p-queue";
import { explain } from "../../util/errors.ts";
import { runIsolated } from "../../util/isolate.ts";
import { LIMITS } from "../../util/limits.ts";
import type extract from "./pdf-job.ts";

const readers = new PQueue({ concurrency: 2 });

/** A small PDF can unpack to gigabytes, so it is read in a process that may be killed. */
export async function textOfPdf(file: string, signal: AbortSignal): Promise<string> {
  const bounds = { ms: LIMITS.pdfMs, memoryBytes: LIMITS.pdfMemoryBytes, outputBytes: LIMITS.toolResultBytes, signal };
  const text = await readers
    .add(() => runIsolated<typeof extract>(new URL("./pdf-job.ts", import.meta.url), file, bounds), { signal })
    .catch((error: unknown) => {
      throw new Error(`The PDF is damaged, locked or too complex (${explain(error)}).`);
    });
  if (!text) throw new Error("The PDF holds no text; it may be a scan.");
  return text;
}
