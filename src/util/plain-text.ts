import { setImmediate } from "node:timers/promises";
import { MB } from "./limits.ts";

/** How much is looked at on each side of the first NUL. */
const AROUND = 32_768;

/** Undefined for binary data. Exports and crashed programs leave stray NULs in real text, and those are dropped. */
export async function plainText(data: Uint8Array, encoding?: string): Promise<string | undefined> {
  const { TextDecoder, getBOMEncoding, normalizeEncoding } = await import("@exodus/bytes/encoding.js");
  const decoder = new TextDecoder(getBOMEncoding(data) ?? normalizeEncoding(encoding ?? "") ?? "utf-8");
  let text = "";
  for (let at = 0; at < data.length; at += MB) {
    text += decoder.decode(data.subarray(at, at + MB), { stream: at + MB < data.length });
    await setImmediate();
  }
  const first = text.indexOf("\0");
  if (first < 0) return text;
  const sample = text.slice(Math.max(0, first - AROUND), first + AROUND);
  const odd = sample.match(/[^\P{Cc}\s]|\ufffd/gu)?.length ?? 0;
  return odd > Math.max(1, sample.length / 10) ? undefined : text.replaceAll("\0", "");
}
