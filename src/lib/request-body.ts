import type { IncomingMessage } from "node:http";
import { LIMITS, MB } from "./limits.ts";

/** Why a body was not read, with the status to answer. */
export class BodyRefused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The memory that a chunk takes beyond its bytes. Counted because a sender may send chunks of one byte. */
const CHUNK_OVERHEAD = 256;

/** The cost of each unfinished body from an unknown sender, oldest first, by the function that refuses it. */
const unfinished = new Map<(reason: BodyRefused) => void, number>();
let held = 0;

/**
 * Reads a whole body, or rejects with `BodyRefused` and discards the rest of it.
 *
 * A signature can be checked only at the end, so bodies that are not `authenticated` by their headers share one memory
 * budget. When that is used up, the oldest body is refused: a real delivery arrives quickly, so it is among the newest.
 */
export function readBody(
  request: IncomingMessage,
  { limit, authenticated = false }: { limit: number; authenticated?: boolean },
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const tooLarge = (): void => refuse(new BodyRefused(413, `The body is over the limit of ${limit / MB} MB.`));
    const broken = (): void => refuse(new BodyRefused(400, "The body did not arrive whole."));
    const chunks: Buffer[] = [];
    let bytes = 0;

    function release(): void {
      request.off("data", add).off("end", finish).off("close", broken).resume();
      chunks.length = 0;
      held -= unfinished.get(refuse) ?? 0;
      unfinished.delete(refuse);
    }
    function refuse(reason: BodyRefused): void {
      reject(reason);
      release();
    }
    function finish(): void {
      resolve(Buffer.concat(chunks));
      release();
    }
    function add(chunk: Buffer): void {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > limit) tooLarge();
      else if (!authenticated) charge(refuse, chunk.length + CHUNK_OVERHEAD);
    }

    request.on("data", add).on("end", finish).on("close", broken);
    if (request.destroyed) broken();
    else if (Number(request.headers["content-length"]) > limit) tooLarge();
  });
}

function charge(refuse: (reason: BodyRefused) => void, cost: number): void {
  unfinished.set(refuse, (unfinished.get(refuse) ?? 0) + cost);
  held += cost;
  for (const evict of unfinished.keys()) {
    if (held <= LIMITS.unverifiedBodyBytes) return;
    evict(new BodyRefused(503, "Too many bodies are arriving at once. Send it again."));
  }
}
