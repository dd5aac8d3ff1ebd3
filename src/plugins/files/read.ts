import { basename, extname } from "node:path";
import { explain } from "../../lib/errors.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { plainText } from "../../lib/plain-text.ts";
import { readInside, readRange, withFile } from "../../lib/workspace.ts";
import type { ToolResult } from "../../port/index.ts";

/** How far from either end of a file `head` and `tail` reach. */
const END_BYTES = 4 * MB;
const MEDIA_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".bmp": "image/bmp",
  ".svg": "image/svg+xml",
  ".mp3": "audio/mpeg",
  ".wav": "audio/wav",
  ".ogg": "audio/ogg",
  ".flac": "audio/flac",
};

/** Attached documents lie in the workspace too, and as text they would fill the model's context with noise. */
async function decodeText(path: string, data: Uint8Array): Promise<string> {
  const text = await plainText(data);
  if (text === undefined) throw new Error(`${path} is not text. A document is read when a person attaches it.`);
  return text;
}

/** A log that was truncated while open has a long run of NULs. Dropping whole pairs keeps UTF-16 aligned. */
const withoutNulRuns = (bytes: Buffer): Buffer =>
  Buffer.from(bytes.toString("latin1").replace(/(?:\0\0){2,}/g, ""), "latin1");

export async function readText(
  workspace: string,
  { path, head, tail }: { path: string; head?: number; tail?: number },
): Promise<string> {
  if (head && tail) throw new Error("Give head or tail, not both.");
  const count = Math.ceil(head || tail || 0);
  if (!count) return decodeText(path, await readInside(workspace, path, LIMITS.fileBytes));
  return withFile(workspace, path, async (file, size) => {
    const length = Math.min(size, END_BYTES);
    const bytes = await readRange(file, head ? 0 : size - length, length);
    const text = await decodeText(path, withoutNulRuns(bytes));
    const lines = text.replace(/\r?\n$/, "").split("\n");
    // In a window of a larger file, the line at the inner edge may be incomplete.
    const wholeLines = head && text.endsWith("\n") ? lines.length : lines.length - 1;
    if (size > length && wholeLines < count)
      throw new Error(`Those lines are over ${END_BYTES / MB} MB. Ask for fewer.`);
    return (head ? lines.slice(0, count) : lines.slice(-count)).join("\n");
  });
}

/** The limit of one file holds for all of them together. */
export async function readSeveral(workspace: string, paths: string[]): Promise<string> {
  const parts: string[] = [];
  let left = LIMITS.fileBytes;
  for (const path of paths) {
    try {
      const bytes = await readInside(workspace, path, LIMITS.fileBytes);
      if (bytes.length > left) throw new Error("Together the files are too large. Read this one alone.");
      left -= bytes.length;
      parts.push(`${path}:\n${await decodeText(path, bytes)}\n`);
    } catch (error) {
      parts.push(`${path}: Error - ${explain(error)}`);
    }
  }
  return parts.join("\n---\n");
}

/** A picture or sound is named and described as it would be in an MCP server's result. */
export async function readMedia(workspace: string, path: string): Promise<ToolResult> {
  const data = await readInside(workspace, path, LIMITS.fileBytes);
  const extension = extname(path).toLowerCase().replace("jpeg", "jpg");
  const mediaType = MEDIA_TYPES[extension];
  const name = mediaType ? `${mediaType.split("/")[0]}-1${extension}` : basename(path);
  const type = mediaType ?? "application/octet-stream";
  return { outcome: "ok", text: `[File ${name}: ${type}, ${data.length} bytes]`, files: [{ name, type, data }] };
}
