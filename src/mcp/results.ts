import { setImmediate as yieldTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { BlobResourceContents, ContentBlock, TextResourceContents } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../agent/model.ts";
import { withoutSecretFiles } from "../agent/secrets.ts";
import type { ToolResult } from "../agent/tool.ts";
import { MB } from "../lib/limits.ts";
import { mask, parseJson } from "../lib/text.ts";
import { NOTE_META } from "./transport/session.ts";

type Files = NonNullable<ToolResult["files"]>;
type Contents = Partial<TextResourceContents & BlobResourceContents>;

const TEXT_TYPE = /^text\/|^application\/(.*\+)?(json|xml|yaml)\b/;
const EXTENSIONS: Record<string, string> = { jpeg: "jpg", mpeg: "mp3", "octet-stream": "bin" };
/** Only longer strings count as repeats, since short ones may be equal by chance. */
const REPEAT_CHARS = 64;

function attach(files: Files, stem: string, base64: string, type = "application/octet-stream"): string {
  const subtype = /\/(?:x-)?([\w-]+)/.exec(type)?.[1] ?? "bin";
  const safe = stem.replace(/[^\p{L}\p{N}.-]+/gu, "_").slice(-80);
  const name = /[^.]\.\w+$/.test(safe) ? safe : `${safe}-${files.length + 1}.${EXTENSIONS[subtype] ?? subtype}`;
  const data = Buffer.from(base64, "base64");
  files.push({ name, type, data });
  return `[File ${name}: ${type}, ${data.length} bytes]`;
}

function describe(block: ContentBlock, files: Files): string {
  if (block?.type === "text") return block.text;
  if ((block?.type === "image" || block?.type === "audio") && typeof block.data === "string") {
    return attach(files, block.type, block.data, block.mimeType);
  }
  if (block?.type === "resource_link") {
    return `[Resource ${block.uri}: ${[block.title ?? block.name, block.description].filter(Boolean).join(". ")}]`;
  }
  if (block?.type !== "resource" || !block.resource) return JSON.stringify(block);
  const { uri = "", mimeType, text, blob = "" } = block.resource as Contents;
  if (text !== undefined) return `[Resource ${uri}]\n${text}`;
  if (TEXT_TYPE.test(mimeType ?? "")) return `[Resource ${uri}]\n${Buffer.from(blob, "base64")}`;
  return `[Resource ${uri}]\n${attach(files, uri.split(/[?#]/)[0]?.split("/").at(-1) || "resource", blob, mimeType)}`;
}

/**
 * Whether `text` is the JSON of `value`. Deep comparison is slow, so a large text matches only in the same key order.
 */
async function isJsonOf(text: unknown, value: unknown, json: string): Promise<boolean> {
  if (text === json) return true;
  if (typeof text !== "string" || !/^\s*[[{"\dtf-]/.test(text)) return false;
  if (text.length < MB) return isDeepStrictEqual(parseJson(text), value);
  await yieldTurn();
  const parsed = parseJson(text);
  await yieldTurn();
  return JSON.stringify(parsed) === json;
}

/** `structuredContent` as JSON, without what `content` already holds. Most servers send everything twice. */
async function structured(value: unknown, blocks: ContentBlock[]): Promise<string | undefined> {
  if (value === undefined || value === null) return undefined;
  const parts = blocks.map((block) => (block?.type === "resource" ? block.resource : block) as JsonObject | undefined);
  const said = new Set(parts.map((part) => part?.text ?? part?.data ?? part?.blob));
  const members = typeof value === "object" ? Object.values(value) : [value];
  if (members.length === 1 && (said.has(members[0]) || isDeepStrictEqual(members[0], blocks))) return undefined;
  const json = JSON.stringify(value);
  for (const part of parts) if (await isJsonOf(part?.text, value, json)) return undefined;
  const repeats = (item: unknown): boolean => typeof item === "string" && item.length > REPEAT_CHARS && said.has(item);
  if (![...said].some(repeats)) return json;
  await yieldTurn();
  return JSON.stringify(value, (_key, item) => (repeats(item) ? "[as above]" : item));
}

/** A server's result as text for the model and files for the thread. Yields between passes, as results can be large. */
export async function toResult(result: JsonObject, secrets: readonly string[]): Promise<ToolResult> {
  const files: Files = [];
  const blocks = [result.content ?? []].flat() as ContentBlock[];
  await yieldTurn();
  const parts: (string | undefined)[] = blocks.map((block) => describe(block, files));
  await yieldTurn();
  parts.push(await structured(result.structuredContent, blocks));
  await yieldTurn();
  const note = mask(String(Object(result._meta)[NOTE_META] ?? ""), secrets);
  const text = (mask(parts.filter(Boolean).join("\n"), secrets) || "(no output)") + note;
  await yieldTurn();
  const outcome = result.isError ? "failed" : "ok";
  if (files.length === 0) return { outcome, text, ...(note && { note }) };
  const named = files.map((file) => ({ ...file, name: mask(file.name, secrets) }));
  return withoutSecretFiles({ outcome, text, files: named }, secrets);
}
