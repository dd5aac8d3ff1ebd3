// What no argument may do: set a configured header, cookie or query key, or climb out of its path.
import { unescape as percentDecode } from "node:querystring";
import type { Api } from "../settings.ts";
import { Refused } from "../transport/session.ts";

export type Location = "path" | "query" | "header" | "cookie";

const MAX_DECODINGS = 4;
/** JSON-RPC's code, as an MCP server would answer. */
const INVALID_PARAMS = -32602;
/** OpenAPI ignores the first three. The others control the connection, or override the host, path or method. */
const NEVER_ARGUMENTS =
  /^(accept|content_type|authorization|cookie|host|connection|keep_alive|upgrade|expect|te|trailer|content_length|(accept|content|transfer)_encoding|proxy_.*|forwarded|x_forwarded_.*|x_(original|rewrite)_ur[il]|x_host|x_(http_)?method(_override)?)$/;

/** Many servers read `API-Key`, `api.key` and `api_key` as one name. */
export const fold = (name: string): string => name.trim().toLowerCase().replace(/[-. ]/g, "_");

/** Whether `key` is `other`, or a part of it such as `other[0]`. */
export const isWithin = (key: string, other: string): boolean => `${fold(key)}[`.startsWith(`${fold(other)}[`);

/** The names that the settings give a value. */
export function configuredNames({ url, headers }: Api): Record<Location, string[]> {
  const cookies = Object.entries(headers).flatMap(([name, value]) => (fold(name) === "cookie" ? value.split(";") : []));
  return {
    path: [],
    query: [...new URL(url).searchParams.keys()],
    header: Object.keys(headers),
    cookie: cookies.map((cookie) => cookie.replace(/=.*/, "")),
  };
}

export const isReserved = (name: string, location: Location, configured: string[]): boolean =>
  configured.some((other) => isWithin(name, other)) || (location === "header" && NEVER_ARGUMENTS.test(fold(name)));

/** Whether a server could read the text as `.` or `..`, or as holding one, however often it decodes it. */
export function hasDotSegment(text: string): boolean {
  let decoded = text;
  for (let round = 0; round < MAX_DECODINGS; round++) decoded = percentDecode(decoded.replace(/%(25)+/g, "%"));
  const segments = decoded.normalize("NFKC").split(/[/\\]/);
  return segments.some((segment) => /^\.\.?([;?#\0]|$)/.test(segment.replace(/\s/g, "")));
}

export function invalid(why: string): never {
  throw new Refused(`Not sent: ${why}`, INVALID_PARAMS);
}
