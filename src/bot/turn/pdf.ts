import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import PQueue from "p-queue";
import { explain } from "../../util/errors.ts";
import { MINUTE } from "../../util/limits.ts";

const EXTRACT = `
  const { parentPort, workerData } = require("node:worker_threads");
  const { extractText, getDocumentProxy } = require(workerData.unpdf);
  getDocumentProxy(workerData.data, { verbosity: 0 })
    .then((pdf) => extractText(pdf))
    .then(({ text }) => parentPort.postMessage(text));`;

const workers = new PQueue({ concurrency: 2 });

/** In a worker with bounded time and memory: a large PDF must hold up no other thread, nor this replica's locks. */
export function textOfPdf(data: Uint8Array): Promise<string> {
  return workers.add(async () => {
    const worker = new Worker(EXTRACT, {
      eval: true,
      execArgv: [],
      workerData: { unpdf: createRequire(import.meta.url).resolve("unpdf"), data: new Uint8Array(data) },
      resourceLimits: { maxOldGenerationSizeMb: 512 },
    });
    const [pages] = await once(worker, "message", { signal: AbortSignal.timeout(MINUTE) })
      .catch((error: unknown) => {
        throw new Error(`The PDF is damaged, locked or too complex (${explain(error)}).`);
      })
      .finally(() => worker.terminate());
    const texts: string[] = pages;
    if (!texts.some((text) => text.trim())) throw new Error("The PDF holds no text; it may be a scan.");
    return texts.map((text, n) => `[page ${n + 1}]\n${text}`).join("\n\n");
  });
}
