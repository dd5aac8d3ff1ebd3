// Reads an OpenAPI document, and follows the references inside it. No reference loads a file or an address.
import { createReadStream } from "node:fs";
import { unescape as percentDecode } from "node:querystring";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { clip, parseJson } from "../../lib/text.ts";
import { readUpTo, redirectTarget, send } from "./http.ts";

/** The library's default of 10,000 is too few for a large document that shares its responses with `<<`. */
const MERGED_KEYS = 1_000_000;

/** Why an operation cannot be a tool. The message follows the operation's name. */
export class Unsupported extends Error {}

export const isAddress = (source: string): boolean => /^https?:\/\//i.test(source);

/** What errors call the document. An address may hold a key. */
const nameOf = (source: string): string => (isAddress(source) ? "The OpenAPI document" : source);

/** `source` is a path or an address. `headers` are not sent on after a redirect. */
export async function readBytes(source: string, signal: AbortSignal, headers: Record<string, string>): Promise<Buffer> {
  try {
    const chunks = isAddress(source) ? await download(source, signal, headers) : createReadStream(source, { signal });
    const bytes = await readUpTo(LIMITS.openApiBytes, chunks);
    if (!bytes) throw new Error(`It is larger than ${LIMITS.openApiBytes / MB} MB.`);
    return bytes;
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === "ENOENT" ? "There is no such file." : explain(error);
    const remedy = isAddress(source) ? "Check its address." : "Give its path from the agent's folder.";
    throw new ThreadlingError("openapi-unreadable", `${nameOf(source)} cannot be read. ${why}`, remedy);
  }
}

export async function parseDocument(bytes: Uint8Array, source: string): Promise<JsonObject> {
  const name = nameOf(source);
  const text = legacyHookDecode(bytes);
  const document = parseJson(text) ?? (await parseYaml(text, name));
  if (!isObject(document) || !(document.openapi ?? document.swagger)) {
    const remedy = "Name the JSON or YAML document itself, and not a page that shows it.";
    throw new ThreadlingError("not-openapi", `${name} has no "openapi" version at its top.`, remedy);
  }
  if (!/^3(\.|$)/.test(textOf(document.openapi))) {
    const version = document.swagger ? "Swagger 2" : `version ${clip(textOf(document.openapi), 20)}`;
    const remedy = "Convert it to OpenAPI 3, for example with `npx swagger2openapi FILE -o openapi.json`.";
    throw new ThreadlingError("openapi-version", `${name} is written in ${version}.`, remedy);
  }
  return document;
}

async function download(url: string, signal: AbortSignal, headers: Record<string, string>): Promise<Response["body"]> {
  let response = await send(url, { signal, headers });
  const target = redirectTarget(response);
  if (target) {
    await response.body?.cancel();
    response = await send(target.href, { signal, redirect: "follow" });
  }
  if (response.ok) return response.body;
  await response.body?.cancel();
  throw new Error(`The server answered HTTP ${response.status}.`);
}

async function parseYaml(text: string, name: string): Promise<unknown> {
  const { CORE_SCHEMA, load, mergeTag, YAMLException } = await import("js-yaml");
  try {
    return load(text, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxTotalMergeKeys: MERGED_KEYS });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // `error.message` quotes the file, which may hold secrets if the path is wrong.
    const where = error.mark ? ` in line ${error.mark.line + 1}` : "";
    const remedy = "Correct it, and name the document itself rather than a page that shows it.";
    throw new ThreadlingError("not-openapi", `${name} is neither JSON nor YAML: ${error.reason}${where}.`, remedy);
  }
}

// The document is not validated, so these accessors accept any value, including cyclic ones from YAML anchors.
export const textOf = (value: unknown): string =>
  typeof value === "string" || typeof value === "number" ? String(value) : "";
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** The value that a `$ref` points to. */
export function targetOf(ref: string, document: JsonObject): unknown {
  if (!ref.startsWith("#")) throw new Unsupported(`refers to another document, ${clip(ref, 100)}`);
  let node: unknown = document;
  for (const step of percentDecode(ref).split("/").slice(1)) {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    node = Object.hasOwn(Object(node), key) ? Object(node)[key] : undefined;
  }
  if (node === undefined || node === document) throw new Unsupported(`refers to ${clip(ref, 100)}, which is missing`);
  return node;
}

/** Resolves a path item, parameter or request body that may be a `$ref`. Keys beside `$ref` win. */
export function dereference(node: unknown, document: JsonObject): JsonObject {
  const followed = new Set<string>();
  let found = objectOf(node);
  while (typeof found.$ref === "string") {
    const { $ref, ...own } = found;
    if (followed.has($ref)) throw new Unsupported(`refers to ${clip($ref, 100)}, which leads back to itself`);
    followed.add($ref);
    found = { ...objectOf(targetOf($ref, document)), ...own };
  }
  return found;
}
