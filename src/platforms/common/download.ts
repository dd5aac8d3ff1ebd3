import { BotError } from "../../core/errors.ts";
import { LIMITS, MB, MINUTE } from "../../core/limits.ts";

/** For one file, in or out. */
export const TRANSFER_MS = 2 * MINUTE;

export function checkFileSize(bytes = 0): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new BotError("file-too-big", `The file is larger than ${LIMITS.fileBytes / MB} MB.`, "Send a smaller one.");
}

/** Stops as soon as the limit is passed, whatever size was announced. */
export async function bytesOf(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    checkFileSize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
