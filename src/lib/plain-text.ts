import { MB } from "./limits.ts";
import { letOthersRun } from "./time.ts";

/** How many characters on each side of the first NUL are examined. */
const SAMPLE_CHARS = 32_768;

/** Undefined for binary data. Exports and crashed programs leave stray NULs in real text, and those are dropped. */
export const plainText = async (data: Uint8Array, encoding?: string): Promise<string | undefined> =>
  (await plainPieces(data, encoding))?.join("");

/** `plainText` in pieces, since making one string of a large file blocks the event loop. */
export async function plainPieces(data: Uint8Array, encoding?: string): Promise<string[] | undefined> {
  const { TextDecoder, getBOMEncoding, normalizeEncoding } = await import("@exodus/bytes/encoding.js");
  const decoder = new TextDecoder(getBOMEncoding(data) ?? normalizeEncoding(encoding ?? "") ?? "utf-8");
  const pieces: string[] = [];
  for (let at = 0; at < data.length; at += MB) {
    const piece = decoder.decode(data.subarray(at, at + MB), { stream: at + MB < data.length });
    if (isBinary(piece)) return undefined;
    pieces.push(piece.replaceAll("\0", ""));
    await letOthersRun();
  }
  return pieces;
}

function isBinary(text: string): boolean {
  const first = text.indexOf("\0");
  if (first < 0) return false;
  const sample = text.slice(Math.max(0, first - SAMPLE_CHARS), first + SAMPLE_CHARS);
  return (sample.match(/[^\P{Cc}\s]|\ufffd/gu)?.length ?? 0) > Math.max(1, sample.length / 10);
}
