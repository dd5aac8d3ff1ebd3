import { ThreadlingError } from "../../lib/errors.ts";
import { LIMITS, MB, MINUTE } from "../../lib/limits.ts";
import { unlessAborted } from "../../lib/time.ts";
import type { Attachment } from "../../port/platform.ts";
import { PLATFORM } from "./phrases.ts";

/** The time limit for downloading or uploading one file. */
export const TRANSFER_MS = 2 * MINUTE;

function checkFileSize(bytes = 0): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new ThreadlingError(
    "file-too-big",
    PLATFORM.fileTooBig({ megabytes: LIMITS.fileBytes / MB }),
    PLATFORM.sendSmaller(),
  );
}

/**
 * Runs `download` within the limits on size and time. The time limit covers all of its requests together.
 * `broken` words a failure that has no message for people, such as a reset connection.
 */
export async function downloadWithinLimits(
  file: Attachment,
  broken: () => ThreadlingError,
  download: (signal: AbortSignal) => Promise<Uint8Array>,
): Promise<Uint8Array> {
  checkFileSize(file.bytes);
  const late = new AbortController();
  const message = PLATFORM.slowDownload({ minutes: TRANSFER_MS / MINUTE });
  const timer = setTimeout(
    () => late.abort(new ThreadlingError("file-slow", message, PLATFORM.sendAgain())),
    TRANSFER_MS,
  );
  try {
    return await unlessAborted(late.signal, download(late.signal));
  } catch (error) {
    throw error instanceof ThreadlingError ? error : broken();
  } finally {
    clearTimeout(timer);
  }
}

/** Reads a response's body. Rejects as soon as the size limit is passed, whatever size was announced. */
export async function bytesOf(response: Response, signal: AbortSignal): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const write = (chunk: Uint8Array): void => {
    size += chunk.length;
    checkFileSize(size);
    chunks.push(chunk);
  };
  await response.body?.pipeTo(new WritableStream({ write }), { signal });
  return Buffer.concat(chunks);
}
