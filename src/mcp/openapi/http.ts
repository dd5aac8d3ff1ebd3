import { MINUTE } from "../../lib/limits.ts";
import { fetchPatiently } from "../../lib/network.ts";
import { unreachable } from "../transport/http.ts";

/** Follows no redirect unless told to. Rejects with `Refused` if the request never left. */
export const send = (url: string, init: RequestInit): Promise<Response> =>
  fetchPatiently(url, { redirect: "manual", ...init }, 5 * MINUTE).catch(unreachable);

export function redirectTarget({ status, headers, url }: Response): URL | undefined {
  const location = status >= 300 && status < 400 && headers.get("location");
  return (location && URL.parse(location, url)) || undefined;
}

/** Stops reading and returns undefined if the stream has more than `limit` bytes. */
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
