import { ThreadlingError } from "../../util/errors.ts";
import { LIMITS, MB, MINUTE } from "../../util/limits.ts";

/** For one file, in or out. */
export const TRANSFER_MS = 2 * MINUTE;

export function checkFileSize(bytes = 0): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new ThreadlingError(
    "file-too-big",
    `The file is larger than ${LIMITS.fileBytes / MB} MB.`,
    "Send a smaller one.",
  );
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
