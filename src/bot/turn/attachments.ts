// Saves a message's files in the workspace, and reads them for the model.
import { mkdir, writeFile } from "node:fs/promises";
import { join, parse, relative } from "node:path";
import type { MessageEntry } from "../../agent/history.ts";
import { type Image, isPicture, picturesIn } from "../../agent/model.ts";
import type { Scope } from "../../agent/scope.ts";
import { explain } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { LIMITS, MB } from "../../util/limits.ts";
import { clip, code } from "../../util/text.ts";
import type { Attachment, Platform } from "../platform.ts";
import { textOfPdf } from "./pdf.ts";

const NOT_UTF8 = "has characters that I cannot read. If they matter, save it as UTF-8 and send it again.";

type Folders = Pick<Scope, "workspace" | "threadWorkspace">;

interface Options {
  platform: Pick<Platform, "download">;
  folders: Folders;
  vision: boolean;
  /** Asked before each download, with the file's index. */
  shouldFetch(file: number): boolean;
}

interface Contents {
  files: NonNullable<MessageEntry["files"]>;
  images: Image[];
  /** For the sender: each file that the model does not get, and why. */
  problems: string[];
}

export async function readAttachments(attachments: Attachment[], options: Options): Promise<Contents> {
  const { platform, folders, vision, shouldFetch } = options;
  const contents: Contents = { files: [], images: [], problems: [] };
  for (const [n, file] of attachments.entries()) {
    const name = clip(file.name, 200);
    let path: string | undefined;
    try {
      if (!platform.download || !shouldFetch(n)) throw new Error("It was not fetched.");
      if ((file.bytes ?? 0) > LIMITS.fileBytes) {
        throw new Error(`It is too big: the limit is ${LIMITS.fileBytes / MB} MB.`);
      }
      const data = await platform.download(file);
      path = await save(folders, name, data);
      const content = await read(file, data, vision);
      if (typeof content !== "string") contents.images.push(content);
      else if (content.includes("\ufffd")) contents.problems.push(`${code(name)} ${NOT_UTF8}`);
      contents.files.push({ name, path, text: typeof content === "string" ? content : "(the picture)" });
    } catch (error) {
      const saved = path ? " It is saved in the workspace, where tools can use it." : "";
      contents.files.push({ name, path, text: `(This file could not be read. ${explain(error)}${saved})` });
      contents.problems.push(`I cannot read ${code(name)}. ${explain(error)}${saved}`);
    }
  }
  return contents;
}

/** Resolves with the path from the workspace. No file is replaced. */
async function save({ workspace, threadWorkspace }: Folders, name: string, data: Uint8Array): Promise<string> {
  const { default: sanitize } = await import("sanitize-filename");
  const safe = parse(sanitize(name, { replacement: "_" }).replace(/^[.-]+/, "") || "file");
  const write = async (suffix: string): Promise<string> => {
    const path = join(threadWorkspace, `${safe.name.slice(0, 50).toWellFormed()}${suffix}${safe.ext.slice(0, 12)}`);
    await writeFile(path, data, { flag: "wx" });
    return relative(workspace, path);
  };
  await mkdir(threadWorkspace, { recursive: true });
  return write("").catch(() => write(`-${randomId().slice(0, 6)}`));
}

async function read(file: Attachment, data: Uint8Array, vision: boolean): Promise<string | Image> {
  const type = file.type?.split(";")[0]?.trim().toLowerCase();
  if (type === "application/pdf" || /\.pdf$/i.test(file.name)) return textOfPdf(data);
  if (isPicture(type)) {
    if (!vision) throw new Error("It is a picture, and `vision` is off for this model.");
    const [picture] = picturesIn([{ type, data }]);
    if (!picture) throw new Error(`Pictures over ${LIMITS.imageBytes / MB} MB are too big for the model.`);
    return picture;
  }
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  const text = legacyHookDecode(data);
  if (text.includes("\0")) throw new Error("It is not text, a PDF or a picture; export it as CSV, text or PDF.");
  return text || "(empty)";
}
