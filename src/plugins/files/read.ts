import { basename, extname, resolve } from "node:path";
import { explain } from "../../lib/errors.ts";
import { kindOf } from "../../lib/formats/kinds.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import { plainText } from "../../lib/plain-text.ts";
import { readInside, readRange, withFile } from "../../lib/workspace.ts";
import type { Host, ToolContext, ToolResult } from "../../port/index.ts";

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

/** The readers of attachments, for one call. */
type ReadDocument = (path: string, data: Uint8Array) => ReturnType<Host["readFile"]>;
type Content = Awaited<ReturnType<ReadDocument>>;

export const documentReader =
  (host: Host, { workspace, vision = false, signal, servers }: ToolContext): ReadDocument =>
  (path, data) =>
    host.readFile({ name: basename(path), path: resolve(workspace, path), data }, { vision, signal, servers });

/** Text is given as it is, also HTML and CSV, so that an edit finds what was read. */
async function contentOf(path: string, data: Uint8Array, readDocument: ReadDocument): Promise<Content> {
  const text = isDocument(path, data) ? undefined : await plainText(data);
  return text === undefined ? readDocument(path, data) : { text };
}

const isDocument = (name: string, data: Uint8Array): boolean =>
  !["html", "table", undefined].includes(kindOf({ name, data }));

/** A log that was truncated while open has a long run of NULs. Dropping whole pairs keeps UTF-16 aligned. */
const withoutNulRuns = (bytes: Buffer): Buffer =>
  Buffer.from(bytes.toString("latin1").replace(/(?:\0\0){2,}/g, ""), "latin1");

export async function readText(
  workspace: string,
  { path, head, tail }: { path: string; head?: number; tail?: number },
  readDocument: ReadDocument,
): Promise<Content> {
  if (head && tail) throw new Error("Give head or tail, not both.");
  const count = Math.ceil(head || tail || 0);
  const readAll = async (): Promise<Content> =>
    contentOf(path, await readInside(workspace, path, LIMITS.fileBytes), readDocument);
  if (!count) return readAll();
  const linesOf = (text: string): string[] => text.replace(/\r?\n$/, "").split("\n");
  const lines = await withFile(workspace, path, async (file, size) => {
    if (isDocument(path, await readRange(file, 0, Math.min(size, 1024)))) return undefined;
    const length = Math.min(size, END_BYTES);
    const text = await plainText(withoutNulRuns(await readRange(file, head ? 0 : size - length, length)));
    if (text === undefined) return undefined;
    const lines = linesOf(text);
    // In a window of a larger file, the line at the inner edge may be incomplete.
    const wholeLines = head && text.endsWith("\n") ? lines.length : lines.length - 1;
    if (size > length && wholeLines < count)
      throw new Error(`Those lines are over ${END_BYTES / MB} MB. Ask for fewer.`);
    return lines;
  });
  const content = lines ? undefined : await readAll();
  const all = lines ?? linesOf(content?.text ?? "");
  return { text: (head ? all.slice(0, count) : all.slice(-count)).join("\n"), pictures: content?.pictures };
}

/** The size limit of one file applies to the total. */
export async function readSeveral(workspace: string, paths: string[], readDocument: ReadDocument): Promise<Content> {
  const parts: string[] = [];
  const pictures: Content["pictures"] = [];
  let left = LIMITS.fileBytes;
  for (const path of paths) {
    try {
      const tooMuch = new Error("Together the files are too large. Read this one alone.");
      const bytes = await readInside(workspace, path, LIMITS.fileBytes);
      if (bytes.length > left) throw tooMuch;
      const { text, pictures: own = [] } = await contentOf(path, bytes, readDocument);
      if (text.length > left || pictures.length + own.length > LIMITS.picturesPerRequest) throw tooMuch;
      left -= Math.max(bytes.length, text.length);
      parts.push(`${path}:\n${text}\n`);
      pictures.push(...own);
    } catch (error) {
      parts.push(`${path}: Error - ${explain(error)}`);
    }
  }
  return { text: parts.join("\n---\n"), pictures };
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
