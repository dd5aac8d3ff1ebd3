import { createRequire } from "node:module";
import PQueue from "p-queue";
import { explain } from "../../util/errors.ts";
import { runIsolated } from "../../util/isolate.ts";
import { LIMITS } from "../../util/limits.ts";

const EXTRACT = `
  const [unpdf, file] = process.argv.slice(1);
  const { extractText, getDocumentProxy } = require(unpdf);
  const pdf = await getDocumentProxy(new Uint8Array(require("node:fs").readFileSync(file)), { verbosity: 0 });
  const { text: pages } = await extractText(pdf);
  if (pages.some((page) => page.trim())) {
    process.stdout.write(pages.map((page, n) => "[page " + (n + 1) + "]\\n" + page).join("\\n\\n"));
  }`;

const readers = new PQueue({ concurrency: 2 });

/** A small PDF can unpack to gigabytes, so it is read in a process that may be killed. */
export async function textOfPdf(file: string, signal: AbortSignal): Promise<string> {
  const args = [createRequire(import.meta.url).resolve("unpdf"), file];
  const bounds = { ms: LIMITS.pdfMs, memoryBytes: LIMITS.pdfMemoryBytes, outputBytes: LIMITS.toolResultBytes, signal };
  const text = await readers
    .add(() => runIsolated(EXTRACT, args, bounds), { signal })
    .catch((error: unknown) => {
      throw new Error(`The PDF is damaged, locked or too complex (${explain(error)}).`);
    });
  if (!text) throw new Error("The PDF holds no text; it may be a scan.");
  return text;
}
