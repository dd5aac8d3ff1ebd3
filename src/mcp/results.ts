import { isDeepStrictEqual } from "node:util";
import type { BlobResourceContents, ContentBlock, TextResourceContents } from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../agent/model.ts";
import type { ToolResult } from "../agent/toolbox.ts";
import { mask, parseJson } from "../util/text.ts";

type Files = NonNullable<ToolResult["files"]>;
type Contents = Partial<TextResourceContents & BlobResourceContents>;

const TEXT_TYPE = /^text\/|^application\/(.*\+)?(json|xml|yaml)\b/;
const EXTENSIONS: Record<string, string> = { jpeg: "jpg", mpeg: "mp3", "octet-stream": "bin" };
/** Shorter strings may be equal by chance. */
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

/** `structuredContent` as JSON, without what `content` already holds. Most servers send everything twice. */
function structured(value: unknown, blocks: ContentBlock[]): string | undefined {
  if (value === undefined || value === null) return undefined;
  const parts = blocks.map((block) => (block?.type === "resource" ? block.resource : block) as JsonObject | undefined);
  const said = new Set(parts.map((part) => part?.text ?? part?.data ?? part?.blob));
  const members = typeof value === "object" ? Object.values(value) : [value];
  if (members.length === 1 && (said.has(members[0]) || isDeepStrictEqual(members[0], blocks))) return undefined;
  if (parts.some((part) => isDeepStrictEqual(parseJson(String(part?.text)), value))) return undefined;
  const repeats = (item: unknown): boolean => typeof item === "string" && item.length > REPEAT_CHARS && said.has(item);
  return JSON.stringify(value, (_key, item) => (repeats(item) ? "[as above]" : item));
}

/** A server's result as text for the model and files for the thread. */
export function toResult(result: JsonObject, secrets: readonly string[]): ToolResult {
  const files: Files = [];
  const blocks = [result.content ?? []].flat() as ContentBlock[];
  const parts = [...blocks.map((block) => describe(block, files)), structured(result.structuredContent, blocks)];
  return {
    outcome: result.isError ? "failed" : "ok",
    text: mask(parts.filter(Boolean).join("\n"), secrets) || "(no output)",
    ...(files.length > 0 && { files }),
  };
}
