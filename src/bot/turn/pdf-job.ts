import { readFileSync } from "node:fs";
import { extractText, getDocumentProxy } from "unpdf";

export default async function extract(file: string): Promise<string> {
  const { text: pages } = await extractText(
    await getDocumentProxy(new Uint8Array(readFileSync(file)), { verbosity: 0 }),
  );
  return pages.some((page) => page.trim()) ? pages.map((page, n) => `[page ${n + 1}]\n${page}`).join("\n\n") : "";
}
