import { extname } from "node:path";
import type { ToolResult } from "../../agent/tool.ts";
import { explain } from "../../lib/errors.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { plainText } from "../../lib/plain-text.ts";
import { readInside, readRange, withFile } from "../../lib/workspace.ts";
import { toResult } from "../../mcp/results.ts";

/** How far from either end of a file `head` and `tail` reach. */
const END_BYTES = 4 * MB;
const MEDIA_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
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
async function textOf(path: string, data: Uint8Array): Promise<string> {
  const text = await plainText(data);
  if (text === undefined) throw new Error(`${path} is not text. A document is read when a person attaches it.`);
  return text;
}

export async function readText(
  workspace: string,
  { path, head, tail }: { path: string; head?: number; tail?: number },
): Promise<string> {
  if (head && tail) throw new Error("Give head or tail, not both.");
  const count = Math.ceil(head || tail || 0);
  if (!count) return textOf(path, await readInside(workspace, path, LIMITS.fileBytes));
  return withFile(workspace, path, async (file, size) => {
    const length = Math.min(size, END_BYTES);
    const bytes = await readRange(file, head ? 0 : size - length, length);
    // A log that was rotated may hold a long run of NULs, away from the lines that are wanted.
    const text = (await plainText(bytes)) ?? String(bytes);
    const lines = text.replace(/\r?\n$/, "").split("\n");
    if (size > length && lines.length <= count)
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
      parts.push(`${path}:\n${await textOf(path, bytes)}\n`);
    } catch (error) {
      parts.push(`${path}: Error - ${explain(error)}`);
    }
  }
  return parts.join("\n---\n");
}

/** Goes the way of any server's media, so that the file is named and described alike. */
export async function readMedia(workspace: string, path: string): Promise<ToolResult> {
  const data = (await readInside(workspace, path, LIMITS.fileBytes)).toString("base64");
  const mimeType = MEDIA_TYPES[extname(path).toLowerCase()];
  const block = mimeType
    ? { type: mimeType.split("/")[0], data, mimeType }
    : { type: "resource", resource: { uri: path, blob: data } };
  return toResult({ content: [block] }, []);
}
