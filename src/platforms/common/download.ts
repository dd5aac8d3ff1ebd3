import { ThreadlingError } from "../../lib/errors.ts";
import { LIMITS, MB, MINUTE } from "../../lib/limits.ts";
import { unlessAborted } from "../../lib/time.ts";
import { PLATFORM } from "./phrases.ts";

/** For one file, in or out. */
export const TRANSFER_MS = 2 * MINUTE;

export function checkFileSize(bytes = 0): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new ThreadlingError(
    "file-too-big",
    PLATFORM.fileTooBig({ megabytes: LIMITS.fileBytes / MB }),
    PLATFORM.sendSmaller(),
  );
}

/** Gives a whole download its time, however many requests it takes and however steadily its bytes trickle. */
export function inTime<T>(download: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const late = new AbortController();
  const message = PLATFORM.slowDownload({ minutes: TRANSFER_MS / MINUTE });
  const timer = setTimeout(
    () => late.abort(new ThreadlingError("file-slow", message, PLATFORM.sendAgain())),
    TRANSFER_MS,
  );
  return unlessAborted(late.signal, download(late.signal)).finally(() => clearTimeout(timer));
}

/** Stops as soon as the limit is passed, whatever size was announced. */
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
