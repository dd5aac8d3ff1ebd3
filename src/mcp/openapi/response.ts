// An API's answer in the shape of an MCP tool's result.
import { isUtf8 } from "node:buffer";
import { STATUS_CODES } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding.js";
import type { JsonObject } from "../../agent/model.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { NOTE_META, Refused } from "../transport/session.ts";
import { readUpTo } from "./http.ts";

const TEXT_TYPE = /^text\/|[/+-](json|xml|yaml)\s*(;|$)/i;
const FILE_TYPE = /^(image|audio|video)\/|\/pdf/i;
/** The headers that are shown when a response has no body. */
const STATUS_HEADERS = ["location", "retry-after", "content-type", "content-length", "last-modified", "etag", "allow"];
const NEXT_PAGE = /^(x-)?(next-(page|cursor|token)|(ms-)?continuation(-?token)?)$/;
/** A gateway's answers for an API that is down. */
const DOWN = [502, 503, 504];

const says = (text: string, isError = false): JsonObject => ({ content: [{ type: "text", text }], isError });

const linesOf = (headers: Headers, names: string[]): string[] =>
  names.flatMap((name) => (headers.has(name) ? `${name}: ${headers.get(name)}` : []));

/**
 * An error that concerns only this call, such as a 404, is a result. A server fault rejects, as it does for MCP: with
 * `Refused` if nothing was done, and otherwise with an error that leaves a write's outcome unknown.
 */
export async function resultOf(response: Response, readOnly: boolean): Promise<JsonObject> {
  const { status, headers, ok } = response;
  const heading = `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();
  const bytes = await readUpTo(LIMITS.toolResultBytes, response.body).catch(() => {
    throw new Error(`The connection to the server broke after ${heading}.`);
  });
  const type = headers.get("content-type") ?? "";
  const text = bytes && textIn(bytes, type);

  if (!ok) {
    const details = [heading, ...linesOf(headers, ["location", "retry-after"]), text].filter(Boolean).join("\n");
    if (status === 401) throw new Refused(`The API wants other credentials: check its "headers". ${details}`, status);
    // After a 302, a write may have been done, or sent on to a sign-in page.
    if (DOWN.includes(status) || (!readOnly && (status >= 500 || status === 302))) throw new Error(details);
    if (status >= 400 || !headers.has("location")) return says(details, status !== 304);
    return says(`${details}\nRedirects are not followed.`, readOnly || status !== 303);
  }
  if (!bytes) {
    const tooLarge = `${heading}, but the answer is larger than ${LIMITS.toolResultBytes / MB} MB and was not read.`;
    return readOnly ? says(`${tooLarge} Ask for less.`, true) : says(tooLarge);
  }
  if (!bytes.length) return says([heading, ...linesOf(headers, STATUS_HEADERS)].join("\n"));
  if (text === undefined) {
    const resource = { uri: fileName(response), mimeType: type.split(";")[0] || undefined };
    return { content: [{ type: "resource", resource: { ...resource, blob: bytes.toString("base64") } }] };
  }
  // Without the paging headers, the model would take one page for the whole list.
  const next = [...headers].filter(([name, value]) =>
    name === "link" ? /rel="?next/.test(value) : NEXT_PAGE.test(name) && value,
  );
  const note = next.map(([name, value]) => `\n[There are more pages. ${name}: ${value}]`).join("");
  return { ...says(text), _meta: { [NOTE_META]: note } };
}

/** Undefined for a file. */
function textIn(bytes: Buffer, type: string): string | undefined {
  const isText = TEXT_TYPE.test(type) || (!FILE_TYPE.test(type) && isUtf8(bytes) && !bytes.includes(0));
  const charset = /charset="?([\w-]+)/i.exec(type)?.[1];
  return isText ? legacyHookDecode(bytes, (charset && normalizeEncoding(charset)) || "utf-8") : undefined;
}

function fileName({ headers, url }: Response): string {
  const given = /filename\*?=(?:[\w-]+'[\w-]*')?"?([^";]+)/i.exec(headers.get("content-disposition") ?? "")?.[1];
  return percentDecode(given ?? new URL(url).pathname.split("/").at(-1) ?? "");
}
