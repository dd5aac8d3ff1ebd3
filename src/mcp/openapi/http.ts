import { MINUTE } from "../../lib/limits.ts";
import { fetchPatiently } from "../../lib/network.ts";
import { unreachable } from "../transport/http.ts";

/** Follows no redirect unless told to. Rejects with `Refused` if the request never left. */
export const send = (url: string, init: RequestInit): Promise<Response> =>
  fetchPatiently(url, { redirect: "manual", ...init }, 5 * MINUTE).catch(unreachable);

/** Undefined, and the rest is not read, if there are more bytes than `limit`. */
export async function readUpTo(limit: number, stream: AsyncIterable<Uint8Array> | null): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of stream ?? []) {
    bytes += chunk.length;
    if (bytes > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
